// An argument with one value for each rank that this process owns.
#pragma once

#include <halocline/core/stream.hpp>

#include <array>
#include <initializer_list>
#include <vector>

namespace halocline {

/// The most ranks that one process can own.
inline constexpr int max_local_ranks = 16;

/// The default for an argument `local`: this process's rank. An error if it owns several.
inline constexpr int only_rank = -1;

/// One value for each rank of this process, in the order of Communicator::rank. Made from a single value,
/// a braced list or a `std::vector`; it never allocates.
template <class T>
class PerRank {
 public:
  /// No values yet.
  PerRank() = default;
  /// The `value` of a process with one rank.
  template <std::convertible_to<T> U>
  PerRank(U&& value) {  // NOLINT(bugprone-forwarding-reference-overload): a PerRank is no T
    push_back(std::forward<U>(value));
  }
  /// The listed `values`.
  PerRank(std::initializer_list<T> values) { append(values); }
  /// The `values` of a vector.
  template <class U>
    requires(std::convertible_to<const U&, T> && !std::convertible_to<const std::vector<U>&, T>)
  PerRank(const std::vector<U>& values) {
    append(values);
  }
  /// The `values` of a vector, such as writable spans of its buffers.
  template <class U>
    requires(std::convertible_to<U&, T> && !std::convertible_to<std::vector<U>&, T>)
  PerRank(std::vector<U>& values) {
    append(values);
  }

  /// Adds the `value` of the next local rank.
  /// @throws UsageError if there would be more than max_local_ranks.
  void push_back(T value) {
    if (size_ == max_local_ranks) detail::misuse("a process can own at most ", max_local_ranks, " ranks");
    values_[static_cast<std::size_t>(size_++)] = std::move(value);
  }
  /// The number of values.
  [[nodiscard]] int size() const { return size_; }
  /// The value of a local rank.
  const T& operator[](int local) const { return values_[static_cast<std::size_t>(local)]; }
  /// The first value.
  [[nodiscard]] const T* begin() const { return values_.data(); }
  /// Past the last value.
  [[nodiscard]] const T* end() const { return values_.data() + size_; }

 private:
  template <class Range>
  void append(Range& values) {
    for (auto& value : values) push_back(value);
  }

  std::array<T, max_local_ranks> values_{};
  int size_ = 0;
};

/// One stream for each rank of this process. Ranks on the CPU ignore theirs.
using Streams = PerRank<Stream>;

namespace detail {

inline std::size_t local_index(int local, std::size_t ranks) {
  if (local == only_rank && ranks == 1) return 0;
  if (ranks == 0) misuse("this object has been moved from");
  if (local == only_rank) misuse("this process owns ", ranks, " ranks, so say which one: 0 to ", ranks - 1);
  if (local < 0 || static_cast<std::size_t>(local) >= ranks) {
    misuse("there is no local rank ", local, ": this process owns ", ranks);
  }
  return static_cast<std::size_t>(local);
}

inline void expect_per_rank(const char* what, int given, int ranks) {
  if (given != ranks)
    misuse("this process owns ", ranks, " ranks and needs ", what, " for each, but got ", given);
}

}  // namespace detail
}  // namespace halocline
