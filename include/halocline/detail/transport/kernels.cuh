// All of the library's kernels: those for tasks, and those that transports bring.
#pragma once

#include <halocline/detail/tasks/kernels.cuh>
#include <halocline/detail/transport/by_kernel/kernel.cuh>

#if HALOCLINE_HAS_NCCL_DEVICE
#include <halocline/detail/transport/nccl/device/kernels.cuh>
#endif
