// What this build can use. The CMake target defines these macros; a bare compiler line may leave them
// to be found from the include path.
#pragma once

#define HALOCLINE_VERSION_MAJOR 1
#define HALOCLINE_VERSION_MINOR 2
#define HALOCLINE_VERSION_PATCH 0
/// The version as one number: 10203 is 1.2.3.
#define HALOCLINE_VERSION \
  (HALOCLINE_VERSION_MAJOR * 10000 + HALOCLINE_VERSION_MINOR * 100 + HALOCLINE_VERSION_PATCH)

#ifndef HALOCLINE_HAS_CUDA
#if __has_include(<cuda_runtime_api.h>)
#define HALOCLINE_HAS_CUDA 1
#else
#define HALOCLINE_HAS_CUDA 0
#endif
#endif

#ifndef HALOCLINE_HAS_NCCL
#if HALOCLINE_HAS_CUDA && __has_include(<nccl.h>)
#define HALOCLINE_HAS_NCCL 1
#else
#define HALOCLINE_HAS_NCCL 0
#endif
#endif

// The transport nccl-device is built only on request: it adds seconds to each .cu file, and registers to each
// HaloKernel. It needs the headers of NCCL 2.30.7 or later.
#ifndef HALOCLINE_HAS_NCCL_DEVICE
#define HALOCLINE_HAS_NCCL_DEVICE 0
#endif

// MPI's C++ bindings left the standard long ago, and would need one more library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif

/// Marks a function or lambda that runs on both the CPU and the GPU.
#ifdef __CUDACC__
#define HALOCLINE_HOST_DEVICE __host__ __device__
#else
#define HALOCLINE_HOST_DEVICE
#endif

// Marks the definition of a function that a header has declared. See detail/definitions.hpp.
#ifdef HALOCLINE_COMPILING
#define HALOCLINE_DEFINE
#else
#define HALOCLINE_DEFINE [[gnu::noinline]] inline
#endif

namespace halocline::detail {

constexpr int configuration = HALOCLINE_HAS_CUDA + 2 * HALOCLINE_HAS_NCCL + 4 * HALOCLINE_HAS_NCCL_DEVICE;

// One bit for each of those that some file of this program was compiled with.
inline unsigned configurations_seen = 0;
[[maybe_unused]] static const unsigned this_configuration = configurations_seen |= 1U << configuration;

// A base for objects whose address others hold.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
};

}  // namespace halocline::detail
