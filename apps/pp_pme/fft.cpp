#include "fft.hpp"

#if HALOCLINE_HAS_CUDA
#include <cufft.h>
#endif
#if HALOCLINE_HAS_FFTW
#include <fftw3.h>
#endif

#include "common/text.hpp"

namespace md {
namespace {

#if HALOCLINE_HAS_CUDA
void check(cufftResult status, const char* call) {
  if (status == CUFFT_ALLOC_FAILED)
    throw hc::MemoryError("out of memory: cuFFT cannot allocate its work area");
  if (status != CUFFT_SUCCESS)
    throw hc::Error(common::cat(call, " failed with cuFFT status ", static_cast<int>(status)));
}

class GpuFft final : public Fft {
 public:
  GpuFft(Queue queue, Vec3i shape, float* grid, Complex* spectrum)
      : grid_(grid),
        spectrum_(reinterpret_cast<cufftComplex*>(spectrum)),
        forward_(queue, shape, CUFFT_R2C),
        backward_(queue, shape, CUFFT_C2R) {}

  void forward() override { check(cufftExecR2C(forward_.handle, grid_, spectrum_), "cufftExecR2C"); }
  void backward() override { check(cufftExecC2R(backward_.handle, spectrum_, grid_), "cufftExecC2R"); }

 private:
  struct Plan {
    Plan(Queue queue, Vec3i shape, cufftType type) {
      check(cufftPlan3d(&handle, shape.x, shape.y, shape.z, type), "cufftPlan3d");
      check(cufftSetStream(handle, queue.stream), "cufftSetStream");
    }
    Plan(const Plan&) = delete;
    Plan& operator=(const Plan&) = delete;
    // Freeing waits for the GPU, which may be stuck once the job has failed.
    ~Plan() {
      if (!halocline::job_has_failed()) cufftDestroy(handle);
    }
    cufftHandle handle = 0;
  };

  float* grid_;
  cufftComplex* spectrum_;
  Plan forward_;
  Plan backward_;
};
#endif

#if HALOCLINE_HAS_FFTW
class CpuFft final : public Fft {
 public:
  CpuFft(Vec3i shape, float* grid, fftwf_complex* spectrum)
      : forward_(fftwf_plan_dft_r2c_3d(shape.x, shape.y, shape.z, grid, spectrum, FFTW_ESTIMATE),
                 fftwf_destroy_plan),
        backward_(fftwf_plan_dft_c2r_3d(shape.x, shape.y, shape.z, spectrum, grid, FFTW_ESTIMATE),
                  fftwf_destroy_plan) {
    if (!forward_ || !backward_) throw hc::Error("FFTW cannot plan a transform of this grid");
  }

  void forward() override { fftwf_execute(forward_.get()); }
  void backward() override { fftwf_execute(backward_.get()); }

 private:
  using Plan = std::unique_ptr<fftwf_plan_s, void (*)(fftwf_plan)>;
  Plan forward_;
  Plan backward_;
};
#endif

}  // namespace

std::unique_ptr<Fft> Fft::make([[maybe_unused]] Queue queue, [[maybe_unused]] Vec3i shape,
                               [[maybe_unused]] float* grid, [[maybe_unused]] Complex* spectrum) {
#if HALOCLINE_HAS_CUDA
  if (queue.device.is_gpu()) return std::make_unique<GpuFft>(queue, shape, grid, spectrum);
#endif
#if HALOCLINE_HAS_FFTW
  return std::make_unique<CpuFft>(shape, grid, reinterpret_cast<fftwf_complex*>(spectrum));
#else
  throw hc::Error("PME on the CPU needs FFTW (libfftw3f), which was not found when this program was built");
#endif
}

}  // namespace md
