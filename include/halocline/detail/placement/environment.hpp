// A copy of the environment variables, so that placement can be tested with any launcher's.
#pragma once

#include <halocline/core/config.hpp>
#include <halocline/detail/core/vector.hpp>

#include <unistd.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace halocline::detail {

inline constexpr std::string_view blanks = " \t\r\n";

// The non-empty pieces of text between any of the separators.
inline Vector<std::string> split_words(std::string_view text, std::string_view separators) {
  Vector<std::string> words;
  for (std::size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, begin);
    words.emplace_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return words;
}

inline std::string_view trimmed(std::string_view text) {
  const std::size_t begin = text.find_first_not_of(blanks);
  if (begin == std::string_view::npos) return {};
  return text.substr(begin, text.find_last_not_of(blanks) - begin + 1);
}

inline std::string lower_case(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

// The value of a text of digits alone, or -1.
inline int parse_natural(std::string_view text) {
  constexpr std::size_t digits_that_fit = 9;
  text = trimmed(text);
  if (text.empty() || text.size() > digits_that_fit) return -1;
  int value = 0;
  for (const char c : text) {
    if (c < '0' || c > '9') return -1;
    value = (value * 10) + (c - '0');
  }
  return value;
}

class Environment {
 public:
  // Each entry is NAME=value.
  explicit Environment(Vector<std::string> entries) : entries_(std::move(entries)) {}

  static Environment of_process() {
    Vector<std::string> entries;
    for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      entries.emplace_back(*entry);
    }
    return Environment(std::move(entries));
  }

  // Set but empty differs from unset: an empty CUDA_VISIBLE_DEVICES hides every GPU.
  std::optional<std::string> get(std::string_view name) const {
    for (const std::string& entry : entries_) {
      if (entry.size() > name.size() && entry.starts_with(name) && entry[name.size()] == '=') {
        return entry.substr(name.size() + 1);
      }
    }
    return std::nullopt;
  }

  bool has(std::string_view name) const { return get(name).has_value(); }

  // -1 if the variable is unset or no natural number.
  int number(std::string_view name) const { return parse_natural(get(name).value_or("")); }

  Vector<std::string> names_starting(std::string_view prefix) const {
    Vector<std::string> names;
    for (const std::string& entry : entries_) {
      if (entry.starts_with(prefix)) names.push_back(entry.substr(0, entry.find('=')));
    }
    return names;
  }

 private:
  Vector<std::string> entries_;
};

}  // namespace halocline::detail
