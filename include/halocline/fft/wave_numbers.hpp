// The wave numbers of the cells of a spectrum.
#pragma once

#include <halocline/core/box.hpp>

namespace halocline {

template <class T, int N>
class Fft;

/// The wave numbers of one rank's block of a spectrum, by its local indices, from Fft::wave_numbers. Pass it
/// to kernels by value.
template <class Real, int N>
class WaveNumbers {
 public:
  /// How many waves along `axis` fit in the box, for the local `index`. The numbers are those of NumPy's
  /// `fftfreq(n, 1 / n)`: 0, 1 and so on, and then the negative ones from -n / 2 on. A halved axis has 0 to n
  /// / 2.
  [[nodiscard]] HALOCLINE_HOST_DEVICE std::int64_t mode(int axis, std::int64_t index) const {
    const std::int64_t global = first_[axis] + index;
    return axis == halved_ || 2 * global < cells_[axis] ? global : global - cells_[axis];
  }
  /// The wave number along `axis`: 2 pi times the mode, divided by the box's length.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Real operator()(int axis, std::int64_t index) const {
    return units_[axis] * static_cast<Real>(mode(axis, index));
  }
  /// The squared length of the wave vector of the cell at N `indices`.
  template <std::integral... I>
    requires(sizeof...(I) == N)
  [[nodiscard]] HALOCLINE_HOST_DEVICE Real squared(I... indices) const {
    const Index<N> cell(indices...);
    Real sum = 0;
    for (int axis = 0; axis < N; ++axis) sum += (*this)(axis, cell[axis]) * (*this)(axis, cell[axis]);
    return sum;
  }
  /// How often the cell at N `indices` counts in a sum over all modes, such as an energy. It is 2 where the
  /// spectrum of a real field leaves out the cell's conjugate, and otherwise 1.
  template <std::integral... I>
    requires(sizeof...(I) == N)
  [[nodiscard]] HALOCLINE_HOST_DEVICE int copies(I... indices) const {
    const Index<N> cell(indices...);
    int count = 1;
    for (int axis = 0; axis < N; ++axis) {
      const std::int64_t global = first_[axis] + cell[axis];
      if (axis == halved_ && global != 0 && 2 * global != cells_[axis]) count = 2;
    }
    return count;
  }

 private:
  template <class, int>
  friend class Fft;

  Index<N> first_;
  Index<N> cells_;  // of the field
  Real units_[N]{};
  int halved_ = -1;
};

}  // namespace halocline
