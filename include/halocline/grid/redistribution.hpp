// Moves fields from one decomposition of a grid to another.
#pragma once

#include <halocline/grid/any_field.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {

/// Another way to run a Redistribution than as a copy from `from` to `to`. All ranks pass the same one. The
/// first call with an `op`, with `backwards` or with both plans that: it is collective, allocates, and cannot
/// be captured.
struct Passage {
  /// Combines each value into the one that is there, in a fixed order. Without it, the value replaces that
  /// one.
  std::optional<Op> op{};
  /// From `to` to `from`. With an `op`, a cell gets every value that would be copied from it, those of ghosts
  /// too. A copy reads owned cells alone, and is a SetupError if the target's boxes overlap.
  bool backwards = false;
};

namespace detail {

struct RedistributionState;

// A Redistribution without the number of axes.
class RedistributionBase : public Plan {
 protected:
  struct End {
    const Communicator& comm;
    const SharedGrid& grid;
    const std::vector<AnyField>& fields;
  };

  // Collective.
  RedistributionBase(const End& from, const End& to, const Vector<int>& axes, const PlanOptions& options);

  void run(const Streams& streams, Span<const AnyField> from, Span<const AnyField> to, const Passage& passage,
           bool split);

 private:
  friend struct RedistributionState;

  RedistributionBase(const Communicator& comm, const std::shared_ptr<RedistributionState>& state,
                     const PlanOptions& options);

  std::shared_ptr<RedistributionState> state_;
};

}  // namespace detail

/// Copies the cells of fields on one grid into fields on another grid of the same cells, with one message for
/// each pair of ranks: the transposes of an FFT, or the gathering of a coarse level. The grids may differ in
/// their blocks, halos and orders. Cells in a gap of either grid are left alone, and the target's boxes may
/// overlap. On a staggered axis on which the source is periodic, its last point is also its first.
///
/// A target with GhostOptions::layers gets those ghosts too, with their corners, wherever the source or a
/// periodic image of it has the cells. Other ghosts are neither read nor written.
class Redistribution : public detail::RedistributionBase {
 public:
  /// Collective. Plans the copy from the fields `from` on `from_grid` to the fields `to` on `to_grid`, which
  /// are paired by position. Nothing is copied yet. PlanOptions::reverse also plans the Passage that combines
  /// backwards.
  /// @throws SetupError if the grids are on two Communicators, or if a pair of fields differs in type,
  ///   stagger or number of components.
  template <int N>
  Redistribution(const Grid<N>& from_grid, const std::vector<AnyField>& from, const Grid<N>& to_grid,
                 const std::vector<AnyField>& to, const PlanOptions& options = {})
      : Redistribution(from_grid, from, to_grid, to, detail::axes_in_order<N>(), options) {}

  /// Collective. Plans a copy from `from` on `from_grid` to `to` on `to_grid` that changes the order of the
  /// indices.
  /// @param axes Axis k of the target is axis `axes[k]` of the source.
  /// @throws SetupError as the first form does, and unless `axes` names each axis once.
  template <int N>
  Redistribution(const Grid<N>& from_grid, const std::vector<AnyField>& from, const Grid<N>& to_grid,
                 const std::vector<AnyField>& to, const std::array<int, static_cast<std::size_t>(N)>& axes,
                 const PlanOptions& options = {})
      : RedistributionBase({from_grid.comm(), detail::decomposition_of(from_grid), from},
                           {to_grid.comm(), detail::decomposition_of(to_grid), to},
                           {axes.data(), axes.data() + N}, options) {}

  /// Copies the cells of the fields `from` into the fields `to`, or does what `passage` says. The fields are
  /// those of the set-up or others of the same types and layouts, and keep their order also backwards. Where
  /// several boxes of a staggered target hold one point, a backward sum takes the value of each, and a
  /// backward copy that of one.
  /// @throws UsageError if the fields do not fit the plan, or share memory.
  void exchange(const Streams& streams, const std::vector<AnyField>& from, const std::vector<AnyField>& to,
                const Passage& passage = {}) {
    run(streams, from, to, passage, false);
  }
  /// Copies the one field `from` into `to`, or does what `passage` says.
  template <class From, class T, int N>
    requires std::same_as<std::remove_cvref_t<From>, Field<T, N>>
  void exchange(const Streams& streams, From&& from, Field<T, N>& to, const Passage& passage = {}) {
    run(streams, std::array{AnyField(from)}, std::array{AnyField(to)}, passage, false);
  }

  /// Begins what exchange() does with `from`, `to` and `passage`, and returns at once. Work queued before
  /// finish() must neither write the cells that it reads nor touch those that it writes.
  void start(const Streams& streams, const std::vector<AnyField>& from, const std::vector<AnyField>& to,
             const Passage& passage = {}) {
    run(streams, from, to, passage, true);
  }
  /// Begins what exchange() does with the one field `from`, with `to` and with `passage`.
  template <class From, class T, int N>
    requires std::same_as<std::remove_cvref_t<From>, Field<T, N>>
  void start(const Streams& streams, From&& from, Field<T, N>& to, const Passage& passage = {}) {
    run(streams, std::array{AnyField(from)}, std::array{AnyField(to)}, passage, true);
  }
};

}  // namespace halocline
