// What the library's tests share. HALOCLINE_TEST_TRANSPORTS lists the transports to try, `auto` by default.
#pragma once

#include <halocline/detail/context/context.hpp>
#include <halocline/detail/core/variables.hpp>
#include <halocline/detail/transport/nccl/library.hpp>
#include <halocline/detail/transport/table.hpp>
#include <halocline/halocline.hpp>

#include <sys/resource.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <functional>
#include <random>

namespace hc = halocline;

namespace testing {

using Catch::Matchers::ContainsSubstring;
using hc::detail::cat;

// Made once, since NCCL takes seconds to start. It is destroyed after MPI_Finalize, which must be harmless.
inline const hc::Communicator& world() {
  static const hc::Communicator comm(MPI_COMM_WORLD);
  return comm;
}

// Even processes own two ranks, and odd ones one.
inline const hc::Communicator& several_per_process() {
  static const hc::Communicator comm(
      MPI_COMM_WORLD, {.devices = std::vector(world().process() % 2 == 0 ? 2U : 1U, world().device())});
  return comm;
}

inline std::vector<hc::Transport> transports_to_try() {
  // A transport that a test has added to the table is tried alone.
  if (hc::detail::transport_table().size() > hc::transports.size())
    return {hc::detail::transport_table().back().id};
  const unsigned mask = hc::detail::env_transports("HALOCLINE_TEST_TRANSPORTS");
  std::vector<hc::Transport> list;
  if (mask == 0 || (mask & 1U) != 0) list.push_back(hc::Transport::automatic);
  for (const hc::Transport transport : hc::transports) {
    if (((mask >> static_cast<unsigned>(transport)) & 1U) != 0) list.push_back(transport);
  }
  return list;
}

// Runs the calling test once for each transport, and skips those that cannot run on `comm`.
inline hc::Transport each_transport(const hc::Communicator& comm = world()) {
  const hc::Transport transport = GENERATE(from_range(transports_to_try()));
  const std::string reason = comm.why_not(transport);
  if (!reason.empty()) SKIP(to_string(transport) << ": " << reason);
  return transport;
}

inline void needs_ranks(int ranks) {
  if (world().size() < ranks) SKIP("needs " << ranks << " ranks");
}

inline void needs_gpu() {
  if (!world().device().is_gpu()) SKIP("needs a GPU");
}

inline void needs_graphs(const hc::PlanInfo& info) {
  needs_gpu();
  if (!info.capturable) SKIP("the transport blocks the host, so it cannot be captured");
}

// The text of the SetupError that `call` throws, which must be the same on all ranks.
inline std::string setup_error(const std::function<void()>& call) {
  std::string text = "no error";
  try {
    call();
  } catch (const hc::SetupError& error) {
    text = error.what();
  }
  CHECK(hc::detail::context_of(world())->group.broadcast(text, 0) == text);
  return text;
}

class OwnStreams {
 public:
  explicit OwnStreams(const hc::Communicator& comm) {
    for (int local = 0; local < comm.local_size(); ++local) owned_.emplace_back(comm.device(local));
  }
  operator hc::Streams() const { return owned_; }
  hc::Stream operator[](int local) const { return owned_[static_cast<std::size_t>(local)]; }

 private:
  std::vector<hc::OwnedStream> owned_;
};

// Data that differs with every argument.
HALOCLINE_HOST_DEVICE inline std::uint64_t mix(std::int64_t a, std::int64_t b, std::int64_t c) {
  std::uint64_t x = static_cast<std::uint64_t>(a) * 0x9e3779b97f4a7c15 +
                    static_cast<std::uint64_t>(b) * 0xc2b2ae3d27d4eb4f +
                    static_cast<std::uint64_t>(c) * 0x165667b19e3779f9 + 1;
  x = (x ^ (x >> 31U)) * 0xbf58476d1ce4e5b9;
  return x ^ (x >> 29U);
}

template <class T>
std::vector<T> pattern(std::size_t count, std::int64_t who, std::int64_t step) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i)
    values[i] = static_cast<T>(mix(who, step, static_cast<std::int64_t>(i)) % 100'003);
  return values;
}

// Memory of the application's own, which the library neither allocated nor knows.
enum class Foreign { plain, managed, pool, vmm };

inline std::shared_ptr<std::byte> allocate_foreign(hc::Device device, std::size_t bytes,
                                                   [[maybe_unused]] Foreign kind = Foreign::plain) {
  // NCCL reads whole words, and the sanitizer would report the last.
  const std::size_t room = std::max<std::size_t>(4, (bytes + 3) / 4 * 4);
  void* memory = nullptr;
  if (!device.is_gpu()) return {static_cast<std::byte*>(std::malloc(room)), std::free};
  const hc::DeviceGuard guard(device);
  if (kind == Foreign::plain) HALOCLINE_CUDA(cudaMalloc(&memory, room));
  if (kind == Foreign::managed) HALOCLINE_CUDA(cudaMallocManaged(&memory, room));
  if (kind == Foreign::pool) HALOCLINE_CUDA(cudaMallocAsync(&memory, room, nullptr));
  hc::synchronize(device, {});
#if HALOCLINE_HAS_NCCL
  if (kind == Foreign::vmm) {
    HALOCLINE_NCCL(ncclMemAlloc(&memory, room));
    return {static_cast<std::byte*>(memory), ncclMemFree};
  }
#endif
  if (kind == Foreign::vmm) SKIP("the tests get VMM memory from NCCL, and were built without it");
  return {static_cast<std::byte*>(memory),
          []([[maybe_unused]] std::byte* data) { HALOCLINE_CUDA_OK(cudaFree(data)); }};
}

// The most memory that this process has had so far.
inline long peak_kibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;  // NOLINT(cppcoreguidelines-pro-type-union-access): glibc declares it so
}

}  // namespace testing
