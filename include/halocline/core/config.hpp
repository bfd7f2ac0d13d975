// What this build can use. The CMake target defines these macros; a bare compiler line may leave them
// to be found from the include path.
#pragma once

#define HALOCLINE_VERSION_MAJOR 1
#define HALOCLINE_VERSION_MINOR 1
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

/// Marks a function or lambda that runs on both the CPU and the GPU.
#ifdef __CUDACC__
#define HALOCLINE_HOST_DEVICE __host__ __device__
#else
#define HALOCLINE_HOST_DEVICE
#endif

// Most of the library lies behind functions that X.hpp declares and X_definitions.hpp defines; a few short
// ones are defined in place. They are inline, so nothing needs building. With HALOCLINE_COMPILED they are
// left to library.cpp, and files compile far sooner. nvcc's pass for the GPU never needs them.
#if defined(__CUDA_ARCH__) || (defined(HALOCLINE_COMPILED) && !defined(HALOCLINE_COMPILING))
#define HALOCLINE_DEFINITIONS 0
#else
#define HALOCLINE_DEFINITIONS 1
#endif

#ifdef HALOCLINE_COMPILING
#define HALOCLINE_DEFINE
#else
#define HALOCLINE_DEFINE inline
#endif

// These enclose code that runs once for a process, a communicator or a plan's choice of transport. Where each
// file compiles the library anew, optimising that code would cost far more time than it could save.
#if HALOCLINE_DEFINITIONS && !defined(HALOCLINE_COMPILING) && defined(__OPTIMIZE__) && !defined(__clang__)
#ifdef __CUDACC__
// nvcc does not know the pragma, but passes it on.
#define HALOCLINE_QUIET_PRAGMA(text) \
  _Pragma("nv_diagnostic push") _Pragma("nv_diag_suppress 1675") _Pragma(text) _Pragma("nv_diagnostic pop")
#else
#define HALOCLINE_QUIET_PRAGMA(text) _Pragma(text)
#endif
#define HALOCLINE_BEGIN_UNOPTIMISED \
  HALOCLINE_QUIET_PRAGMA("GCC push_options") HALOCLINE_QUIET_PRAGMA("GCC optimize(\"O0\")")
#define HALOCLINE_END_UNOPTIMISED HALOCLINE_QUIET_PRAGMA("GCC pop_options")
#else
#define HALOCLINE_BEGIN_UNOPTIMISED
#define HALOCLINE_END_UNOPTIMISED
#endif

namespace halocline::detail {

// One bit for each combination of the macros above that some file of this program was compiled with.
inline unsigned configurations_seen = 0;
[[maybe_unused]] static const unsigned this_configuration = configurations_seen |=
    1U << (HALOCLINE_HAS_CUDA + 2 * HALOCLINE_HAS_NCCL);

}  // namespace halocline::detail
