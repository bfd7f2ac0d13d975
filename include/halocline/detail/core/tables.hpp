// Several lists that go to a device in one allocation and one copy.
#pragma once

#include <halocline/detail/core/allocation.hpp>

#include <functional>
#include <vector>

namespace halocline::detail {

class Tables {
 public:
  // upload() sets `place` to the device's copy of `items`.
  template <class T, class Pointer>
  void add(const std::vector<T>& items, Pointer& place) {
    constexpr std::int64_t line = 128;
    const std::size_t offset = bytes_.size();
    const auto* first = reinterpret_cast<const std::byte*>(items.data());
    bytes_.insert(bytes_.end(), first, first + items.size() * sizeof(T));
    bytes_.resize(static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes_.size()), line)));
    places_.emplace_back(
        [&place, offset](std::byte* start) { place = reinterpret_cast<T*>(start + offset); });
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  void upload(Device device, Stream stream, Scratch& memory) const {
    memory.upload(device, stream, bytes_);
    for (const auto& set : places_) set(memory.data());
  }

 private:
  std::vector<std::byte> bytes_;
  std::vector<std::function<void(std::byte*)>> places_;
};

}  // namespace halocline::detail
