#include "kernels.hpp"

#include <halocline/grid/halo_kernel.hpp>

namespace testing {
namespace {

template <int N, class First>
struct Mix {
  hc::View<const First, N> u;
  Reach<N> reach;

  HALOCLINE_HOST_DEVICE std::uint64_t at(const hc::Index<N>& cell) const {
    std::uint32_t mixed = 1;
    const hc::View<const First, N> beside = u.around(cell);
    for (const hc::Index<N>& offset : reach.offsets)
      mixed = (31 * mixed + static_cast<std::uint32_t>(beside[offset])) % static_cast<std::uint32_t>(modulus);
    return mixed;
  }
};

template <class T>
HALOCLINE_HOST_DEVICE T in_field(std::uint64_t mixed, std::size_t number) {
  return static_cast<T>(mixed + number);
}

template <int N, class Real, class Total, class Numbers, class First, class... Rest>
struct Compute;

template <int N, class Real, class Total, std::size_t... number, class First, class... Rest>
struct Compute<N, Real, Total, std::index_sequence<number...>, First, Rest...> {
  Mix<N, First> mix;
  Total scale;

  template <class... I>
  HALOCLINE_HOST_DEVICE auto operator()(I... i) const {
    const std::uint64_t mixed = mix.at({i...});
    if constexpr (!std::is_void_v<Real>) {
      return hc::values(in_field<First>(mixed, 0), in_field<Rest>(mixed, number + 1)...,
                        static_cast<Total>(mixed) * scale);
    } else if constexpr (sizeof...(Rest) > 0) {
      return hc::values(in_field<First>(mixed, 0), in_field<Rest>(mixed, number + 1)...);
    } else {
      return in_field<First>(mixed, 0);
    }
  }
};

template <int N, class First, class T>
struct Store {
  Mix<N, First> mix;
  hc::View<T, N> to;
  std::size_t number;

  template <class... I>
  HALOCLINE_HOST_DEVICE void operator()(I... i) const {
    to(i...) = in_field<T>(mix.at({i...}), number);
  }
};

template <int N>
struct Visit {
  hc::View<std::int32_t, N> visits;

  template <class... I>
  HALOCLINE_HOST_DEVICE void operator()(I... i) const {
    ++visits(i...);
  }
};

struct BlendOldValue {
  hc::View<const std::uint32_t, 2> u;

  HALOCLINE_HOST_DEVICE std::uint32_t operator()(std::int64_t y, std::int64_t x, std::uint32_t old) const {
    return 3 * old + 5 * u(y - 1, x) + 7 * u(y + 1, x) + 11 * u(y, x - 1) + 13 * u(y, x + 1);
  }
};

struct BlendView {
  BlendOldValue blend;

  HALOCLINE_HOST_DEVICE std::uint32_t operator()(std::int64_t y, std::int64_t x) const {
    return blend(y, x, blend.u(y, x));
  }
};

struct AdvanceStamp {
  hc::View<const std::uint64_t, 3> u;
  hc::Index<3> origin;
  hc::Index<3> cells;
  int* wrong;

  HALOCLINE_HOST_DEVICE std::uint64_t expected(std::uint64_t step, hc::Index<3> cell) const {
    for (int axis = 0; axis < 3; ++axis) {
      cell[axis] += origin[axis];
      cell[axis] += cell[axis] < 0 ? cells[axis] : cell[axis] >= cells[axis] ? -cells[axis] : 0;
    }
    return stamp(step, cell);
  }

