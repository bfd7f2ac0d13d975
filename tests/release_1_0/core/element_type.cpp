// Which types can be sent and summed, and a structure of the user's among them.
#include <halocline/core/element_type.hpp>

#include "support/check.hpp"

#include <array>
#include <complex>

namespace hc = halocline;

struct Velocity {
  double u, v;
};

template <>
struct halocline::ScalarOf<Velocity> {
  using type = double;
};

namespace release {
namespace {

template <class T, class Number>
constexpr bool consists_of = std::is_same_v<typename hc::ScalarOf<T>::type, Number>;

template <hc::Reducible T>
constexpr std::size_t numbers_in = sizeof(T) / sizeof(typename hc::ScalarOf<T>::type);

struct Mixed {
  int id;
  double mass;
};

void run() {
  CHECK(consists_of<float, float> && consists_of<std::array<int, 3>, int> && consists_of<Mixed, void>);
  CHECK(consists_of<std::complex<double>, double> && consists_of<Velocity, double>);
  CHECK(hc::Reducible<float> && hc::Reducible<const double> && hc::Reducible<std::int32_t>);
  CHECK(hc::Reducible<std::uint32_t> && hc::Reducible<std::int64_t> && hc::Reducible<std::uint64_t>);
  CHECK(hc::Element<Mixed> && !hc::Reducible<Mixed>);
  CHECK(numbers_in<Velocity> == 2 && numbers_in<std::array<float, 5>> == 5);
#if HALOCLINE_HAS_CUDA
  CHECK(numbers_in<float2> == 2 && numbers_in<float3> == 3 && numbers_in<float4> == 4);
  CHECK(consists_of<double2, double> && consists_of<double3, double>);
#endif
}

const Program program("core/element_type.hpp", run);

}  // namespace
}  // namespace release
