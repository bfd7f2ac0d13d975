// The kernels that run the passes of a ParticleHalo, and the one of a PmeChannel that follows it.
#pragma once

#include <halocline/detail/domains/run_pass.hpp>
#include <halocline/detail/pme/padding.hpp>
#include <halocline/detail/tasks/kernels.cuh>

namespace halocline::detail {
namespace {

// Keeps the stream from going on with wrong particles, until the watchdog has given the application its
// error.
__device__ inline void stop_for(const Problem& problem, DomainReport* report) {
  constexpr unsigned millisecond = 1'000'000;
  constexpr int longest_stop = 600'000;
  volatile DomainReport& shared = *report;
  shared.fault.peer = problem.peer;
  shared.fault.number = problem.number;
  shared.fault.room = problem.room;
  __threadfence_system();
  shared.fault.kind = problem.kind;
  for (int naps = 0; shared.cancelled == 0; ++naps) {
    if (naps == longest_stop) __trap();
    __nanosleep(millisecond);
  }
}

template <Pass::Kind kind>
__global__ void __launch_bounds__(particle_threads) particle_kernel(const __grid_constant__ Pass pass) {
  follow_earlier_kernel(true);
  const Problem problem = run_pass<kind>(pass, std::int64_t{blockIdx.x} * particle_threads + threadIdx.x,
                                         std::int64_t{gridDim.x} * particle_threads);
  if (problem.kind != Problem::Kind::none) stop_for(problem, pass.report);
}

__global__ void padding_kernel(const Padding* rows) {
  clear_padding(rows[blockIdx.y], blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}

template <std::size_t... kind>
bool provide_particle_kernels(std::index_sequence<kind...> /*all*/) {
  static const void* const kernels[] = {
      reinterpret_cast<const void*>(particle_kernel<static_cast<Pass::Kind>(kind)>)...};
  return particle_kernels_slot.provide(kernels) && padding_kernel_slot.provide(padding_kernel);
}

[[maybe_unused]] const bool particle_kernels_provided =
    provide_particle_kernels(std::make_index_sequence<kinds_of_pass>());

}  // namespace
}  // namespace halocline::detail
