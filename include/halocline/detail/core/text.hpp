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
  Piece(T value) : kind_(Kind::integer), integer_(static_cast<long long>(value)) {}

  void append_to(std::string& out) const;

 private:
  enum class Kind { text, integer, real };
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

#if HALOCLINE_DEFINITIONS

HALOCLINE_DEFINE void Piece::append_to(std::string& out) const {
  if (kind_ == Kind::text) {
    out += text_;
    return;
  }
  char digits[32];
  if (kind_ == Kind::integer) {
    std::snprintf(digits, sizeof digits, "%lld", integer_);
  } else {
    std::snprintf(digits, sizeof digits, "%.4g", real_);
  }
  out += digits;
}

[[gnu::noinline]] HALOCLINE_DEFINE std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.append_to(out);
  return out;
}

#endif

}  // namespace halocline::detail
