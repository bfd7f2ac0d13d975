// Three-component vectors for the CPU and the GPU.
#pragma once

#include <halocline/core/config.hpp>

#include <cmath>

namespace md {

template <class T>
struct Vec {
  T x{}, y{}, z{};

  HALOCLINE_HOST_DEVICE T& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  HALOCLINE_HOST_DEVICE T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  template <class U>
  HALOCLINE_HOST_DEVICE Vec<U> as() const {
    return {static_cast<U>(x), static_cast<U>(y), static_cast<U>(z)};
  }

  HALOCLINE_HOST_DEVICE Vec& operator+=(Vec b) { return *this = *this + b; }
  HALOCLINE_HOST_DEVICE Vec& operator-=(Vec b) { return *this = *this - b; }
  HALOCLINE_HOST_DEVICE friend Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  HALOCLINE_HOST_DEVICE friend Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  HALOCLINE_HOST_DEVICE friend Vec operator*(T s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
  HALOCLINE_HOST_DEVICE friend T dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
  HALOCLINE_HOST_DEVICE friend T length(Vec a) { return std::sqrt(dot(a, a)); }
  HALOCLINE_HOST_DEVICE friend Vec unit(Vec a) { return (T{1} / length(a)) * a; }
  HALOCLINE_HOST_DEVICE friend Vec cross(Vec a, Vec b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
  }
};

using Vec3d = Vec<double>;
using Vec3f = Vec<float>;
using Vec3i = Vec<int>;

// A GPU loads it, or adds to it, in one instruction.
struct alignas(16) AlignedVec {
  Vec3f value;
};

// The lattice vector that takes `position` into the box when subtracted.
HALOCLINE_HOST_DEVICE inline Vec3d image_of(Vec3d position, Vec3d box) {
  return {box.x * std::floor(position.x / box.x), box.y * std::floor(position.y / box.y),
          box.z * std::floor(position.z / box.z)};
}

}  // namespace md
