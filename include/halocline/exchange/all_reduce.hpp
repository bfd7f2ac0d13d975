// The sum, minimum or maximum over all ranks.
#pragma once

#include <halocline/detail/exchange/collective.hpp>

namespace halocline {

/// Combines `count` elements of every rank, and gives each the result. The order of a floating-point sum
/// depends on the transport, so its last bits do too; all ranks get the same bits.
template <Reducible T>
class AllReduce : public Plan {
 public:
  /// Collective.
  AllReduce(const Communicator& comm, std::size_t count, Op op = Op::sum, const PlanOptions& options = {})
      : Plan(detail::after_agreeing(
                 comm, "an all-reduce",
                 detail::cat("the ", to_string(op), " of ", count, " x ", detail::element_type<T>().name)),
             "all-reduce", detail::forward_only(options),
             [&] {
               return detail::describe_collective(comm,
                                                  {.kind = detail::Collective::Kind::all_reduce, .op = op},
                                                  detail::element_type<T>(), count);
             }),
        op_(op) {}

  /// Reduces the first `count` elements of `in` into `out`, in stream order. They may be the same memory.
  void run(const Streams& streams, const PerRank<Span<const T>>& in, const PerRank<Span<T>>& out) {
    bind_spans(in, out);
    execute(streams, {.op = op_});
  }

  /// Begins run() and returns at once; finish() ends it.
  void start(const Streams& streams, const PerRank<Span<const T>>& in, const PerRank<Span<T>>& out) {
    bind_spans(in, out);
    execute(streams, {.op = op_, .split = true});
  }

 private:
  Op op_;
};

}  // namespace halocline
