// The functions that text.hpp declares.
#pragma once

#include <halocline/detail/core/text.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE void Piece::append_to(std::string& out) const {
  if (kind_ == Kind::text) {
    out += text_;
    return;
  }
  char digits[32];
  if (kind_ == Kind::integer) {
    std::snprintf(digits, sizeof digits, "%lld", integer_);
  } else if (kind_ == Kind::natural) {
    std::snprintf(digits, sizeof digits, "%llu", static_cast<unsigned long long>(integer_));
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

}  // namespace halocline::detail
