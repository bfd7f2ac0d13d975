// Minima and maxima that are the same in any order and in any library.
//
// NCCL drops a NaN, and MPI keeps or drops it depending on the rank that has it. So numbers are turned into
// signed integers that sort in the same order, with NaN at the winning end, and the integers are compared.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/core/settings.hpp>

#include <cstring>

namespace halocline::detail {

template <class T>
using SortKey = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

template <class T>
struct FloatBits {
  static constexpr SortKey<T> magnitude = sizeof(T) == 4 ? INT32_MAX : INT64_MAX;
  static constexpr SortKey<T> infinity = sizeof(T) == 4 ? 0x7f800000 : 0x7ff0000000000000;
  static constexpr SortKey<T> quiet_nan = infinity | (infinity >> 1);
};

// Works on bits alone, so that -ffast-math cannot remove the test for NaN.
template <class T>
HALOCLINE_HOST_DEVICE SortKey<T> to_sort_key(T value, Op op) {
  constexpr SortKey<T> magnitude = FloatBits<T>::magnitude;
  SortKey<T> bits;
  memcpy(&bits, &value, sizeof bits);
  if ((bits & magnitude) > FloatBits<T>::infinity) return op == Op::max ? magnitude : ~magnitude;
  return bits < 0 ? bits ^ magnitude : bits;
}

template <class T>
HALOCLINE_HOST_DEVICE T from_sort_key(SortKey<T> key) {
  constexpr SortKey<T> magnitude = FloatBits<T>::magnitude;
  SortKey<T> bits = key < 0 ? key ^ magnitude : key;
  if ((bits & magnitude) > FloatBits<T>::infinity) bits = FloatBits<T>::quiet_nan;
  T value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Turns `count` floats or doubles into their keys, or back. `from` and `to` may be the same memory.
struct SortKeyTask {
  const std::byte* from;
  std::byte* to;
  std::int64_t count;
  Scalar scalar;
  Op op;
  bool back;
};

constexpr bool needs_sort_keys(Scalar scalar, Op op) {
  return op != Op::sum && (scalar == Scalar::float32 || scalar == Scalar::float64);
}

constexpr Scalar sort_key_scalar(Scalar scalar) {
  return size_of(scalar) == 4 ? Scalar::int32 : Scalar::int64;
}

template <class T>
HALOCLINE_HOST_DEVICE void convert_sort_key(const SortKeyTask& task, std::int64_t i) {
  if (task.back) {
    reinterpret_cast<T*>(task.to)[i] = from_sort_key<T>(reinterpret_cast<const SortKey<T>*>(task.from)[i]);
  } else {
    reinterpret_cast<SortKey<T>*>(task.to)[i] =
        to_sort_key(reinterpret_cast<const T*>(task.from)[i], task.op);
  }
}

// Does the numbers first, first + step, ...
HALOCLINE_HOST_DEVICE inline void convert_sort_keys(const SortKeyTask& task, std::int64_t first,
                                                    std::int64_t step) {
  for (std::int64_t i = first; i < task.count; i += step) {
    task.scalar == Scalar::float32 ? convert_sort_key<float>(task, i) : convert_sort_key<double>(task, i);
  }
}

}  // namespace halocline::detail
