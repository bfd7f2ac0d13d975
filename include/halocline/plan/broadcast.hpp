// One rank's elements to all.
#pragma once

#include <halocline/detail/messages/collective.hpp>

namespace halocline {

/// Copies `count` elements from the rank `root` to every other.
template <Element T>
class Broadcast : public Plan {
 public:
  /// Collective. Plans the copy of `count` elements from the rank `root`.
  /// @throws SetupError if the ranks differ in the count, the type or the root.
  Broadcast(const Communicator& comm, std::size_t count, int root, const PlanOptions& options = {})
      : Plan(detail::after_agreeing(
                 comm, "a broadcast",
                 detail::cat(count, " x ", detail::element_type<T>().name, " from rank ", root)),
             "broadcast", detail::forward_only(options), [&] {
               return detail::describe_collective(comm,
                                                  {.kind = detail::Collective::Kind::broadcast, .root = root},
                                                  detail::element_type<T>(), count, options.transport);
             }) {}

  /// Overwrites `data`, which has `count` elements, with the root's, in stream order.
  /// @throws UsageError if it has another size.
  void run(const Streams& streams, const PerRank<Span<T>>& data) {
    bind_spans(data);
    execute(streams, {});
  }

  /// Begins to overwrite `data` and returns at once. finish() ends it.
  void start(const Streams& streams, const PerRank<Span<T>>& data) {
    bind_spans(data);
    execute(streams, {.split = true});
  }
};

}  // namespace halocline
