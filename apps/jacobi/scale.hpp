// How the values in the arrays stand for those of the problem.
#pragma once

namespace jacobi {

/// The arrays hold the deviation from a level, so that an offset costs no digits and hides no error.
struct Scale {
  /// A power of two, so it changes no digit. It is 1 unless the squares in the norm could overflow or
  /// underflow.
  double unit = 1;
  double level = 0;

  [[nodiscard]] double to_array(double value) const { return (value - level) / unit; }
  /// Adding a level of zero would change the sign of -0.
  [[nodiscard]] double from_array(double value) const {
    return level == 0 ? value * unit : value * unit + level;
  }
  /// A value of an array that has the scale `other`. It keeps its digits if the levels are the same.
  [[nodiscard]] double converted(double value, const Scale& other) const {
    return level == other.level ? value * (other.unit / unit) : to_array(other.from_array(value));
  }
};

}  // namespace jacobi
