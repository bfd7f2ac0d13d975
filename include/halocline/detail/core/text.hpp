// Builds messages without the stream headers, which are slow to compile.
#pragma once

#include <halocline/core/config.hpp>

#include <cstdio>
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

}  // namespace halocline::detail
