// Every rank's elements to one.
#pragma once

#include <halocline/detail/messages/collective.hpp>

namespace halocline {
namespace detail {

// Collective. Every rank's count in the root's process, and nothing in the others.
std::vector<std::size_t> gather_counts(const Communicator& comm, const PerRank<std::size_t>& counts,
                                       int root);

PlanSpec describe_gather(const Communicator& comm, const PerRank<std::size_t>& counts,
                         const std::vector<std::size_t>& all, int root, const ElementType& type);

}  // namespace detail

/// Lays the elements of all ranks end to end on the rank `root`, in the order of the ranks. Counts may
/// differ, and may be 0.
template <Element T>
class Gather : public Plan {
 public:
  /// Collective. Plans the gathering on the rank `root`. Each rank gives its own `count`.
  /// @throws SetupError if the ranks differ in the type or the root.
  Gather(const Communicator& comm, const PerRank<std::size_t>& count, int root,
         const PlanOptions& options = {})
      : Gather(comm, count, root, options, detail::gather_counts(comm, count, root)) {}

  /// The count of every rank. Empty except in the root's process.
  [[nodiscard]] const std::vector<std::size_t>& counts() const { return counts_; }
  /// The sum of counts(): the room that the root needs.
  [[nodiscard]] std::size_t total() const {
    std::size_t sum = 0;
    for (const std::size_t count : counts_) sum += count;
    return sum;
  }

  /// Gathers from `in` into the root's `out`, which has total() elements, in stream order. The other
  /// processes may leave `out` empty.
  /// @throws UsageError if an array has another size.
  void run(const Streams& streams, const PerRank<Span<const T>>& in, Span<T> out) {
    bind_at_root(in, out);
    execute(streams, {});
  }

  /// Begins to gather from `in` into `out` and returns at once. finish() ends it.
  void start(const Streams& streams, const PerRank<Span<const T>>& in, Span<T> out) {
    bind_at_root(in, out);
    execute(streams, {.split = true});
  }

 private:
  Gather(const Communicator& comm, const PerRank<std::size_t>& count, int root, const PlanOptions& options,
         std::vector<std::size_t> all)
      : Plan(comm, "gather", detail::forward_only(options),
             [&] { return detail::describe_gather(comm, count, all, root, detail::element_type<T>()); }),
        counts_(std::move(all)),
        root_(root) {
    for (std::size_t rank = 0; rank < counts_.size() && rank < static_cast<std::size_t>(root); ++rank)
      root_place_ += counts_[rank];
  }

  void bind_at_root(const PerRank<Span<const T>>& in, Span<T> out) {
    PerRank<Span<T>> outs;
    for (int local = 0; local < in.size(); ++local)
      outs.push_back(comm().rank(local) == root_ ? out : Span<T>());
    bind_spans(in, outs);
    if (!counts_.empty()) detail::expect_apart_or_at(*this, in[root_ - comm().rank(0)], out, root_place_);
  }

  std::vector<std::size_t> counts_;
  int root_;
  std::size_t root_place_ = 0;  // of its own elements in the result
};

}  // namespace halocline
