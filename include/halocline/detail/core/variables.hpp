// Reads the HALOCLINE_* variables.
#pragma once

#include <halocline/core/settings.hpp>

#include <cmath>
#include <cstdlib>
#include <optional>

namespace halocline::detail {

// An empty variable counts as unset.
inline std::optional<std::string> env(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): read at set-up only
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

template <class Enum, std::size_t N>
std::optional<Enum> env_name(const char* name, const std::array<const char*, N>& names) {
  const auto text = env(name);
  return text ? std::optional(parse_name<Enum>(name, *text, names)) : std::nullopt;
}

inline std::optional<bool> env_flag(const char* name) {
  constexpr std::array<const char*, 8> names{"0", "1", "no", "yes", "off", "on", "false", "true"};
  const auto position = env_name<int>(name, names);
  return position ? std::optional(*position % 2 == 1) : std::nullopt;
}

inline std::optional<double> env_seconds(const char* name) {
  const auto text = env(name);
  if (!text) return std::nullopt;
  char* end = nullptr;
  const double value = std::strtod(text->c_str(), &end);
  if (*end != '\0' || !std::isfinite(value) || value < 0) {
    misuse(name, " is '", *text, "', but must be a number of seconds, 0 or more");
  }
  return value;
}

inline std::optional<std::int64_t> env_bytes(const char* name) {
  const auto text = env(name);
  if (!text) return std::nullopt;
  char* end = nullptr;
  const std::int64_t value = std::strtoll(text->c_str(), &end, 10);
  if (*end != '\0' || value < 1 || value == INT64_MAX)
    misuse(name, " is '", *text, "', but must be a plain number of bytes, 1 or more");
  return value;
}

// Bit t is set when the comma-separated variable names transport t.
inline unsigned env_transports(const char* name) {
  const std::string text = env(name).value_or("");
  unsigned mask = 0;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::string word = text.substr(begin, text.find(',', begin) - begin);
    mask |= 1U << parse_name<unsigned>(cat("an entry of ", name), word, transport_names);
    begin += word.size() + 1;
  }
  return mask;
}

}  // namespace halocline::detail
