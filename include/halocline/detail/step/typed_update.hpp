// The part of Halo::update that is compiled with the user's function.
#pragma once

#include <halocline/core/for_each.hpp>
#include <halocline/detail/step/cell_results.hpp>
#include <halocline/detail/step/step.hpp>
#include <halocline/detail/step/update_aside.hpp>
#include <halocline/grid/field.hpp>
#include <halocline/grid/reduction.hpp>

#include <tuple>

#ifdef __CUDACC__
#include <halocline/detail/step/update_kernel.cuh>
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

// The host cannot ask a __device__ lambda for its parameters.
template <class Function, int N>
inline constexpr bool may_take_old_values = [] {
  if constexpr (is_device_lambda<Function>) {
    return true;
  } else {
    return !takes_indices_alone<Function, N>;
  }
}();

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

  [[nodiscard]] Span<const std::byte> function(int local) const override {
    return bytes_of_object(functions_[static_cast<std::size_t>(local)]);
  }

  [[nodiscard]] const void* kind() const override {
    static char marker;
    return &marker;
  }

  [[nodiscard]] std::size_t bytes_aside(std::int64_t cells) const override {
    return static_cast<std::size_t>((bytes_aside_of<T>(cells) + ...));
  }

  void copy_aside(const UpdateTarget& target, Device device, Stream stream) const override {
    if (may_take_old_values<Function, N>)
      copy_fields(own_views(target.local), written_views(target), target, device, stream, each_field);
  }

  void copy_back(const UpdateTarget& target, Device device, Stream stream) const override {
    copy_fields(written_views(target), own_views(target.local), target, device, stream, each_field);
  }

  void run_on_cpu([[maybe_unused]] const UpdateTarget& target) const override {
    if constexpr (is_device_lambda<Function>) {
      refuse_device_lambda();
    } else if (N == 1 || target.order == Order::row_major) {
      loop<Order::row_major>(target);
    } else {
      loop<Order::column_major>(target);
    }
  }

  void launch([[maybe_unused]] const UpdateTarget& target, [[maybe_unused]] Stream stream,
              [[maybe_unused]] const UpdateLaunch& launch,
              [[maybe_unused]] std::uint32_t blocks) const override {
#ifdef __CUDACC__
    const Function& function = functions_[static_cast<std::size_t>(target.local)];
    launch_fused(launch.halo.links, kernel(target.order), {blocks, tile_threads}, stream, launch,
                 targets(target), function, Running<Real>::start(op_));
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

  using Views = std::tuple<View<T, N>...>;
  static constexpr std::index_sequence_for<T...> each_field{};

  [[nodiscard]] Views own_views(int local) const {
    return std::apply([&](auto&... field) { return Views(field.view(local)...); }, fields_);
  }

  [[nodiscard]] Views written_views(const UpdateTarget& target) const {
    std::byte* next = target.aside;
    return next == nullptr ? own_views(target.local) : Views{take_view_aside<T, N>(target, next)...};
  }

  [[nodiscard]] Targets targets(const UpdateTarget& target) const {
    return std::apply([&](auto&... view) { return Targets{{Targets::target_of(view, target.order)...}}; },
                      static_cast<const Views&>(written_views(target)));
  }

  template <std::size_t... field>
  static void copy_fields(const Views& from, const Views& to, const UpdateTarget& target, Device device,
                          Stream stream, std::index_sequence<field...> /*fields*/) {
    (copy_cells(target, device, stream, std::get<field>(from), std::get<field>(to)), ...);
  }

  template <Order order>
  void loop(const UpdateTarget& target) const {
    const int local = target.local;
    // Floats that are added one after another would lose the later ones.
    using Sum = std::conditional_t<std::is_same_v<Real, float>, double, Real>;
    Running<Sum> running = Running<Sum>::start(op_);
    Function function = functions_[static_cast<std::size_t>(local)];
    const Views views = written_views(target);
    const auto evaluate = [&](auto... i) {
      if constexpr (takes_indices_alone<Function, N>) {
        return function(i...);
      } else {
        return std::apply([&](const auto&... view) { return function(i..., view(i...)...); }, views);
      }
    };
    const auto compute = [&](auto... i) {
      static_assert(!std::is_void_v<decltype(evaluate(i...))>,
                    "the function of update must return the cell's value, which update then stores");
      const Values<T...> results = take_results<T...>(evaluate(i...), running);
      store(views, Index<N>(i...), results, each_field);
    };
    for_each_on_cpu<order>(box_of<N>(target), compute);
    if constexpr (!std::is_void_v<Real>) results_[local][0] = static_cast<Real>(running.value);
  }

  template <std::size_t... field>
  static void store(const Views& views, const Index<N>& cell, const Values<T...>& results,
                    std::index_sequence<field...> /*fields*/) {
    ((std::get<field>(views)[cell] = results.template get<field>()), ...);
  }

  Span<const Function> functions_;
  Op op_;
  const Span<Real>* results_;
  std::tuple<Field<T, N>&...> fields_;
};

template <class Real, class Function, int N, class... T>
void update_fields(HaloEngine& halo, int ranks, const Streams& streams, Span<const Function> functions, Op op,
                   const Span<Real>* results, Field<T, N>&... fields) {
  expect_per_rank("a function", static_cast<int>(functions.size()), ranks);
  static_assert(N <= 3, "update takes fields of up to three axes: call for_each, and then exchange");
  for (std::size_t local = 0; local < functions.size(); ++local) Recording::note(functions[local]);
  run_update(halo, streams, std::array{&description_of(fields)...},
             TypedUpdate<N, Function, Real, T...>(functions, op, results, fields...));
}

template <class Real, class Function, class... Fields>
void update_and_reduce(HaloEngine& halo, int ranks, const Streams& streams, Span<const Function> functions,
                       const Reduction<Real>& reduction, Fields&... fields) {
  expect_per_rank("a result", reduction.results.size(), ranks);
  for (int local = 0; local < ranks; ++local) check_result(halo, local, array_of(reduction.results[local]));
  update_fields(halo, ranks, streams, functions, checked_op(reduction.op), reduction.results.begin(),
                fields...);
}

// `arguments` are those of Halo::update after the streams, of which the first are the fields.
template <class Arguments, std::size_t... field>
void update_with(HaloEngine& halo, int ranks, const Streams& streams, const Arguments& arguments,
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
