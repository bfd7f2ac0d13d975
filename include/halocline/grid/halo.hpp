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
  /// Collective. Plans the exchange. Nothing is exchanged yet.
  /// @param arguments One or more Fields or AnyFields, and then optionally PlanOptions.
  /// @throws SetupError if the ranks differ in their fields or options, if a field lies on a grid with other
  ///   blocks or in the wrong kind of memory, or if a transport that is named cannot run.
  template <int N, class... Arguments>
    requires(sizeof...(Arguments) > 0 && (int{std::same_as<Arguments, PlanOptions>} + ... + 0) < 2 &&
             ((detail::is_field<Arguments, N> || std::same_as<Arguments, AnyField> ||
               std::same_as<Arguments, PlanOptions>) &&
              ...))
  Halo(const Grid<N>& grid, const Arguments&... arguments)
      : HaloBase(grid.comm(), detail::decomposition_of(grid),
                 [&](Given& given) { (take(given, arguments), ...); }) {}

  /// Collective. Plans the exchange of a list of `fields`, which may be made at run time.
  /// @throws SetupError as the first form does.
  template <int N>
  Halo(const Grid<N>& grid, const std::vector<AnyField>& fields, const PlanOptions& options = {})
      : HaloBase(grid.comm(), detail::decomposition_of(grid), fields, options) {}

  /// Collective. Plans the exchange of one `field`, so that its options can be given in braces.
  /// @throws SetupError as the first form does.
  template <class T, int N>
  Halo(const Grid<N>& grid, const Field<T, N>& field, PlanOptions&& options)
      : Halo(grid, field, std::as_const(options)) {}

  /// Collective. Takes another `grid` of the same communicator, and keeps the PlanOptions, the buffers and
  /// the connections. It waits for the GPU. Make a Graph or a HaloKernel anew afterwards.
  /// @param fields The fields on that grid. If there are as many as before, one without GhostOptions keeps
  ///   those of the field in its place, with the constants of the last set_walls().
  /// @throws SetupError as the constructor does, and for a grid of another communicator.
  template <int N, class... Fields>
    requires(sizeof...(Fields) > 0 &&
             ((detail::is_field<Fields, N> || std::same_as<Fields, AnyField>) && ...))
  void replan(const Grid<N>& grid, const Fields&... fields) {
    replan_list(grid.comm(), detail::decomposition_of(grid), std::array{AnyField(fields)...});
  }

  /// Collective. Takes another `grid` with a list of `fields`, as the first form does.
  template <int N>
  void replan(const Grid<N>& grid, const std::vector<AnyField>& fields) {
    replan_list(grid.comm(), detail::decomposition_of(grid), fields);
  }

  /// Gives the constant walls of a field other values, for the exchanges and the launches of a Graph that are
  /// queued next. It is not collective, and cannot be captured.
  /// @param field The field's position in the list of the set-up, counting from 0.
  /// @param walls Those of its GhostOptions, with the new values.
  /// @throws UsageError if they differ in anything else.
  void set_walls(const Streams& streams, std::size_t field, const PerSide<Wall>& walls) {
    set_constants(streams, field, walls);
  }

  /// Fills the ghosts from their owners.
  /// @param fields Those of the set-up, or others of the same types and layouts. With more than 32 fields, or
  ///   with memory of your own on a grid that is Grid::from_boxes, they must be those of the set-up.
  /// @throws UsageError if the fields do not fit the plan, or if an exchange has been started and not
  ///   finished.
  template <class... T, int N>
  void exchange(const Streams& streams, Field<T, N>&... fields) {
    run(streams, {}, fields...);
  }

  /// Fills the ghosts of a list of fields, or some of them.
  /// @param fields The whole list, also where only some are selected.
  /// @param selection The first call with each one plans it. That is collective, allocates, and cannot be
  ///   captured.
  /// @throws UsageError as the first form does.
  void exchange(const Streams& streams, const std::vector<AnyField>& fields,
                const Selection& selection = {}) {
    run_list(streams, fields, {}, selection);
  }

  /// A time step: sets each owned cell of the fields to the result of a function, and fills their ghosts. The
  /// result is that of for_each and exchange(), which other ranks may call in its place. The fields have up
  /// to three axes. On a GPU, compile the call with nvcc.
  ///
  /// The function is called once for each cell, with local indices and in no fixed order. It returns the
  /// cell's value, or values() with one for each field and then one for the Reduction. After the indices it
  /// may take a Component, and then one parameter for each field, which gets the old value.
  ///
  /// A function that holds a view of one of these fields sees the values from before the call, at the cost of
  /// a copy. On the CPU the same copy is made unless the function holds only numbers and views of Fields and
  /// Buffers. There nvcc also makes an indirect call for each cell of a lambda, which a structure is spared.
  ///
  /// With stagger or components, the function is called for each point and component that any field holds. A
  /// field that lacks that place has the old value 0 there, and its result is dropped. A Reduction takes a
  /// value from every call.
  ///
  /// On `peer`, `proxy` and `nccl-device` the step is one launch, which computes the boundary first. Where a
  /// rank sends to a neighbour and gets nothing back, a small kernel goes before it on `peer`. The exchange
  /// is a launch of its own on the other transports, for elements that are not aligned to 4, 8 or 16 bytes,
  /// for walls other than one layer of Wall::mirror, and with stagger, components or several boxes.
  /// @param arguments The fields, as for exchange(). Then the function, or a `std::vector` with one for each
  ///   block of this process. Then optionally a Reduction.
  /// @throws UsageError as exchange() does, and for a function from before a swap, which would read what it
  ///   is to write.
  template <class... Arguments, class = detail::ThisCompiler>
  void update(const Streams& streams, Arguments&&... arguments) {
    constexpr auto fields = (std::size_t{detail::is_any_field<std::remove_reference_t<Arguments>>} + ... + 0);
    detail::update_with(halo_engine(), comm().local_size(), streams, std::tie(arguments...),
                        std::make_index_sequence<fields>());
  }

  /// Begins the exchange of `fields` and returns at once. Work queued before finish() runs beside it. That
  /// work must not touch their ghosts, nor write to the cells that ghosts mirror. Field::interior and
  /// Grid::interior are clear of both.
  /// @throws UsageError as exchange() does.
  template <class... T, int N>
  void start(const Streams& streams, Field<T, N>&... fields) {
    run(streams, {.split = true}, fields...);
  }

  /// Begins the exchange of a list of `fields`, or of a `selection` from it.
  void start(const Streams& streams, const std::vector<AnyField>& fields, const Selection& selection = {}) {
    run_list(streams, fields, {.split = true}, selection);
  }

  /// The reverse of exchange(): combines each ghost of the `fields` into the cell that it mirrors, in a fixed
  /// order and with the sign of any Wall between them. It leaves the ghosts as they are.
  ///
  /// The blocks that share a point of a staggered field, also across a period, each hold a part of its value.
  /// They all get the combination of those parts and of the point's ghosts, with the same bits.
  /// @throws UsageError as exchange() does, and if the plan was made without PlanOptions::reverse.
  template <Reducible... T, int N>
  void accumulate(const Streams& streams, Op op, Field<T, N>&... fields) {
    run(streams, {detail::Direction::reverse, op}, fields...);
  }

  /// Accumulates a list of `fields`, or a `selection` from it.
  void accumulate(const Streams& streams, Op op, const std::vector<AnyField>& fields,
                  const Selection& selection = {}) {
    run_list(streams, fields, {detail::Direction::reverse, op}, selection);
  }

  /// Begins to accumulate `fields` and returns at once. Work queued before finish() must not write to their
  /// ghosts, nor touch the cells that those mirror or the points that blocks share. Field::interior and
  /// Grid::interior are clear of those.
  /// @throws UsageError as accumulate() does.
  template <Reducible... T, int N>
  void start_accumulate(const Streams& streams, Op op, Field<T, N>&... fields) {
    run(streams, {detail::Direction::reverse, op, true}, fields...);
  }

  /// Begins to accumulate a list of `fields`, or a `selection` from it.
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
