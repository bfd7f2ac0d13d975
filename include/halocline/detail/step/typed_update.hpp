// The part of Halo::update that is compiled with the user's function.
#pragma once

#include <halocline/core/for_each.hpp>
#include <halocline/detail/step/step.hpp>
#include <halocline/detail/step/update_blocks.hpp>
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

// The function of each block.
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

// Computes one block on the CPU. Plain cells take a loop that the compiler can vectorise.
template <int N, Order order, class Function, class Real, class... T, std::size_t... field>
void update_plain_on_cpu(const BlockUpdate<T...>& block, Function function, Running<Real>& total,
                         std::index_sequence<field...> /*fields*/) {
  const std::tuple old(block.old[field].template view<const T, N>(order)...);
  const std::tuple written(block.written[field].template view<T, N>(order)...);
  Running<Real> running = total;
  const auto compute = [&](auto... i) {
    const Index<3> at = by_speed(Index<N>(i...), N, order, 0);
    const Values<T...> results = take_results<T...>(
        evaluate<N, order>(function, at[0], at[1], at[2], Component{0}, std::get<field>(old)(i...)...),
        running);
    ((std::get<field>(written)(i...) = results.template get<field>()), ...);
  };
  for_each_on_cpu<order>(std::get<0>(written).box(), compute);
  total = running;
}

template <int N, class Function, class Real, class... T>
void update_on_cpu(const BlockUpdate<T...>& block, const CellRange& range, Function function,
                   Running<Real>& running) {
  constexpr std::index_sequence_for<T...> each_field;
  if (range.is_plain && (N == 1 || block.order == Order::row_major))
    return update_plain_on_cpu<N, Order::row_major>(block, function, running, each_field);
  if (range.is_plain)
    return update_plain_on_cpu<N, Order::column_major>(block, function, running, each_field);
  const auto compute = [&](auto... at) {
    for (int component = 0; component < block.components; ++component)
      block.template compute<N>(function, running, at..., component, each_field);
  };
  for_each_on_cpu<Order::column_major>(range.cells, compute);
}

// `Real` is void without a reduction.
template <int N, class Function, class Real, class... T>
class TypedUpdate final : public UpdateWork {
 public:
  TypedUpdate(Span<const Function> functions, Op op, const Span<Real>* results, Field<T, N>&... fields)
      : functions_(functions), op_(op), results_(results), fields_(fields...) {}

  [[nodiscard]] FusedKernels fused_kernels([[maybe_unused]] Order order) const override {
#ifdef __CUDACC__
    const auto of = [&](UpdateVariant variant) {
      return reinterpret_cast<const void*>(kernel(variant, order));
    };
    if (are_deliverable<T...>)
      return {{of(UpdateVariant::plain), of(UpdateVariant::tight), of(UpdateVariant::putting)},
              reinterpret_cast<const void*>(&gate_kernel<FusedLinks>)};
#endif
    return {};
  }

  [[nodiscard]] Span<const std::byte> function(int block) const override {
    return bytes_of_object(functions_[static_cast<std::size_t>(block)]);
  }

  [[nodiscard]] const void* kind() const override {
    static char marker;
    return &marker;
  }

  void compute(const UpdateBlocks& blocks) const override {
    // Floats that the CPU adds one after another would lose the later ones.
    using Sum = std::conditional_t<std::is_same_v<Real, float>, double, Real>;
    const auto function_of = [&](int block) -> const Function& {
      return functions_[static_cast<std::size_t>(block)];
    };
    Running<Sum> running = Running<Sum>::start(op_);
    const std::uint32_t tiles = run_blocks<Real>(blocks, false, function_of, running);
    if (blocks.aside != nullptr) {
      Running<void> none;
      run_blocks<void>(
          blocks, true, [](int) { return OldValues<std::make_integer_sequence<int, N>, T...>(); }, none);
    }
    if constexpr (!std::is_void_v<Real>) {
      if (!blocks.device.is_gpu()) results_[blocks.local][0] = static_cast<Real>(running.value);
    }
    if (blocks.device.is_gpu()) reduce(blocks.local, blocks.stream, blocks.partials, tiles);
  }

