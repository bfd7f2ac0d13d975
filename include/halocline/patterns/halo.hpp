// The exchange of a grid's ghost cells.
#pragma once

#include <halocline/detail/grid/grid_instances.hpp>
#include <halocline/exchange/plan.hpp>
#include <halocline/patterns/field.hpp>

namespace halocline {
namespace detail {

template <class T, int N>
inline constexpr bool is_field = false;
template <class T, int N>
inline constexpr bool is_field<Field<T, N>, N> = true;

}  // namespace detail

/// Fills the ghosts of one or more fields from their owners, in one round and with one message for each
/// neighbour. The fields may have different types.
class Halo : public Plan {
 public:
  /// Collective. `arguments` are up to 32 fields, and then optionally PlanOptions. Nothing is exchanged yet.
  template <int N, class... Arguments>
    requires(sizeof...(Arguments) > 0 &&
             ((detail::is_field<Arguments, N> || std::same_as<Arguments, PlanOptions>) && ...))
  Halo(const Grid<N>& grid, const Arguments&... arguments)
      : Plan(grid.comm(), "halo", options_among(arguments...), [&] {
          std::vector<detail::FieldArray<N>> arrays;
          for (int local = 0; local < grid.comm().local_size(); ++local)
            (add_array(local, arguments, arrays), ...);
          return detail::describe_halo(grid, arrays);
        }) {
    for (int local = 0; local < grid.comm().local_size(); ++local) (add_layout(local, arguments), ...);
  }

  /// Collective. One field, with the options in braces.
  template <class T, int N>
  Halo(const Grid<N>& grid, const Field<T, N>& field, PlanOptions&& options)
      : Halo(grid, field, std::as_const(options)) {}

  /// Fills the ghosts, after the work queued on `streams` and before the work queued next. The fields are
  /// those of the set-up, or others of the same types and layouts.
  template <class... T, int N>
  void exchange(const Streams& streams, Field<T, N>&... fields) {
    run(streams, {}, fields...);
  }

  /// Begins an exchange and returns at once. Work queued before finish() runs beside it; it must not touch
  /// the ghosts of these fields, nor write to their Grid::boundary.
  template <class... T, int N>
  void start(const Streams& streams, Field<T, N>&... fields) {
    run(streams, {.split = true}, fields...);
  }

  /// The reverse of exchange(): combines each ghost into the cell that it mirrors, in a fixed order, and
  /// leaves the ghosts as they are. Needs PlanOptions::reverse.
  template <Reducible... T, int N>
  void accumulate(const Streams& streams, Op op, Field<T, N>&... fields) {
    run(streams, {detail::Direction::reverse, op}, fields...);
  }

  /// Begins accumulate() and returns at once. Work queued before finish() must not write to the ghosts of
  /// these fields, nor touch their Grid::boundary.
  template <Reducible... T, int N>
  void start_accumulate(const Streams& streams, Op op, Field<T, N>&... fields) {
    run(streams, {detail::Direction::reverse, op, true}, fields...);
  }

 private:
  template <class... Arguments>
  static PlanOptions options_among(const Arguments&... arguments) {
    PlanOptions options;
    const auto take = [&]<class Argument>(const Argument& argument) {
      if constexpr (std::same_as<Argument, PlanOptions>) options = argument;
    };
    (take(arguments), ...);
    return options;
  }

  template <int N>
  static void add_array(int, const PlanOptions&, std::vector<detail::FieldArray<N>>&) {}
  template <class T, int N>
  static void add_array(int local, const Field<T, N>& field, std::vector<detail::FieldArray<N>>& arrays) {
    const View<const T, N> view = field.view(local);
    arrays.push_back({detail::array_of(field.span(local)), view.strides(), view.box()});
  }

  static void add_layout(int, const PlanOptions&) {}
  template <class T, int N>
  void add_layout(int local, const Field<T, N>& field) {
    layouts_.emplace_back(field.view(local));
  }

  template <class... T, int N>
  void run(const Streams& streams, const detail::Request& request, Field<T, N>&... fields) {
    auto planned = layouts_.begin();
    for (int local = 0; local < comm().local_size(); ++local) {
      bind(local, std::array{detail::array_of(fields.span(local))...});
      for (const detail::Layout& given : {detail::Layout(fields.view(local))...}) {
        if (given != *planned) detail::refuse_layout(info().name, *planned, given);
        ++planned;
      }
    }
    execute(streams, request);
  }

  std::vector<detail::Layout> layouts_;  // by local rank, then field
};

}  // namespace halocline
