// The kernels that only nccl-device needs.
#pragma once

#include <halocline/detail/transport/by_kernel/kernel.cuh>

namespace halocline::detail {
namespace {

// Ends when the network has read all that this rank has put.
__global__ void flush_kernel(const ncclDevComm* network) { ncclGin(*network, 0).flush(ncclCoopCta()); }

[[maybe_unused]] const bool network_kernels_provided =
    putting_kernel_slot.provide(exchange_kernel<true>) && flush_kernel_slot.provide(flush_kernel);

}  // namespace
}  // namespace halocline::detail