  void launch([[maybe_unused]] int local, [[maybe_unused]] Order order, [[maybe_unused]] Stream stream,
              [[maybe_unused]] const UpdateLaunch& launch,
              [[maybe_unused]] std::uint32_t blocks) const override {
#ifdef __CUDACC__
    using Targets = FieldTargets<sizeof...(T)>;
    const Targets targets = std::apply(
        [&](auto&... field) { return Targets{
                                  { Targets::target_of(field.view(local), order)... }}; },
        fields_);
    launch_fused(launch.halo.links, kernel(launch.variant, order), {blocks, tile_threads}, stream, launch,
                 targets, functions_[static_cast<std::size_t>(local)], Running<Real>::start(op_));
#else
    refuse_host_compiler();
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
#ifdef __CUDACC__
  template <UpdateVariant variant>
  static auto* kernel(Order order) {
    constexpr Order other = N == 1 ? Order::row_major : Order::column_major;
    return order == Order::row_major ? &update_kernel<N, Order::row_major, variant, Function, Real, T...>
                                     : &update_kernel<N, other, variant, Function, Real, T...>;
  }

  static auto* kernel([[maybe_unused]] UpdateVariant variant, Order order) {
    if constexpr (are_deliverable<T...> && has_many_fields<T...>) {
      if (variant == UpdateVariant::tight) return kernel<UpdateVariant::tight>(order);
    }
    if constexpr (are_deliverable<T...> && HALOCLINE_HAS_NCCL_DEVICE != 0) {
      if (variant == UpdateVariant::putting) return kernel<UpdateVariant::putting>(order);
    }
    return kernel<UpdateVariant::plain>(order);
  }
#endif

  [[noreturn]] static void refuse_host_compiler() {
    misuse("update on a GPU must be called from a file that nvcc compiles");
  }

  // `used` are the bytes aside of the blocks before. With `back`, the results go from there to the fields.
  [[nodiscard]] BlockUpdate<T...> block_of(const UpdateBlocks& blocks, int number, bool back,
                                           std::int64_t& used) const {
    const auto described =
        std::apply([](auto&... field) { return std::array{&description_of(field)...}; }, fields_);
    BlockUpdate<T...> block{};
    for (std::size_t i = 0; i < sizeof...(T); ++i) {
      block.old[i] = block.written[i] = CellArray::of(*described[i], number, blocks.grid);
      if (blocks.aside != nullptr)
        (back ? block.old : block.written)[i] =
            block.old[i].aside(blocks.aside, used, described[i]->type->size);
    }
    block.order = blocks.grid.options().order;
    return block;
  }

  // Returns the number of tiles on a GPU. `running` is for the CPU.
  template <class Result, class FunctionOf, class Sum>
  std::uint32_t run_blocks(const UpdateBlocks& blocks, bool back, FunctionOf function_of,
                           Running<Sum>& running) const {
    using Each = std::remove_cvref_t<decltype(function_of(0))>;
    std::uint32_t done = 0;
    std::int64_t used = 0;
    for (int number = blocks.first; number < blocks.end; ++number) {
      BlockUpdate<T...> block = block_of(blocks, number, back, used);
      const CellRange range({block.old, sizeof...(T)});
      block.components = range.components;
      if (range.cells.empty()) continue;
      if (!blocks.device.is_gpu()) {
        if constexpr (is_device_lambda<Each>) {
          refuse_device_lambda();
        } else {
          update_on_cpu<N>(block, range, function_of(number), running);
        }
        continue;
      }
#ifdef __CUDACC__
      const Tiles<1> tiles = range.tiles();
      launch_kernel(
          update_block_kernel<N, Each, Result, T...>, {tiles.size(), tile_threads}, blocks.stream, tiles,
          block, function_of(number), Running<Result>::start(op_),
          static_cast<void*>(blocks.partials +
                             done * sizeof(std::conditional_t<std::is_void_v<Result>, char, Result>)));
      done += tiles.size();
#else
      refuse_host_compiler();
#endif
    }
    return done;
  }

  Span<const Function> functions_;
  Op op_;
  const Span<Real>* results_;
  std::tuple<Field<T, N>&...> fields_;
};

template <class Real, class Function, int N, class... T>
void update_fields(HaloEngine& halo, const Streams& streams, Span<const Function> functions, Op op,
                   const Span<Real>* results, Field<T, N>&... fields) {
  static_assert(N <= 3, "update takes fields of up to three axes: call for_each, and then exchange");
  for (std::size_t local = 0; local < functions.size(); ++local) Recording::note(functions[local]);
  run_update(halo, streams, std::array{&description_of(fields)...}, functions.size(),
             TypedUpdate<N, Function, Real, T...>(functions, op, results, fields...));
}

template <class Real, class Function, class... Fields>
void update_and_reduce(HaloEngine& halo, int ranks, const Streams& streams, Span<const Function> functions,
                       const Reduction<Real>& reduction, Fields&... fields) {
  expect_per_rank("a result", reduction.results.size(), ranks);
  for (int local = 0; local < ranks; ++local) check_result(halo, local, array_of(reduction.results[local]));
  update_fields(halo, streams, functions, checked_op(reduction.op), reduction.results.begin(), fields...);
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
    update_fields<void>(halo, streams, functions, Op::sum, nullptr, std::get<field>(arguments)...);
  }
}

}  // namespace HALOCLINE_COMPILER
}  // namespace halocline::detail
