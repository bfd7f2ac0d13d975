// The kernels of halocline-pp-pme for the stand-in, and FFTW in the place of cuFFT.
#include <cufft.h>
#include <fftw3.h>

#include "cuda_language.hpp"

// NOLINTBEGIN(bugprone-suspicious-include): they are compiled a second time
#include "pp_pme/integrator.cu"
#include "pp_pme/mesh.cu"
#include "pp_pme/pair_list.cu"
#include "pp_pme/short_range.cu"
// NOLINTEND(bugprone-suspicious-include)

namespace {

struct Transform {
  int shape[3];
  cudaStream_t stream;
};
std::vector<Transform> transforms;

template <class From, class To, class Make>
cufftResult queue_transform(cufftHandle plan, From* from, To* to, Make make) {
  const Transform transform = transforms.at(plan);
  emulator::launch({dim3(1), dim3(1), 0, transform.stream, nullptr, 0}, [=] {
    auto* const made = make(3, transform.shape, from, to, FFTW_ESTIMATE);
    fftwf_execute(made);
    fftwf_destroy_plan(made);
  });
  return CUFFT_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cufftResult cufftPlan3d(cufftHandle* plan, int x, int y, int z, cufftType /*type*/) {
  *plan = static_cast<cufftHandle>(transforms.size());
  transforms.push_back({{x, y, z}, nullptr});
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
  transforms.at(plan).stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftExecR2C(cufftHandle plan, cufftReal* from, cufftComplex* to) {
  return queue_transform(plan, from, reinterpret_cast<fftwf_complex*>(to), fftwf_plan_dft_r2c);
}

cufftResult cufftExecC2R(cufftHandle plan, cufftComplex* from, cufftReal* to) {
  return queue_transform(plan, reinterpret_cast<fftwf_complex*>(from), to, fftwf_plan_dft_c2r);
}

cufftResult cufftDestroy(cufftHandle /*plan*/) { return CUFFT_SUCCESS; }
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
