// Builds messages without the stream headers, which are slow to compile.
#pragma once

#include <halocline/core/config.hpp>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace halocline::detail {

// One argument of cat(). Not a template, so that the many calls share their code.
class Piece {
 public:
  Piece(const char* text) : size_(terminated), text_(text) {}
  Piece(std::string_view text) : size_(text.size()), text_(text.data()) {}
  Piece(const std::string& text) : size_(text.size()), text_(text.data()) {}
  Piece(double value) : size_(real), real_(value) {}
  template <class T>
    requires std::is_integral_v<T>
  Piece(T value) : size_(std::is_signed_v<T> ? integer : natural), integer_(static_cast<long long>(value)) {}

  void append_to(std::string& out) const;

 private:
  // Sizes that no text has stand for the other kinds, so that a piece is made by two stores.
  enum : std::size_t { terminated = SIZE_MAX - 3, integer, natural, real };

  std::size_t size_;
  union {
    const char* text_;
    long long integer_;
    double real_;
  };
};

std::string join_pieces(std::initializer_list<Piece> pieces);

template <class... Pieces>
std::string cat(const Pieces&... pieces) {
  return join_pieces({Piece(pieces)...});
}

template <class Range>
[[gnu::noinline]] std::string join(const Range& items, std::string_view separator = ", ") {
  std::string out;
  std::string_view before;
  for (const auto& item : items) {
    out += cat(before, item);
    before = separator;
  }
  return out;
}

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

// For hashes that are added up. Those of similar texts differ by small multiples of one number, which could
// cancel.
constexpr std::uint64_t scrambled(std::uint64_t hash) {
  for (int round = 0; round < 2; ++round) hash = (hash ^ hash >> 31U) * 0xbf58476d1ce4e5b9;
  return hash ^ hash >> 29U;
}

// hash_text of a value without padding.
template <class T>
std::uint64_t hash_bytes(const T& value, std::uint64_t hash) {
  static_assert(std::has_unique_object_representations_v<T>);
  return hash_text({reinterpret_cast<const char*>(&value), sizeof value}, hash);
}

}  // namespace halocline::detail
