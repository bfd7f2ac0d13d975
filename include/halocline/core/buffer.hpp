// Typed arrays that own their memory.
#pragma once

#include <halocline/detail/core/allocation.hpp>

#include <utility>

namespace halocline {
namespace detail {

template <Element T, Pinning pinning>
class BasicBuffer {
 public:
  /// No elements, on the CPU.
  BasicBuffer() = default;
  /// `size` elements whose bytes are zero.
  /// @throws MemoryError if the device has too little memory.
  explicit BasicBuffer(Device device, std::size_t size = 0) : device_(device) {
    if (size > 0) replace(allocate(size));
    set_size(size);
  }
  /// Takes the memory of `other`.
  BasicBuffer(BasicBuffer&& other) noexcept { *this = std::move(other); }
  /// Takes the memory of `other`.
  BasicBuffer& operator=(BasicBuffer&& other) noexcept {
    if (this == &other) return *this;
    device_ = other.device_;
    holder_ = std::move(other.holder_);
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  /// The first element.
  [[nodiscard]] T* data() { return first(); }
  /// The first element.
  [[nodiscard]] const T* data() const { return first(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The size up to which resize() keeps the address.
  [[nodiscard]] std::size_t capacity() const { return memory_ ? memory_->bytes() / sizeof(T) : 0; }
  /// The device given at construction.
  [[nodiscard]] Device device() const { return device_; }
  /// All elements.
  [[nodiscard]] Span<T> span() { return {first(), size_}; }
  /// All elements.
  [[nodiscard]] Span<const T> span() const { return {first(), size_}; }

  /// Gives the buffer `size` elements. It keeps those that fit, and the values of new ones are unspecified.
  /// Past the capacity it allocates, with room to spare, and waits for `stream`.
  /// @throws MemoryError if the device has too little memory.
  void resize(Stream stream, std::size_t size) {
    if (size > capacity()) {
      auto larger = allocate(memory_ && size < size_limit ? size + size / 4 : size);
      copy_bytes(device_, stream, first(), larger->data(), size_ * sizeof(T));
      synchronize(device_, stream);
      replace(std::move(larger));
    }
    set_size(size);
  }

  /// Takes the size and the values of `values`, and waits for `stream`.
  void assign(Stream stream, Span<const T> values) {
    size_ = 0;
    resize(stream, values.size());
    copy(device_, stream, values, span());
    synchronize(device_, stream);
  }

  /// A copy of the elements on the host. It waits for the work queued on `stream`.
  [[nodiscard]] std::vector<T> to_host(Stream stream) const {
    std::vector<T> values(size_);
    copy(device_, stream, span(), values);
    synchronize(device_, stream);
    return values;
  }

  /// @cond
  [[nodiscard]] const std::shared_ptr<Tenure>& tenure() const { return holder_.tenure(); }
  /// @endcond

 private:
  void replace(std::shared_ptr<Allocation> memory) {
    holder_.hold({{memory->address(), memory->address() + memory->bytes()}}, true);
    memory_ = std::move(memory);
  }

  void set_size(std::size_t size) {
    size_ = size;
    holder_.set_size(size);
  }

  [[nodiscard]] T* first() const { return memory_ ? reinterpret_cast<T*>(memory_->data()) : nullptr; }

  [[nodiscard]] std::shared_ptr<Allocation> allocate(std::size_t size) const {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(size, sizeof(T), &bytes)) bytes = SIZE_MAX;
    return Allocation::make(device_, bytes, pinning);
  }

  Device device_;
  std::shared_ptr<Allocation> memory_;
  std::size_t size_ = 0;
  Holder holder_;
};

// The claims of something that keeps the address of all of `data`.
template <Contiguous Data>
Claims claims_on(const Data& data) {
  Claims claims;
  if constexpr (requires { claims.add(data.tenure()); }) {
    claims.add(data.tenure(), true);
  } else if (data.size() > 0) {
    claims.add_at(raw(data.data()));
  }
  return claims;
}

}  // namespace detail

/// An array in the memory of a GPU or of the CPU. It can be moved but not copied.
template <Element T>
class Buffer : public detail::BasicBuffer<T, detail::Pinning::no> {
 public:
  using detail::BasicBuffer<T, detail::Pinning::no>::BasicBuffer;
};

/// An array in host memory that the GPU can also reach, for copies that do not block the host.
template <Element T>
class PinnedBuffer : public detail::BasicBuffer<T, detail::Pinning::yes> {
 public:
  using detail::BasicBuffer<T, detail::Pinning::yes>::BasicBuffer;
};

}  // namespace halocline
