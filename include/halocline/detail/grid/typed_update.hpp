// The part of Halo::update that is compiled with the user's function.
#pragma once

#include <halocline/core/for_each.hpp>
#include <halocline/detail/grid/any_halo.hpp>
#include <halocline/detail/grid/cell_results.hpp>
#include <halocline/patterns/field.hpp>
#include <halocline/patterns/reduction.hpp>

#include <tuple>

#ifdef __CUDACC__
#include <halocline/detail/grid/update_kernel.cuh>
#endif

namespace halocline::detail {

template <class Argument>
inline constexpr bool is_any_field = false;
template <class T, int N>
inline constexpr bool is_any_field<Field<T, N>> = true;

// The function of each local rank.
template <class Function>
Span<const Function> list_of_functions(const Function& function) {
  return {&function, 1};
}
template <class Function>
Span<const Function> list_of_functions(const std::vector<Function>& functions) {
  return functions;
}

inline namespace HALOCLINE_COMPILER {

// As a default template argument, it gives a member function the name of its compiler too.
struct ThisCompiler {};

// `Real` is void without a reduction.
template <int N, class Function, class Real, class... T>
class TypedUpdate final : public UpdateWork {
 public:
  TypedUpdate(Span<const Function> functions, Op op, const Span<Real>* results, Field<T, N>&... fields)
      : functions_(functions), op_(op), results_(results), fields_(fields...) {}

  [[nodiscard]] FusedKernels fused_kernels([[maybe_unused]] Order order) const override {
#ifdef __CUDACC__
    if (are_deliverable<T...>)
      return {reinterpret_cast<const void*>(kernel(order)),
              reinterpret_cast<const void*>(&gate_kernel<FusedLinks>)};
#endif
    return {};
  }

  void run_on_cpu([[maybe_unused]] int local, [[maybe_unused]] const Box<3>& cells,
                  [[maybe_unused]] Order order) const override {
    if constexpr (is_device_lambda<Function>) {
      refuse_device_lambda();
    } else if (N == 1 || order == Order::row_major) {
      loop<Order::row_major>(local, cells);
    } else {
      loop<Order::column_major>(local, cells);
    }
  }

  void launch([[maybe_unused]] int local, [[maybe_unused]] Stream stream,
              [[maybe_unused]] const UpdateLaunch& launch,
              [[maybe_unused]] std::uint32_t blocks) const override {
#ifdef __CUDACC__
    const Order order = launch.halo.deliveries.order;
    launch_fused(launch.halo.links, kernel(order), {blocks, tile_threads}, stream, launch,
                 targets(local, order), functions_[static_cast<std::size_t>(local)],
                 Running<Real>::start(op_));
#else
    misuse("update on a GPU must be called from a file that nvcc compiles");
#endif
  }

  void reduce([[maybe_unused]] int local, [[maybe_unused]] Stream stream,
              [[maybe_unused]] const void* partials, [[maybe_unused]] std::uint32_t count) const override {
#ifdef __CUDACC__
    if constexpr (!std::is_void_v<Real>) {
      launch_kernel(reduce_kernel<Real>, {1, tile_threads}, stream, static_cast<const Real*>(partials), count,
                    Running<Real>::start(op_), results_[local].data());
    }
#endif
  }

 private:
  using Targets = FieldTargets<sizeof...(T)>;

#ifdef __CUDACC__
  static auto* kernel(Order order) {
    constexpr Order other = N == 1 ? Order::row_major : Order::column_major;
    return order == Order::row_major ? &update_kernel<N, Order::row_major, Function, Real, T...>
                                     : &update_kernel<N, other, Function, Real, T...>;
  }
#endif

  [[nodiscard]] Targets targets(int local, Order order) const {
    return std::apply(
        [&](auto&... field) { return Targets{{Targets::target_of(field.view(local), order)...}}; }, fields_);
  }

  template <Order order>
  void loop(int local, const Box<3>& cells) const {
    // Floats that are added one after another would lose the later ones.
    using Sum = std::conditional_t<std::is_same_v<Real, float>, double, Real>;
    Running<Sum> running = Running<Sum>::start(op_);
    Function function = functions_[static_cast<std::size_t>(local)];
    const auto views = std::apply([&](auto&... field) { return std::tuple(field.view(local)...); }, fields_);
    const auto compute = [&](auto... i) {
      static_assert(!std::is_void_v<decltype(function(i...))>,
                    "the function of update must return the cell's value, which update then stores");
      const Values<T...> results = take_results<T...>(function(i...), running);
      store(views, Index<N>(i...), results, std::index_sequence_for<T...>());
    };
    Box<N> box;
    for (int step = 0; step < N; ++step) box.end[axis_by_speed(N, order, step)] = cells.end[step];
    for_each_on_cpu<order>(box, compute);
    if constexpr (!std::is_void_v<Real>) results_[local][0] = static_cast<Real>(running.value);
  }

  template <std::size_t... field>
  static void store(const std::tuple<View<T, N>...>& views, const Index<N>& cell, const Values<T...>& results,
                    std::index_sequence<field...> /*fields*/) {
    ((std::get<field>(views)[cell] = results.template get<field>()), ...);
  }

  Span<const Function> functions_;
  Op op_;
  const Span<Real>* results_;
  std::tuple<Field<T, N>&...> fields_;
};

template <class Real, class Function, int N, class... T>
void update_fields(Engine& halo, int ranks, const Streams& streams, Span<const Function> functions, Op op,
                   const Span<Real>* results, Field<T, N>&... fields) {
  expect_per_rank("a function", static_cast<int>(functions.size()), ranks);
  static_assert(N <= 3, "update takes fields of up to three axes: call for_each, and then exchange");
  bind_outputs(halo, std::array{&description_of(fields)...});
  run_update(halo, streams, TypedUpdate<N, Function, Real, T...>(functions, op, results, fields...));
}

template <class Real, class Function, class... Fields>
void update_and_reduce(Engine& halo, int ranks, const Streams& streams, Span<const Function> functions,
                       const Reduction<Real>& reduction, Fields&... fields) {
  expect_per_rank("a result", reduction.results.size(), ranks);
  for (int local = 0; local < ranks; ++local) check_result(halo, local, array_of(reduction.results[local]));
  update_fields(halo, ranks, streams, functions, checked_op(reduction.op), reduction.results.begin(),
                fields...);
}

// `arguments` are those of Halo::update after the streams, of which the first are the fields.
template <class Arguments, std::size_t... field>
void update_with(Engine& halo, int ranks, const Streams& streams, const Arguments& arguments,
                 std::index_sequence<field...> /*fields*/) {
  constexpr std::size_t fields = sizeof...(field);
  constexpr std::size_t rest = std::tuple_size_v<Arguments> - fields;
  static_assert(fields > 0 && (rest == 1 || rest == 2) &&
                    (is_any_field<std::remove_reference_t<std::tuple_element_t<field, Arguments>>> && ...),
                "update takes fields that are not const, then a function, and then perhaps a Reduction");
  const auto functions = list_of_functions(std::get<fields>(arguments));
  if constexpr (rest == 2) {
    update_and_reduce(halo, ranks, streams, functions, std::get<fields + 1>(arguments),
                      std::get<field>(arguments)...);
  } else {
    update_fields<void>(halo, ranks, streams, functions, Op::sum, nullptr, std::get<field>(arguments)...);
  }
}

}  // namespace HALOCLINE_COMPILER
}  // namespace halocline::detail
