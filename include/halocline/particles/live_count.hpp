// A number that only a rank's device knows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace halocline {

/// The number of a rank's particles as it changes on its device, from ParticleHalo::live_owned. It is valid
/// until ParticleHalo::rebuild returns true. An empty one stands for a number that does not change.
class LiveCount {
 public:
  /// An empty one.
  LiveCount() = default;
  /// @cond
  LiveCount(const std::int64_t* count, std::size_t room) : count_(count), room_(room) {}
  /// @endcond

  /// Its address in the device's memory, or null.
  [[nodiscard]] const std::int64_t* count() const { return count_; }
  /// The most that it can become.
  [[nodiscard]] std::size_t room() const { return room_; }

 private:
  const std::int64_t* count_ = nullptr;
  std::size_t room_ = 0;
};

}  // namespace halocline
