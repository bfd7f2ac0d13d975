// Complex numbers that kernels can compute with.
#pragma once

#include <halocline/core/element_type.hpp>

#include <cmath>

namespace halocline {

/// A complex number with the layout of `std::complex` and of cuFFT's types. Unlike `std::complex`, it works
/// in a kernel.
template <std::floating_point Real>
struct alignas(2 * sizeof(Real)) Complex {
  using value_type = Real;  ///< The type of both parts.  NOLINT(readability-identifier-naming)

  Real re = 0;  ///< The real part.
  Real im = 0;  ///< The imaginary part.

  /// Zero.
  Complex() = default;
  /// From its `real_part` and `imaginary_part`.
  HALOCLINE_HOST_DEVICE constexpr Complex(Real real_part, Real imaginary_part = 0)
      : re(real_part), im(imaginary_part) {}

  /// The real part.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Real real() const { return re; }
  /// The imaginary part.
  [[nodiscard]] HALOCLINE_HOST_DEVICE Real imag() const { return im; }

  /// Whether both parts are equal.
  HALOCLINE_HOST_DEVICE friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  /// The sum.
  HALOCLINE_HOST_DEVICE friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  /// The difference.
  HALOCLINE_HOST_DEVICE friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  /// The negative.
  HALOCLINE_HOST_DEVICE friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  /// The product.
  HALOCLINE_HOST_DEVICE friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  /// A real multiple.
  HALOCLINE_HOST_DEVICE friend Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
  /// A real multiple.
  HALOCLINE_HOST_DEVICE friend Complex operator*(Complex a, Real b) { return b * a; }
  /// The quotient by a real number.
  HALOCLINE_HOST_DEVICE friend Complex operator/(Complex a, Real b) { return {a.re / b, a.im / b}; }
  /// The quotient. It holds also where the square of `b` would overflow.
  HALOCLINE_HOST_DEVICE friend Complex operator/(Complex a, Complex b) {
    const Real size = std::fmax(std::fabs(b.re), std::fabs(b.im));
    const Complex unit = b / size;
    return a * (conj(unit) / norm(unit)) / size;
  }

  /// Adds `other`.
  HALOCLINE_HOST_DEVICE Complex& operator+=(Complex other) { return *this = *this + other; }
  /// Subtracts `other`.
  HALOCLINE_HOST_DEVICE Complex& operator-=(Complex other) { return *this = *this - other; }
  /// Multiplies by `other`.
  HALOCLINE_HOST_DEVICE Complex& operator*=(Complex other) { return *this = *this * other; }
  /// Multiplies by a real number.
  HALOCLINE_HOST_DEVICE Complex& operator*=(Real factor) { return *this = *this * factor; }
  /// Divides by `other`.
  HALOCLINE_HOST_DEVICE Complex& operator/=(Complex other) { return *this = *this / other; }
  /// Divides by a real number.
  HALOCLINE_HOST_DEVICE Complex& operator/=(Real divisor) { return *this = *this / divisor; }

  /// The conjugate of `a`.
  HALOCLINE_HOST_DEVICE friend Complex conj(Complex a) { return {a.re, -a.im}; }
  /// The magnitude of `a`.
  HALOCLINE_HOST_DEVICE friend Real abs(Complex a) { return std::hypot(a.re, a.im); }
  /// The square of the magnitude of `a`.
  HALOCLINE_HOST_DEVICE friend Real norm(Complex a) { return a.re * a.re + a.im * a.im; }
};

namespace detail {

// A pair of numbers with other names, such as a std::array, is more likely a vector.
template <class T>
concept NamesComplexParts = requires(T z) { z.imag(); } || requires(T z) { z.y; };

template <class T>
concept FftReal = std::same_as<T, float> || std::same_as<T, double>;

}  // namespace detail

/// What an Fft transforms: `float`, `double`, or a complex number of those, such as Complex, `std::complex`,
/// `thrust::complex` or `cufftComplex`.
template <class T>
concept FftValue = detail::FftReal<T> ||
                   (detail::FftReal<typename ScalarOf<T>::type> &&
                    sizeof(T) == 2 * sizeof(typename ScalarOf<T>::type) && detail::NamesComplexParts<T>);

}  // namespace halocline
