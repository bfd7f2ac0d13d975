// The library, and ParticleHalo with it. halocline.hpp leaves that out, so that programs without particles do
// not compile its kernels.
#pragma once

#include <halocline/halocline.hpp>
#include <halocline/particles/particle_halo.hpp>

#if !defined(HALOCLINE_COMPILED) && defined(__CUDACC__)
#include <halocline/detail/domains/kernel.cuh>
#endif
#if !defined(HALOCLINE_COMPILED) && !defined(__CUDA_ARCH__)
#include <halocline/detail/domains/particle_halo_definitions.hpp>
#endif
