// Bytes that one rank hands to another during set-up.
#pragma once

#include <halocline/core/error.hpp>

#include <cstring>

namespace halocline::detail {

// Values are taken out in the order in which they were put in.
struct SetupMessage {
  int from = 0;
  int to = 0;
  Vector<char> bytes{};
  std::size_t taken = 0;

  template <class T>
  void put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    append(&value, sizeof value);
  }

  template <class T>
  void put_all(const Vector<T>& values) {
    put(values.size());
    append(values.data(), values.size() * sizeof(T));
  }

  template <class T>
  T take() {
    T value{};
    extract(&value, sizeof value);
    return value;
  }

  template <class T>
  Vector<T> take_all() {
    Vector<T> values(take<std::size_t>());
    extract(values.data(), values.size() * sizeof(T));
    return values;
  }

 private:
  void append(const void* data, std::size_t size) {
    bytes.resize(bytes.size() + size);
    if (size > 0) std::memcpy(bytes.data() + bytes.size() - size, data, size);
  }

  void extract(void* data, std::size_t size) {
    if (size > bytes.size() - taken) {
      misuse("ranks ", from, " and ", to,
             " are in different set-up calls: every rank must make the same plans in the same order");
    }
    if (size > 0) std::memcpy(data, bytes.data() + taken, size);
    taken += size;
  }
};

// Text of a fixed size, for structures that are sent as bytes. Longer text is cut.
struct FixedText {
  char text[64]{};

  FixedText() = default;
  explicit FixedText(std::string_view from) { from.copy(text, sizeof text - 1); }
};

// FNV-1a. `hash` is that of the text before. Plan files hold such hashes, so it cannot change.
constexpr std::uint64_t hash_text(std::string_view text, std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

// The same of a value without padding.
template <class T>
std::uint64_t hash_bytes(const T& value, std::uint64_t hash) {
  static_assert(std::has_unique_object_representations_v<T>);
  return hash_text({reinterpret_cast<const char*>(&value), sizeof value}, hash);
}

}  // namespace halocline::detail
