// Builds messages from words and numbers.
#pragma once

#include <halocline/core/error.hpp>

#include <sstream>
#include <string>
#include <string_view>

namespace common {

/// The pieces, one after the other. Real numbers get four significant digits.
template <class... Pieces>
std::string cat(const Pieces&... pieces) {
  std::ostringstream text;
  text.precision(4);
  (text << ... << pieces);
  return text.str();
}

/// The items, with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += first ? cat(item) : cat(separator, item);
    first = false;
  }
  return text;
}

/// Throws UsageError, with the pieces as its message.
template <class... Pieces>
[[noreturn]] void misuse(const Pieces&... pieces) {
  throw halocline::UsageError(cat(pieces...));
}

}  // namespace common