  HALOCLINE_HOST_DEVICE std::uint64_t operator()(std::int64_t z, std::int64_t y, std::int64_t x) const {
    const std::uint64_t step = u(z, y, x) >> 32U;
    for (int side = 0; side < 6; ++side) {
      hc::Index<3> beside{z, y, x};
      beside[side / 2] += side % 2 == 0 ? -1 : 1;
      if (u[beside] != expected(step, beside)) *wrong = 1;
    }
#ifdef __CUDACC__
    // In about one step of sixteen, one of the rank's planes is late.
    const auto luck = static_cast<std::uint32_t>(expected(step, {z, 0, 0}));
    if (x + y == 0 && luck % (16 * u.box().end[0]) == 0) delay(luck % 30'000);
#endif
    return expected(step + 1, {z, y, x});
  }

#ifdef __CUDACC__
  HALOCLINE_HOST_DEVICE static void delay([[maybe_unused]] unsigned nanoseconds) {
#if defined(__CUDA_ARCH__) || defined(EMULATED)
    __nanosleep(nanoseconds);
#endif
  }
#endif
};

#ifdef __CUDACC__

template <int N, class Visitor>
__device__ void share_cells(const hc::Box<N>& box, Visitor visit) {
  const std::int64_t in_block = blockDim.x * blockDim.y * blockDim.z;
  const std::int64_t block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  for (std::int64_t number =
           block * in_block + threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
       number < box.size(); number += in_block * gridDim.x * gridDim.y * gridDim.z) {
    hc::Index<N> cell;
    std::int64_t rest = number;
    for (int axis = N - 1; axis >= 0; --axis) {
      cell[axis] = box.begin[axis] + rest % box.extent(axis);
      rest /= box.extent(axis);
    }
    visit(cell);
  }
}

template <int N, class First, class... Rest>
__global__ void own_step(hc::DeviceHalo<N, First, Rest...> halo, Mix<N, First> mix, hc::Box<N> cells,
                         Mistake mistake, hc::View<First, N> seen, hc::View<First, N> next,
                         hc::View<Rest, N>... rest) {
  share_cells(cells, [&](const hc::Index<N>& cell) {
    const std::uint64_t mixed = mix.at(cell);
    [[maybe_unused]] std::size_t number = 0;
    next[cell] = in_field<First>(mixed, 0);
    ((rest[cell] = in_field<Rest>(mixed, ++number)), ...);
    const bool is_first = cell[0] == 0 && cell[N - 1] == 0 && cell[N / 2] == 0;
    // The other cell has as many ghosts, so the number of deliveries stays right.
    hc::Index<N> delivered = cell;
    const bool is_second = cell[0] == 0 && cell[N - 1] == 1 && cell[N / 2] == 1;
    if (is_second && mistake == Mistake::delivers_another_cell) ++delivered[N / 2];
    if (!is_first || mistake != Mistake::omits_a_cell) halo.deliver(delivered, next[cell], rest[cell]...);
    if (is_first && mistake == Mistake::delivers_a_cell_twice) halo.deliver(cell, next[cell], rest[cell]...);
  });
  if (mistake == Mistake::omits_both) return;
  if (mistake != Mistake::omits_a_signal || blockIdx.x != 1) halo.signal();
  if (mistake != Mistake::omits_the_wait) halo.wait();
  if (seen.data() != nullptr)
    share_cells(next.box(), [&](const hc::Index<N>& cell) { seen[cell] = next[cell]; });
}

__global__ void copy_first_cell(hc::DeviceHalo<2, std::uint32_t> /*halo*/,
                                hc::View<const std::uint32_t, 2> from, hc::View<std::uint32_t, 2> to) {
  to(0, 0) = from(0, 0);
}

#endif

template <class... I>
struct Stir {
  hc::ComponentViews<const std::int64_t, sizeof...(I)> read;

