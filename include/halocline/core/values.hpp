// What a function returns that computes several things for a cell.
#pragma once

#include <halocline/core/config.hpp>

#include <cstddef>

namespace halocline {

/// One value of each of the types. Unlike `std::tuple`, it works in kernels.
template <class... T>
class Values {};

/// @cond
template <class First, class... Rest>
class Values<First, Rest...> {
 public:
  HALOCLINE_HOST_DEVICE Values(const First& first, const Rest&... rest) : first_(first), rest_{rest...} {}

  template <std::size_t number>
  [[nodiscard]] HALOCLINE_HOST_DEVICE const auto& get() const {
    if constexpr (number == 0) {
      return first_;
    } else {
      return rest_.template get<number - 1>();
    }
  }

 private:
  First first_;
  Values<Rest...> rest_;
};
/// @endcond

/// Makes Values of `each` argument. `get<0>()` of the result is the first.
template <class... T>
HALOCLINE_HOST_DEVICE Values<T...> values(const T&... each) {
  return Values<T...>(each...);
}

}  // namespace halocline
