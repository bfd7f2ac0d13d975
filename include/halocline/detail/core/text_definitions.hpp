// The functions that text.hpp declares.
#pragma once

#include <halocline/detail/core/text.hpp>

#include <cstdio>

namespace halocline::detail {

HALOCLINE_DEFINE void Piece::append_to(std::string& out) const {
  if (size_ <= terminated) {
    out += size_ == terminated ? std::string_view(text_) : std::string_view(text_, size_);
    return;
  }
  char digits[32];
  if (size_ == integer) {
    std::snprintf(digits, sizeof digits, "%lld", integer_);
  } else if (size_ == natural) {
    std::snprintf(digits, sizeof digits, "%llu", static_cast<unsigned long long>(integer_));
  } else {
    std::snprintf(digits, sizeof digits, "%.4g", real_);
  }
  out += digits;
}

HALOCLINE_DEFINE std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string out;
  for (const Piece& piece : pieces) piece.append_to(out);
  return out;
}

}  // namespace halocline::detail
