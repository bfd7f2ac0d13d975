// What Halo::update does with the results of the user's function for one cell, on the CPU and on the GPU.
#pragma once

#include <halocline/core/components.hpp>
#include <halocline/core/values.hpp>
#include <halocline/detail/step/deliveries.hpp>

#include <limits>

namespace halocline::detail {

// A reduction so far.
template <class Real>
struct Running {
  Op op;
  Real value;

  static Running start(Op op) {
    using Limits = std::numeric_limits<Real>;
    const Real greatest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const Real least = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    return {op, op == Op::sum ? Real{} : op == Op::min ? greatest : least};
  }

  HALOCLINE_HOST_DEVICE void add(Real term) { value = apply(op, value, term); }
};

// No reduction.
template <>
struct Running<void> {
  static Running start(Op /*op*/) { return {}; }
};

template <int axis>
struct AxisIndex {
  using Type = std::int64_t;
};

template <class Function, class Axes, class... More>
struct Takes;
template <class Function, int... axis, class... More>
struct Takes<Function, std::integer_sequence<int, axis...>, More...>
    : std::is_invocable<Function&, typename AxisIndex<axis>::Type..., More...> {};

// Stands for an argument, and becomes only a type that holds all of its values.
template <class T>
struct Unchanged {
  template <class To>
    requires requires(const T& value) { To{value}; }
  HALOCLINE_HOST_DEVICE operator To() const;  // NOLINT(google-explicit-constructor): that is its purpose
};
template <class T>
using IfNumber = std::conditional_t<std::is_arithmetic_v<T>, Unchanged<T>, T>;

// An `int` that was meant for a Component or an index would get an old value. A generic function is not
// tried, since its body would not compile.
template <class Function, class Axes, class... More>
HALOCLINE_HOST_DEVICE constexpr void check_old_values() {
  if constexpr (requires { &Function::operator(); }) {
    static_assert(Takes<Function, Axes, IfNumber<More>...>::value,
                  "the function of update takes a field's old value in a type that cannot hold it. For a "
                  "component's number, take a halocline::Component");
  }
}

// Calls the function of update for a cell, with the component and the old values if it takes them.
template <int N, Order order, class Function, class... T>
HALOCLINE_HOST_DEVICE auto evaluate(Function& function, std::int64_t x, std::int64_t y, std::int64_t z,
                                    [[maybe_unused]] Component component, [[maybe_unused]] const T&... old) {
  using Axes = std::make_integer_sequence<int, N>;
  const auto call = [&](const auto&... more) {
    static_assert(!std::is_void_v<decltype(call_at<N, order>(function, x, y, z, more...))>,
                  "the function of update must return the cell's value, which update then stores");
    return call_at<N, order>(function, x, y, z, more...);
  };
  if constexpr (Takes<Function, Axes>::value) {
    return call();
  } else if constexpr (Takes<Function, Axes, T...>::value) {
    check_old_values<Function, Axes, T...>();
    return call(old...);
  } else if constexpr (Takes<Function, Axes, Component>::value) {
    return call(component);
  } else {
    if constexpr (Takes<Function, Axes, Component, T...>::value)
      check_old_values<Function, Axes, Component, T...>();
    return call(component, old...);
  }
}

template <class From, class To>
inline constexpr bool drops_fraction =
    std::is_floating_point_v<std::remove_cvref_t<From>> && std::is_integral_v<To>;

template <class... T, class Real, class... Result, std::size_t... field>
HALOCLINE_HOST_DEVICE Values<T...> take_results(const Values<Result...>& results,
                                                [[maybe_unused]] Running<Real>& running,
                                                std::index_sequence<field...> /*fields*/) {
  static_assert(!(drops_fraction<decltype(results.template get<field>()), T> || ...),
                "the function of update returns a floating-point value for a field of integers: cast it");
  if constexpr (!std::is_void_v<Real>) {
    static_assert(
        !drops_fraction<decltype(results.template get<sizeof...(T)>()), Real>,
        "the function of update returns a floating-point value for a Reduction of integers: cast it");
    running.add(results.template get<sizeof...(T)>());
  }
  return Values<T...>(results.template get<field>()...);
}

// Returns the values for the fields, and adds the one that follows them to the reduction.
template <class... T, class... Result, class Real>
HALOCLINE_HOST_DEVICE Values<T...> take_results(const Values<Result...>& results, Running<Real>& running) {
  static_assert(sizeof...(Result) == sizeof...(T) + (std::is_void_v<Real> ? 0 : 1),
                "the function of update must return a value for each field, and one more for a Reduction: "
                "return halocline::values(a, b)");
  return take_results<T...>(results, running, std::index_sequence_for<T...>());
}

template <class... T, class Result, class Real>
HALOCLINE_HOST_DEVICE Values<T...> take_results(const Result& result, Running<Real>& running) {
  return take_results<T...>(Values<Result>(result), running);
}

template <std::size_t field = 0, class... T>
HALOCLINE_HOST_DEVICE void store_cell(const FieldTargets<sizeof...(T)>& fields, std::int32_t x,
                                      std::int32_t y, std::int32_t z, const Values<T...>& values) {
  using Type = std::remove_cvref_t<decltype(values.template get<field>())>;
  *reinterpret_cast<Type*>(fields.of[field].at(x, y, z)) = values.template get<field>();
  if constexpr (field + 1 < sizeof...(T)) store_cell<field + 1>(fields, x, y, z, values);
}

}  // namespace halocline::detail
