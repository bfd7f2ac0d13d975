// The array that the library uses inside. The public interface takes and returns std::vector.
//
// Each element type of std::vector brings about seventy functions, and the library has well over a hundred
// such types. In a file that compiles the whole library, those were half of all functions. This one has a
// few.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <vector>

namespace halocline::detail {

// The part of a Vector that is the same for all types.
class VectorMemory {
 public:
  VectorMemory(const VectorMemory&) = delete;
  VectorMemory& operator=(const VectorMemory&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  void swap(VectorMemory& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 protected:
  // Moves `count` elements to raw memory, and destroys the old ones.
  using Relocate = void (*)(void* from, void* to, std::size_t count);

  VectorMemory() = default;
  VectorMemory(VectorMemory&& other) noexcept
      : data_(other.data_), size_(other.size_), capacity_(other.capacity_) {
    other.data_ = nullptr;
    other.size_ = other.capacity_ = 0;
  }
  ~VectorMemory() = default;

  // Makes room for at least `count` elements. Without `relocate` they are copied as bytes.
  [[gnu::noinline]] void grow(std::size_t count, std::size_t element_size, Relocate relocate) {
    const std::size_t capacity = count > 2 * capacity_ ? count : 2 * capacity_;
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(capacity, element_size, &bytes)) throw std::bad_alloc();
    void* const larger = ::operator new(bytes);
    if (relocate != nullptr) {
      relocate(data_, larger, size_);
    } else if (size_ > 0) {
      std::memcpy(larger, data_, size_ * element_size);
    }
    ::operator delete(data_);
    data_ = larger;
    capacity_ = capacity;
  }

  // Adds elements that are copied as bytes, and returns the first. Without `values` they are left to the
  // caller.
  [[gnu::noinline]] void* extend(std::size_t count, std::size_t element_size, const void* values = nullptr) {
    if (count > capacity_ - size_) grow(size_ + count, element_size, nullptr);
    void* const first = static_cast<char*>(data_) + size_ * element_size;
    if (values != nullptr && count > 0) std::memcpy(first, values, count * element_size);
    size_ += count;
    return first;
  }

  void* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

// Members do what those of std::vector do. Like those, they keep the capacity unless they must grow.
template <class T>
class Vector : public VectorMemory {
 public:
  Vector() = default;
  explicit Vector(std::size_t count) : Vector() { resize(count); }
  Vector(std::size_t count, const T& value) : Vector() { assign(count, value); }
  Vector(const T* first, const T* last) : Vector() { append(first, static_cast<std::size_t>(last - first)); }
  Vector(std::initializer_list<T> values) : Vector(values.begin(), values.end()) {}
  template <class Allocator>
  Vector(const std::vector<T, Allocator>& values) : Vector(values.data(), values.data() + values.size()) {}
  Vector(const Vector& other) : Vector(other.begin(), other.end()) {}
  Vector(Vector&&) noexcept = default;
  ~Vector() {
    if constexpr (std::is_trivially_destructible_v<T>) {
      ::operator delete(data_);
    } else {
      release();
    }
  }

  [[gnu::noinline]] Vector& operator=(const Vector& other) {
    if (this == &other) return *this;
    clear();
    append(other);
    return *this;
  }
  [[gnu::noinline]] Vector& operator=(Vector&& other) noexcept {
    Vector taken(static_cast<Vector&&>(other));
    swap(taken);
    return *this;
  }

  template <class Allocator>
  operator std::vector<T, Allocator>() const {
    return std::vector<T, Allocator>(begin(), end());
  }

  [[nodiscard]] T* data() { return static_cast<T*>(data_); }
  [[nodiscard]] const T* data() const { return static_cast<T*>(data_); }
  [[nodiscard]] T* begin() { return static_cast<T*>(data_); }
  [[nodiscard]] const T* begin() const { return static_cast<T*>(data_); }
  [[nodiscard]] T* end() { return static_cast<T*>(data_) + size_; }
  [[nodiscard]] const T* end() const { return static_cast<T*>(data_) + size_; }
  T& operator[](std::size_t i) { return static_cast<T*>(data_)[i]; }
  const T& operator[](std::size_t i) const { return static_cast<T*>(data_)[i]; }
  T& operator[](int i) { return static_cast<T*>(data_)[i]; }
  const T& operator[](int i) const { return static_cast<T*>(data_)[i]; }
  [[nodiscard]] T& front() { return *begin(); }
  [[nodiscard]] const T& front() const { return *begin(); }
  [[nodiscard]] T& back() { return end()[-1]; }
  [[nodiscard]] const T& back() const { return end()[-1]; }

  void reserve(std::size_t count) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    if (count <= capacity_) return;
    if constexpr (std::is_trivially_copyable_v<T>) {
      grow(count, sizeof(T), nullptr);
    } else {
      grow(count, sizeof(T), relocate);
    }
  }

  // Returns the new element.
  T& push_back(T value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      return *new (extend(1, sizeof(T))) T(value);
    } else {
      return move_in(value);
    }
  }
  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return push_back(T(static_cast<Arguments&&>(arguments)...));
  }
  T* insert(const T* place, T value) {
    const std::ptrdiff_t position = place - begin();
    push_back(static_cast<T&&>(value));
    value = static_cast<T&&>(back());
    for (T* each = end() - 1; each > begin() + position; --each) *each = static_cast<T&&>(each[-1]);
    return &(begin()[position] = static_cast<T&&>(value));
  }
  // The elements must lie outside this vector.
  void append(const T* first, std::size_t count) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      extend(count, sizeof(T), first);
    } else {
      copy_in(first, count);
    }
  }
  // Returns the first of `count` new elements, which the caller must set. It is inline, for the few hot loops
  // of set-up.
  T* append_unset(std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    reserve(size_ + count);
    size_ += count;
    return end() - count;
  }
  void append(const Vector& more) { append(more.data(), more.size()); }

  [[gnu::noinline]] void resize(std::size_t count) {
    reserve(count);
    truncate(count);
    if constexpr (std::is_trivial_v<T>) {
      if (count > size_) std::memset(end(), 0, (count - size_) * sizeof(T));
      size_ = count;
    } else {
      for (; size_ < count; ++size_) new (end()) T();
    }
  }
  // NOLINTNEXTLINE(performance-unnecessary-value-param): `value` may be one of the elements
  [[gnu::noinline]] void assign(std::size_t count, T value) {
    clear();
    for (reserve(count); size_ < count; ++size_) new (end()) T(value);
  }

  void pop_back() { truncate(size_ - 1); }
  void clear() { truncate(0); }
  void erase(const T* first, const T* last) {
    const std::ptrdiff_t gone = last - first;
    for (T* each = begin() + (first - begin()); gone > 0 && each + gone != end(); ++each)
      *each = static_cast<T&&>(each[gone]);
    truncate(size_ - static_cast<std::size_t>(gone));
  }
  // Calls `unwanted` once for each element, in their order. Returns how many have gone.
  template <class Predicate>
  std::size_t erase_if(Predicate unwanted) {
    T* kept = begin();
    for (T& each : *this) {
      if (unwanted(each)) continue;
      if (kept != &each) *kept = static_cast<T&&>(each);
      ++kept;
    }
    const auto gone = static_cast<std::size_t>(end() - kept);
    truncate(size_ - gone);
    return gone;
  }
  std::size_t erase(const T& value) {
    return erase_if([&](const T& each) { return each == value; });
  }

  [[nodiscard]] bool contains(const T& value) const {
    for (const T& each : *this) {
      if (each == value) return true;
    }
    return false;
  }
  bool operator==(const Vector& other) const {
    bool same = size_ == other.size_;
    for (std::size_t i = 0; same && i < size_; ++i) same = (*this)[i] == other[i];
    return same;
  }

 private:
  void truncate(std::size_t count) {
    if constexpr (std::is_trivially_destructible_v<T>) {
      if (count < size_) size_ = count;
    } else {
      destroy_from(count);
    }
  }
  [[gnu::noinline]] void destroy_from(std::size_t first) {
    for (std::size_t i = first; i < size_; ++i) (*this)[i].~T();
    if (first < size_) size_ = first;
  }
  [[gnu::noinline]] void release() {
    destroy_from(0);
    ::operator delete(data_);
  }
  [[gnu::noinline]] T& move_in(T& value) {
    reserve(size_ + 1);
    return *new (static_cast<T*>(data_) + size_++) T(static_cast<T&&>(value));
  }
  [[gnu::noinline]] void copy_in(const T* first, std::size_t count) {
    for (reserve(size_ + count); count > 0; --count, ++size_) new (end()) T(*first++);
  }
  static void relocate(void* from, void* to, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      new (static_cast<T*>(to) + i) T(static_cast<T&&>(static_cast<T*>(from)[i]));
      static_cast<T*>(from)[i].~T();
    }
  }
};

// Those of the standard library unroll their loops, and so compile `test` seven times.
template <class Range, class Test>
auto find_if(Range&& range, Test test) {
  auto each = range.begin();
  while (each != range.end() && !test(*each)) ++each;
  return each;
}
template <class Range, class Test>
bool any_of(const Range& range, Test test) {
  return detail::find_if(range, test) != range.end();
}

}  // namespace halocline::detail
