// Several lists that go to a device in one allocation and one copy.
#pragma once

#include <halocline/detail/core/allocation.hpp>

namespace halocline::detail {

class Tables {
 public:
  // upload() sets `place` to the device's copy of `items`.
  template <class T, class Pointer>
  void add(const Vector<T>& items, Pointer& place) {
    constexpr std::int64_t line = 128;
    static_assert(std::is_convertible_v<T*, Pointer> && sizeof(Pointer) == sizeof(std::byte*));
    places_.push_back({&place, bytes_.size()});
    bytes_.append(reinterpret_cast<const std::byte*>(items.data()), items.size() * sizeof(T));
    bytes_.resize(static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes_.size()), line)));
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  void upload(Device device, Stream stream, Scratch& memory) const {
    memory.upload(device, stream, bytes_);
    for (const auto& [pointer, offset] : places_) {
      const std::byte* const address = memory.data() + offset;
      std::memcpy(pointer, static_cast<const void*>(&address), sizeof address);
    }
  }

 private:
  struct Place {
    void* pointer;
    std::size_t offset;
  };

  Vector<std::byte> bytes_;
  Vector<Place> places_;
};

}  // namespace halocline::detail
