// The exchange of a grid's ghost cells.
#pragma once

#include <halocline/core/values.hpp>
#include <halocline/detail/step/typed_update.hpp>
#include <halocline/grid/any_field.hpp>
#include <halocline/grid/reduction.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {
namespace detail {

template <class T, int N>
inline constexpr bool is_field = false;
template <class T, int N>
inline constexpr bool is_field<Field<T, N>, N> = true;

}  // namespace detail

/// Fills the ghosts of one or more fields from their owners, in one round and with one message for each
/// neighbour. The fields may have different types.
class Halo : public detail::HaloBase {
 public:
  /// Collective. `arguments` are Fields or AnyFields, and then optionally PlanOptions. Nothing is exchanged
  /// yet.
  template <int N, class... Arguments>
    requires(sizeof...(Arguments) > 0 && (int{std::same_as<Arguments, PlanOptions>} + ... + 0) < 2 &&
             ((detail::is_field<Arguments, N> || std::same_as<Arguments, AnyField> ||
               std::same_as<Arguments, PlanOptions>) &&
              ...))
  Halo(const Grid<N>& grid, const Arguments&... arguments)
      : HaloBase(grid.comm(), detail::decomposition_of(grid),
                 [&](Given& given) { (take(given, arguments), ...); }) {}

  /// Collective. The same for a list of fields.
  template <int N>
  Halo(const Grid<N>& grid, const std::vector<AnyField>& fields, const PlanOptions& options = {})
      : HaloBase(grid.comm(), detail::decomposition_of(grid), fields, options) {}

  /// Collective. One field, with the options in braces.
  template <class T, int N>
  Halo(const Grid<N>& grid, const Field<T, N>& field, PlanOptions&& options)
      : Halo(grid, field, std::as_const(options)) {}

  /// Collective. Takes another grid of the same communicator, with its fields, and keeps the PlanOptions, the
  /// buffers and the connections. Waits for the GPU. If there are as many fields as before, one without
  /// GhostOptions keeps those of the field in its place. A Graph or a HaloKernel must be made anew.
  template <int N, class... Fields>
    requires(sizeof...(Fields) > 0 &&
             ((detail::is_field<Fields, N> || std::same_as<Fields, AnyField>) && ...))
  void replan(const Grid<N>& grid, const Fields&... fields) {
    replan_list(grid.comm(), detail::decomposition_of(grid), std::array{AnyField(fields)...});
  }

  /// Collective. The same for a list of fields.
  template <int N>
  void replan(const Grid<N>& grid, const std::vector<AnyField>& fields) {
    replan_list(grid.comm(), detail::decomposition_of(grid), fields);
  }

  /// Gives the constant walls of field number `field` other values, for the exchanges and the launches of a
  /// Graph that are queued next. `walls` are those of its GhostOptions, with the new values; any other
  /// difference is a UsageError. It is not collective, and cannot be captured.
  void set_walls(const Streams& streams, std::size_t field, const PerSide<Wall>& walls) {
    set_constants(streams, field, walls);
  }

  /// Fills the ghosts, after the work queued on `streams` and before the work queued next. The fields are
  /// those of the set-up, or others of the same types and layouts. With more than 32 fields, or with memory
  /// of your own on a grid that is Grid::from_boxes, any but those of the set-up are a UsageError.
  template <class... T, int N>
  void exchange(const Streams& streams, Field<T, N>&... fields) {
    run(streams, {}, fields...);
  }

  /// The same for a list, or for a selection from it. The first call with each Selection plans it: that is
  /// collective, allocates, and cannot be captured.
  void exchange(const Streams& streams, const std::vector<AnyField>& fields,
                const Selection& selection = {}) {
    run_list(streams, fields, {}, selection);
  }

  /// A time step: sets each owned cell of the fields to `function(i...)`, and fills their ghosts. The result
  /// is that of for_each and exchange(), which other ranks may call in its place, but on `peer`, `proxy` and
  /// `nccl-device` it takes one launch. On a GPU, compile the call with nvcc.
  ///
  /// `arguments` are the fields, as for exchange(); the function, or a `std::vector` with one for each block
  /// of this process; and optionally a Reduction. The function is called once for each cell, with local
  /// indices and in no fixed order. It returns the cell's value, or values() with one for each field and then
  /// one for the Reduction. After the indices it may take a Component, and then one parameter for each field,
  /// which gets the old value.
  ///
  /// A function that holds a view of one of these fields sees the values from before the call, at the cost of
  /// a copy. One that has computed another field, and after a swap would read what it is to write, is a
  /// UsageError.
  ///
  /// The fields have up to three axes. With stagger or components, the function is called for each point and
  /// component that any of them holds, and a result that its field has no place for is dropped.
  template <class... Arguments, class = detail::ThisCompiler>
  void update(const Streams& streams, Arguments&&... arguments) {
    constexpr auto fields = (std::size_t{detail::is_any_field<std::remove_reference_t<Arguments>>} + ... + 0);
    detail::update_with(halo_engine(), comm().local_size(), streams, std::tie(arguments...),
                        std::make_index_sequence<fields>());
  }

  /// Begins an exchange and returns at once. Work queued before finish() runs beside it; it must not touch
  /// the ghosts of these fields, nor write to the cells that ghosts mirror. Field::interior and
  /// Grid::interior are clear of both.
  template <class... T, int N>
  void start(const Streams& streams, Field<T, N>&... fields) {
    run(streams, {.split = true}, fields...);
  }

  /// The same for a list, or for a selection from it.
  void start(const Streams& streams, const std::vector<AnyField>& fields, const Selection& selection = {}) {
    run_list(streams, fields, {.split = true}, selection);
  }

  /// The reverse of exchange(): combines each ghost into the cell that it mirrors, in a fixed order and with
  /// the sign of any Wall between them, and leaves the ghosts as they are. Needs PlanOptions::reverse.
  ///
  /// The blocks that share a point of a staggered field, also across a period, each hold a part of its value.
  /// They all get the combination of those parts and of the point's ghosts, with the same bits.
  template <Reducible... T, int N>
  void accumulate(const Streams& streams, Op op, Field<T, N>&... fields) {
    run(streams, {detail::Direction::reverse, op}, fields...);
  }

  /// The same for a list, or for a selection from it.
  void accumulate(const Streams& streams, Op op, const std::vector<AnyField>& fields,
                  const Selection& selection = {}) {
    run_list(streams, fields, {detail::Direction::reverse, op}, selection);
  }

  /// Begins accumulate() and returns at once. Work queued before finish() must not write to the ghosts of
  /// these fields, nor touch the cells that they mirror or the points that blocks share. Field::interior and
  /// Grid::interior are clear of those.
  template <Reducible... T, int N>
  void start_accumulate(const Streams& streams, Op op, Field<T, N>&... fields) {
    run(streams, {detail::Direction::reverse, op, true}, fields...);
  }

  /// The same for a list, or for a selection from it.
  void start_accumulate(const Streams& streams, Op op, const std::vector<AnyField>& fields,
                        const Selection& selection = {}) {
    run_list(streams, fields, {detail::Direction::reverse, op, true}, selection);
  }

 private:
  template <class... T, int N>
  void run(const Streams& streams, const detail::Request& request, const Field<T, N>&... fields) {
    run_fields(streams, std::array{&detail::description_of(fields)...}, request);
  }
};

}  // namespace halocline
