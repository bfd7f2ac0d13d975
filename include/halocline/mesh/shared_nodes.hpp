// Sums over the nodes of a mesh that several ranks hold.
#pragma once

#include <halocline/detail/mesh/span_plan.hpp>

namespace halocline {

/// The id of an element that is no node, such as padding or a ghost.
inline constexpr std::int64_t no_node = -1;

/// Combines the values that the holders of a node have, in one round and with one message for each neighbour.
/// No rank owns a node. Each holder takes all values in one order, by rank and then by position, so all get
/// the same bits, in every run and on every transport.
class SharedNodes : public detail::SpanPlan {
 public:
  /// Collective. Finds the nodes that are shared, and plans their sum.
  /// @param ids The global id of each element of the arrays, or `no_node`, in host or GPU memory. An id may
  ///   stand in up to 1024 places, also on one rank, as across a periodic edge.
  /// @param arrays Up to 32 arrays, of Reducible types.
  /// @throws SetupError if an array does not fit the ids, and for `options.tune = true`, since this plan is
  ///   never tuned.
  SharedNodes(const Communicator& comm, const PerRank<Span<const std::int64_t>>& ids,
              const std::vector<AnySpan>& arrays, const PlanOptions& options = {});

  /// Replaces each shared value by the combination of all values of its node.
  /// @param arrays Those of the set-up, or as many others of the same types, sizes and options.
  /// @throws UsageError if they do not fit the plan.
  void accumulate(const Streams& streams, Op op, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {.op = op});
  }

  /// Begins to accumulate `arrays` and returns at once. Work queued before finish() must not touch the shared
  /// values.
  void start_accumulate(const Streams& streams, Op op, const std::vector<AnySpan>& arrays) {
    run(streams, arrays, {.op = op, .split = true});
  }
};

}  // namespace halocline
