// Moves fields from one decomposition of a grid to another.
#pragma once

#include <halocline/grid/any_field.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {
namespace detail {

struct RedistributionState;

// A Redistribution without the number of axes.
class RedistributionBase : public Plan {
 protected:
  struct End {
    const Communicator& comm;
    const Decomposition& grid;
    const std::vector<AnyField>& fields;
  };

  // Collective.
  RedistributionBase(const End& from, const End& to, const Vector<int>& axes, const PlanOptions& options);

  void run(const Streams& streams, Span<const AnyField> from, Span<const AnyField> to,
           const Request& request);

 private:
  friend struct RedistributionState;

  RedistributionBase(const Communicator& comm, const std::shared_ptr<RedistributionState>& state,
                     const PlanOptions& options);

  std::shared_ptr<RedistributionState> state_;
};

}  // namespace detail

/// Copies the cells of fields on one grid into fields on another grid of the same cells, with one message for
/// each pair of ranks: the transposes of an FFT, or the gathering of a coarse level. The grids may differ in
/// their blocks, halos and orders. Ghosts are neither read nor written, and nor are cells in a gap of either
/// grid. On a staggered axis on which the source is periodic, its last point is also its first. For the way
/// back, make a second plan.
class Redistribution : public detail::RedistributionBase {
 public:
  /// Collective. Each field of `to` gets the one of `from` at the same position. Grids on two Communicators,
  /// or a pair that differs in type, stagger or number of components, are a SetupError. Nothing is copied
  /// yet.
  template <int N>
  Redistribution(const Grid<N>& from_grid, const std::vector<AnyField>& from, const Grid<N>& to_grid,
                 const std::vector<AnyField>& to, const PlanOptions& options = {})
      : Redistribution(from_grid, from, to_grid, to, detail::axes_in_order<N>(), options) {}

  /// Collective. The same with another order of the indices: axis k of `to_grid` is axis `axes[k]` of
  /// `from_grid`.
  template <int N>
  Redistribution(const Grid<N>& from_grid, const std::vector<AnyField>& from, const Grid<N>& to_grid,
                 const std::vector<AnyField>& to, const std::array<int, static_cast<std::size_t>(N)>& axes,
                 const PlanOptions& options = {})
      : RedistributionBase({from_grid.comm(), *detail::decomposition_of(from_grid), from},
                           {to_grid.comm(), *detail::decomposition_of(to_grid), to},
                           {axes.data(), axes.data() + N}, options) {}

  /// Copies the cells, after the work queued on `streams` and before the work queued next. The fields are
  /// those of the set-up, or others as for Halo::exchange. `from` and `to` cannot share memory.
  void exchange(const Streams& streams, const std::vector<AnyField>& from, const std::vector<AnyField>& to) {
    run(streams, from, to, {});
  }
  /// The same for one field.
  template <class T, int N>
  void exchange(const Streams& streams, const Field<T, N>& from, Field<T, N>& to) {
    run(streams, std::array{AnyField(from)}, std::array{AnyField(to)}, {});
  }

  /// Begins an exchange and returns at once. Work queued before finish() must neither write the cells of
  /// `from` nor touch those of `to`.
  void start(const Streams& streams, const std::vector<AnyField>& from, const std::vector<AnyField>& to) {
    run(streams, from, to, {.split = true});
  }
  /// The same for one field.
  template <class T, int N>
  void start(const Streams& streams, const Field<T, N>& from, Field<T, N>& to) {
    run(streams, std::array{AnyField(from)}, std::array{AnyField(to)}, {.split = true});
  }
};

}  // namespace halocline
