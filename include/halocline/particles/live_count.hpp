// A number that only a rank's device knows.
#pragma once

#include <halocline/core/error.hpp>

#include <cstdint>
#include <memory>

namespace halocline {
namespace detail {

// What the host knows of a LiveCount.
struct LiveState {
  const std::int64_t* count = nullptr;
  std::size_t room = 0;
  std::uint64_t growths = 0;   // each ends the claims on `count`
  std::uint64_t rebuilds = 0;  // that have been queued
};

}  // namespace detail

/// The number of a rank's particles as it changes on its device, from ParticleHalo::live_owned. It may be
/// kept for as long as that ParticleHalo lives. An empty one stands for a number that does not change.
class LiveCount {
 public:
  /// An empty one.
  LiveCount() = default;

  /// Its address in the device's memory, or null.
  [[nodiscard]] const std::int64_t* count() const { return state().count; }
  /// The most that it can become, until ParticleHalo::rebuild next returns true.
  [[nodiscard]] std::size_t room() const { return state().room; }

  /// @cond
  explicit LiveCount(std::shared_ptr<const detail::LiveState> state) : state_(std::move(state)) {}
  [[nodiscard]] detail::LiveState state() const {
    if (state_ && state_->count == nullptr)
      detail::misuse("the ParticleHalo of this LiveCount has been destroyed");
    return state_ ? *state_ : detail::LiveState{};
  }
  /// @endcond

 private:
  std::shared_ptr<const detail::LiveState> state_;
};

}  // namespace halocline
