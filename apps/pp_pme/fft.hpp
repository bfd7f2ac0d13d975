// A real three-dimensional FFT: cuFFT on a GPU, FFTW on the CPU.
#pragma once

#include <memory>

#include "queue.hpp"

namespace md {

struct alignas(8) Complex {
  float re, im;
};

// Neither direction normalises. The spectrum has shape (x, y, z / 2 + 1).
class Fft {
 public:
  static std::unique_ptr<Fft> make(Queue queue, Vec3i shape, float* grid, Complex* spectrum);

  Fft() = default;
  Fft(const Fft&) = delete;
  Fft& operator=(const Fft&) = delete;
  virtual ~Fft() = default;

  virtual void forward() = 0;
  // Destroys the spectrum.
  virtual void backward() = 0;
};

}  // namespace md
