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
  Piece(const char* text) : text_(text) {}
  Piece(std::string_view text) : text_(text) {}
  Piece(const std::string& text) : text_(text) {}
  Piece(double value) : kind_(Kind::real), real_(value) {}
  template <class T>
    requires std::is_integral_v<T>
  Piece(T value)
      : kind_(std::is_signed_v<T> ? Kind::integer : Kind::natural), integer_(static_cast<long long>(value)) {}

  void append_to(std::string& out) const;

 private:
  enum class Kind { text, integer, natural, real };
  Kind kind_ = Kind::text;
  std::string_view text_;
  long long integer_ = 0;
  double real_ = 0;
};

std::string join_pieces(std::initializer_list<Piece> pieces);

template <class... Pieces>
std::string cat(const Pieces&... pieces) {
  return join_pieces({Piece(pieces)...});
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string out;
  std::string_view before;
  for (const auto& item : items) {
    out += cat(before, item);
    before = separator;
  }
  return out;
}

}  // namespace halocline::detail
