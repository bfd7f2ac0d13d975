// The choices that a user can make by name.
#pragma once

#include <halocline/core/error.hpp>

#include <array>

namespace halocline {

/// How messages travel.
enum class Transport {
  automatic,    ///< The fastest that works on all ranks.
  nccl,         ///< One group of NCCL sends and receives.
  mpi,          ///< MPI on the buffers themselves: GPU-aware MPI, or host memory.
  staged,       ///< Any MPI, through pinned host buffers.
  peer,         ///< Kernels that write into a neighbour's GPU memory on the same node.
  proxy,        ///< Any MPI, run by a host thread for a kernel that packs and unpacks.
  nccl_device,  ///< Kernels that drive the network themselves, through NCCL's device API.
};

/// Every transport but `automatic`.
inline constexpr std::array<Transport, 6> transports{Transport::nccl,   Transport::mpi,
                                                     Transport::staged, Transport::peer,
                                                     Transport::proxy,  Transport::nccl_device};

/// What to run on. `automatic` is the GPU if there is one.
enum class DeviceKind { automatic, gpu, cpu };

/// The result of a test that may be unable to tell.
enum class Answer { no, yes, unknown };

/// How values are combined. A minimum or maximum is NaN if any of its values is, and counts -0 as less than
/// +0, so that it does not depend on which rank has which value.
enum class Op { sum, min, max };

namespace detail {

inline constexpr std::array<const char*, 7> transport_names{"auto", "nccl",  "mpi",        "staged",
                                                            "peer", "proxy", "nccl-device"};
inline constexpr std::array<const char*, 3> device_kind_names{"auto", "gpu", "cpu"};
inline constexpr std::array<const char*, 3> answer_names{"no", "yes", "unknown"};
inline constexpr std::array<const char*, 3> op_names{"sum", "min", "max"};

inline Op checked_op(Op op) {
  if (static_cast<std::size_t>(op) >= op_names.size())
    misuse("there is no Op with the value ", static_cast<int>(op));
  return op;
}

template <class Enum, std::size_t N>
Enum parse_name(std::string_view what, std::string_view text, const std::array<const char*, N>& names) {
  for (std::size_t i = 0; i < N; ++i) {
    if (text == names[i]) return static_cast<Enum>(i);
  }
  misuse(what, " is '", text, "', but must be one of ", join(names));
}

}  // namespace detail

/// The name of `value`: "auto", "nccl", "mpi", "staged", "peer", "proxy" or "nccl-device".
inline std::string to_string(Transport value) {
  const auto number = static_cast<std::size_t>(value);
  return number < detail::transport_names.size() ? detail::transport_names[number]
                                                 : detail::cat("transport ", static_cast<int>(value));
}
/// The name of `value`: "auto", "gpu" or "cpu".
inline std::string to_string(DeviceKind value) {
  return detail::device_kind_names.at(static_cast<std::size_t>(value));
}
/// The name of `value`: "no", "yes" or "unknown".
inline std::string to_string(Answer value) {
  return detail::answer_names.at(static_cast<std::size_t>(value));
}
/// The name of `value`: "sum", "min" or "max".
inline std::string to_string(Op value) {
  return detail::op_names[static_cast<std::size_t>(detail::checked_op(value))];
}

/// The transport whose name is `text`.
/// @throws UsageError for any other text.
inline Transport parse_transport(std::string_view text) {
  return detail::parse_name<Transport>("the transport", text, detail::transport_names);
}
/// The kind of device whose name is `text`.
/// @throws UsageError for any other text.
inline DeviceKind parse_device_kind(std::string_view text) {
  return detail::parse_name<DeviceKind>("the device", text, detail::device_kind_names);
}

}  // namespace halocline