  HALOCLINE_HOST_DEVICE auto operator()(I... at, hc::Component component, std::int64_t a,
                                        std::int64_t b) const {
    const std::int64_t term = stirred<sizeof...(I)>(read, {at...}, component.index);
    return hc::values(2 * a + term, 3 * b + term, term);
  }
};

}  // namespace

template <int N>
void stir(hc::Halo& halo, const hc::Streams& streams, const hc::Grid<N>& grid,
          const hc::Field<std::int64_t, N>& read, hc::Field<std::int64_t, N>& a,
          hc::Field<std::int64_t, N>& b, const hc::Reduction<std::int64_t>& reduction) {
  using I = std::int64_t;
  std::vector<std::conditional_t<N == 2, Stir<I, I>, Stir<I, I, I>>> functions;
  for (int block = 0; block < grid.blocks(); ++block) functions.push_back({read.components(block)});
  halo.update(streams, a, b, functions, reduction);
}

template void stir(hc::Halo&, const hc::Streams&, const hc::Grid<2>&, const hc::Field<std::int64_t, 2>&,
                   hc::Field<std::int64_t, 2>&, hc::Field<std::int64_t, 2>&,
                   const hc::Reduction<std::int64_t>&);
template void stir(hc::Halo&, const hc::Streams&, const hc::Grid<3>&, const hc::Field<std::int64_t, 3>&,
                   hc::Field<std::int64_t, 3>&, hc::Field<std::int64_t, 3>&,
                   const hc::Reduction<std::int64_t>&);

void blend_from_view(hc::Halo& halo, hc::Stream stream, hc::Field<std::uint32_t, 2>& to,
                     hc::View<const std::uint32_t, 2> from) {
  halo.update(stream, to, BlendView{{from}});
}

void blend_from_old_value(hc::Halo& halo, hc::Stream stream, hc::Field<std::uint32_t, 2>& to,
                          hc::View<const std::uint32_t, 2> from) {
  halo.update(stream, to, BlendOldValue{from});
}

void launch_on_other_field([[maybe_unused]] const hc::Halo& halo,
                           [[maybe_unused]] hc::Field<std::uint32_t, 2>& named,
                           [[maybe_unused]] hc::Field<std::uint32_t, 2>& written) {
#ifdef __CUDACC__
  hc::HaloKernel(halo, copy_first_cell, {}).launch({}, named, named.view(), written.view());
#endif
}

template <int N, class Real, class First, class... Rest>
void Steps<N, Real, First, Rest...>::update(hc::Halo& halo, const hc::Streams& streams, const Reach<N>& reach,
                                            const Arrays& arrays,
                                            [[maybe_unused]] const hc::Reduction<Total>& reduction,
                                            Total scale) {
  std::vector<Compute<N, Real, Total, std::index_sequence_for<Rest...>, First, Rest...>> functions;
  for (int local = 0; local < streams.size(); ++local)
    functions.push_back({{arrays.u.view(local), reach}, scale});
  std::apply(
      [&](auto&... rest) {
        if constexpr (!std::is_void_v<Real>) {
          halo.update(streams, arrays.next, rest..., functions, reduction);
        } else if (functions.size() == 1) {
          halo.update(streams, arrays.next, rest..., functions.front());
        } else {
          halo.update(streams, arrays.next, rest..., functions);
        }
      },
      arrays.rest);
}

template <int N, class Real, class First, class... Rest>
void Steps<N, Real, First, Rest...>::for_each_and_exchange(hc::Halo& halo, const hc::Grid<N>& grid,
                                                           const hc::Streams& streams, const Reach<N>& reach,
                                                           const Arrays& arrays) {
  std::size_t number = 0;
  const auto compute = [&]<class T>(hc::Field<T, N>& field) {
    for (int local = 0; local < streams.size(); ++local) {
      hc::for_each(grid.comm().device(local), streams[local], grid.local_box(local),
                   Store<N, First, T>{{arrays.u.view(local), reach}, field.view(local), number});
    }
    ++number;
  };
  compute(arrays.next);
  std::apply(
      [&](auto&... rest) {
        (compute(rest), ...);
        halo.exchange(streams, arrays.next, rest...);
      },
      arrays.rest);
}

template <int N, class Real, class First, class... Rest>
typename Steps<N, Real, First, Rest...>::OwnKernel Steps<N, Real, First, Rest...>::own_kernel(
    [[maybe_unused]] const hc::Halo& halo, [[maybe_unused]] const hc::Grid<N>& grid,
    [[maybe_unused]] const Reach<N>& reach, [[maybe_unused]] const OwnLaunch& launch) {
#ifdef __CUDACC__
  const hc::HaloKernel kernel(halo, own_step<N, First, Rest...>,
                              {.blocks = {launch.blocks[0], launch.blocks[1], launch.blocks[2]},
                               .threads = {launch.threads[0], launch.threads[1], launch.threads[2]},
                               .shared_bytes = launch.shared_bytes,
                               .reads_ghosts = launch.reads_ghosts});
  return [=](hc::Stream stream, const Arrays& arrays, hc::Field<First, N>& seen) {
    std::apply(
        [&](auto&... rest) {
          kernel.launch(stream, arrays.next, rest..., {arrays.u.view(), reach}, grid.local_box(),
                        launch.mistake, launch.reads_ghosts ? seen.view() : hc::View<First, N>(),
                        arrays.next.view(), rest.view()...);
        },
        arrays.rest);
  };
#else
  return {};
#endif
}

template <int N>
void count_visits(hc::Device device, hc::Stream stream, const std::vector<hc::Box<N>>& boxes, bool as_list,
                  hc::Order order, hc::View<std::int32_t, N> visits) {
  if (as_list) return hc::for_each(device, stream, boxes, order, Visit<N>{visits});
  hc::for_each(device, stream, boxes.front(), order, Visit<N>{visits});
}

void advance_stamps(hc::Halo& halo, const hc::Grid<3>& grid, hc::Stream stream,
                    const hc::Field<std::uint64_t, 3>& u, hc::Field<std::uint64_t, 3>& next,
                    hc::Span<int> wrong) {
  halo.update(stream, next, AdvanceStamp{u.view(), grid.owned().begin, grid.options().cells, wrong.data()});
}

template struct Steps<1, std::int64_t, float>;
template struct Steps<2, float, float, double>;
template struct Steps<2, void, std::uint16_t>;
template struct Steps<3, void, float>;
template struct Steps<3, double, double, Triple>;
template void count_visits(hc::Device, hc::Stream, const std::vector<hc::Box<1>>&, bool, hc::Order,
                           hc::View<std::int32_t, 1>);
template void count_visits(hc::Device, hc::Stream, const std::vector<hc::Box<2>>&, bool, hc::Order,
                           hc::View<std::int32_t, 2>);
template void count_visits(hc::Device, hc::Stream, const std::vector<hc::Box<3>>&, bool, hc::Order,
                           hc::View<std::int32_t, 3>);
template void count_visits(hc::Device, hc::Stream, const std::vector<hc::Box<5>>&, bool, hc::Order,
                           hc::View<std::int32_t, 5>);

}  // namespace testing
