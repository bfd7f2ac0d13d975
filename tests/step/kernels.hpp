// The calls that launch kernels. nvcc compiles them for a GPU, and the host compiler for the emulator.
#pragma once

#include <halocline/grid/halo.hpp>

#include <functional>
#include <vector>

namespace testing {

namespace hc = halocline;

// Cells hold whole numbers below this, which every type of the tests has exactly.
inline constexpr std::uint64_t modulus = 65'521;

// Twelve bytes, so that elements straddle packets.
struct Triple {
  std::uint32_t words[3];
  Triple() = default;
  HALOCLINE_HOST_DEVICE explicit Triple(std::uint64_t value)
      : words{static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(~value),
              static_cast<std::uint32_t>(3 * value)} {}
};

// A cell's next value mixes those at `offsets` from it.
template <int N>
struct Reach {
  hc::Index<N> offsets[2 * N + 3];
};

enum class Mistake {
  none,
  omits_a_cell,
  delivers_a_cell_twice,
  omits_a_signal,
  omits_the_wait,
  omits_both,
  delivers_another_cell
};

struct OwnLaunch {
  std::array<unsigned, 3> blocks{1, 1, 1};
  std::array<unsigned, 3> threads{1, 1, 1};
  std::size_t shared_bytes = 0;
  bool reads_ghosts = false;
  Mistake mistake = Mistake::none;
};

// One time step in three ways. Field number f of the outputs gets the mixed value plus f.
template <int N, class Real, class First, class... Rest>
struct Steps {
  // Where `Real` is void there is no reduction, and the results are left alone.
  using Total = std::conditional_t<std::is_void_v<Real>, double, Real>;

  struct Arrays {
    const hc::Field<First, N>& u;
    hc::Field<First, N>& next;
    std::tuple<hc::Field<Rest, N>&...> rest;
  };

  // The term of a cell is its mixed value times `scale`.
  static void update(hc::Halo& halo, const hc::Streams& streams, const Reach<N>& reach, const Arrays& arrays,
                     const hc::Reduction<Total>& reduction, Total scale);

  static void for_each_and_exchange(hc::Halo& halo, const hc::Grid<N>& grid, const hc::Streams& streams,
                                    const Reach<N>& reach, const Arrays& arrays);

  // Collective. With `reads_ghosts`, the kernel ends by copying all of `next` to the last argument.
  using OwnKernel = std::function<void(hc::Stream, const Arrays&, hc::Field<First, N>&)>;
  static OwnKernel own_kernel(const hc::Halo& halo, const hc::Grid<N>& grid, const Reach<N>& reach,
                              const OwnLaunch& launch);
};

// Adds 1 to each cell of the boxes. With one box and `as_list` false, it calls the for_each for a box.
template <int N>
void count_visits(hc::Device device, hc::Stream stream, const std::vector<hc::Box<N>>& boxes, bool as_list,
                  hc::Order order, hc::View<std::int32_t, N> visits);

// Each cell of `to` becomes 3 times a middle value, plus 5, 7, 11 and 13 times the cells of `from` above,
// below, to the left and to the right. The middle value is that of `from`, or else the cell's old one.
void blend_from_view(hc::Halo& halo, hc::Stream stream, hc::Field<std::uint32_t, 2>& to,
                     hc::View<const std::uint32_t, 2> from);
void blend_from_old_value(hc::Halo& halo, hc::Stream stream, hc::Field<std::uint32_t, 2>& to,
                          hc::View<const std::uint32_t, 2> from);

// A number from the component of `read` that is nearest, at the cell before `at` on axis 0, if there is one.
template <int N>
HALOCLINE_HOST_DEVICE std::int64_t stirred(hc::ComponentViews<const std::int64_t, N> read, hc::Index<N> at,
                                           int component) {
  const hc::View<const std::int64_t, N> view = read[component < read.count() ? component : 0];
  --at[0];
  return (view.box().contains(at) ? view[at] % 1000 : 0) + 7 * at[N - 1] + component;
}

// An update that doubles `a` and triples `b`, and adds stirred() to both and to the reduction.
template <int N>
void stir(hc::Halo& halo, const hc::Streams& streams, const hc::Grid<N>& grid,
          const hc::Field<std::int64_t, N>& read, hc::Field<std::int64_t, N>& a,
          hc::Field<std::int64_t, N>& b, const hc::Reduction<std::int64_t>& reduction);

// Launches a HaloKernel for the ghosts of `named`, which reads that and writes `written`.
void launch_on_other_field(const hc::Halo& halo, hc::Field<std::uint32_t, 2>& named,
                           hc::Field<std::uint32_t, 2>& written);

// The upper half of a cell counts the steps, and the lower half is made from that and the cell's place.
HALOCLINE_HOST_DEVICE inline std::uint64_t stamp(std::uint64_t step, const hc::Index<3>& global) {
  const std::uint64_t mixed =
      (static_cast<std::uint64_t>((global[0] * 4099 + global[1]) * 4099 + global[2]) + (step << 40U)) *
      0x9e3779b97f4a7c15;
  return step << 32U | mixed >> 32U;
}

// An update of stamps on a periodic grid, now and then delayed. A cell beside a wrong one sets `wrong[0]`.
void advance_stamps(hc::Halo& halo, const hc::Grid<3>& grid, hc::Stream stream,
                    const hc::Field<std::uint64_t, 3>& u, hc::Field<std::uint64_t, 3>& next,
                    hc::Span<int> wrong);

}  // namespace testing
