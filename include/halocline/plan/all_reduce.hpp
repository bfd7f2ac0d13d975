// The sum, minimum or maximum over all ranks.
#pragma once

#include <halocline/detail/messages/collective.hpp>

namespace halocline {

/// Combines `count` elements of every rank, and gives each the result. The order of a floating-point sum
/// depends on the transport, so its last bits do too; all ranks get the same bits.
template <Reducible T>
class AllReduce : public Plan {
 public:
  /// Collective. Plans the combination of `count` elements.
  /// @throws SetupError if the ranks differ in the count, the type or the operation.
  AllReduce(const Communicator& comm, std::size_t count, Op op = Op::sum, const PlanOptions& options = {})
      : Plan(detail::after_agreeing(
                 comm, "an all-reduce",
                 detail::cat("the ", to_string(op), " of ", count, " x ", detail::element_type<T>().name)),
             "all-reduce", detail::forward_only(options),
             [&] {
               return detail::describe_collective(comm,
                                                  {.kind = detail::Collective::Kind::all_reduce, .op = op},
                                                  detail::element_type<T>(), count, options.transport);
             }),
        op_(op) {}

  /// Reduces `in` into `out`, in stream order. Both have `count` elements, and they may be the same memory.
  /// @throws UsageError if one has another size, or if they overlap in part.
  void run(const Streams& streams, const PerRank<Span<const T>>& in, const PerRank<Span<T>>& out) {
    bind_ends(in, out);
    execute(streams, {.op = op_});
  }

  /// Begins to reduce `in` into `out` and returns at once. finish() ends it.
  void start(const Streams& streams, const PerRank<Span<const T>>& in, const PerRank<Span<T>>& out) {
    bind_ends(in, out);
    execute(streams, {.op = op_, .split = true});
  }

 private:
  void bind_ends(const PerRank<Span<const T>>& in, const PerRank<Span<T>>& out) {
    bind_spans(in, out);
    for (int local = 0; local < in.size(); ++local)
      detail::expect_apart_or_at(*this, in[local], out[local], 0);
  }

  Op op_;
};

}  // namespace halocline
