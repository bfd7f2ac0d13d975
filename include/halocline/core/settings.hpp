// The choices that a user can make by name, and the HALOCLINE_* variables.
#pragma once

#include <halocline/core/error.hpp>

#include <array>
#include <cmath>
#include <cstdlib>
#include <optional>

namespace halocline {

/// How messages travel.
enum class Transport {
  automatic,  ///< The fastest that works on all ranks.
  nccl,       ///< One group of NCCL sends and receives.
  mpi,        ///< MPI on the buffers themselves: GPU-aware MPI, or host memory.
  staged,     ///< Any MPI, through pinned host buffers.
  peer,       ///< Kernels that write into a neighbour's GPU memory on the same node.
};

/// Every transport but `automatic`.
inline constexpr std::array<Transport, 4> transports{Transport::nccl, Transport::mpi, Transport::staged,
                                                     Transport::peer};

/// What to run on. `automatic` is the GPU if there is one.
enum class DeviceKind { automatic, gpu, cpu };

/// The result of a test that may be unable to tell.
enum class Answer { no, yes, unknown };

/// How values are combined.
enum class Op { sum, min, max };

namespace detail {

inline constexpr std::array<const char*, 5> transport_names{"auto", "nccl", "mpi", "staged", "peer"};
inline constexpr std::array<const char*, 3> device_kind_names{"auto", "gpu", "cpu"};
inline constexpr std::array<const char*, 3> answer_names{"no", "yes", "unknown"};
inline constexpr std::array<const char*, 3> op_names{"sum", "min", "max"};

template <class Enum, std::size_t N>
Enum parse_name(std::string_view what, std::string_view text, const std::array<const char*, N>& names) {
  for (std::size_t i = 0; i < N; ++i) {
    if (text == names[i]) return static_cast<Enum>(i);
  }
  misuse(what, " is '", text, "', but must be one of ", join(names));
}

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

}  // namespace detail

/// "auto", "nccl", "mpi", "staged" or "peer".
inline std::string to_string(Transport value) {
  return detail::transport_names.at(static_cast<std::size_t>(value));
}
/// "auto", "gpu" or "cpu".
inline std::string to_string(DeviceKind value) {
  return detail::device_kind_names.at(static_cast<std::size_t>(value));
}
/// "no", "yes" or "unknown".
inline std::string to_string(Answer value) {
  return detail::answer_names.at(static_cast<std::size_t>(value));
}
/// "sum", "min" or "max".
inline std::string to_string(Op value) { return detail::op_names.at(static_cast<std::size_t>(value)); }

/// The transport of this name. Throws UsageError for any other text.
inline Transport parse_transport(std::string_view text) {
  return detail::parse_name<Transport>("the transport", text, detail::transport_names);
}
/// The device kind of this name. Throws UsageError for any other text.
inline DeviceKind parse_device_kind(std::string_view text) {
  return detail::parse_name<DeviceKind>("the device", text, detail::device_kind_names);
}

}  // namespace halocline
