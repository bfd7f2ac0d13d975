// Runs time steps on one grid, and checks all memory of its fields against the same steps on a global array.
#pragma once

#include <numeric>

#include "kernels.hpp"
#include "library/halo_case.hpp"

namespace testing {

// The whole grid on every rank. Beyond a wall, cells hold `wall`.
template <int N>
class GlobalSteps {
 public:
  static constexpr std::uint64_t wall = 4242;

  explicit GlobalSteps(const hc::GridOptions<N>& options) : options_(options) {
    for (int axis = 0; axis < N; ++axis) {
      reach.offsets[2 * axis][axis] = -options.halo.lower[axis];
      reach.offsets[2 * axis + 1][axis] = options.halo.upper[axis];
      if (!options.corners) continue;
      reach.offsets[2 * N][axis] = axis % 2 == 0 ? -options.halo.lower[axis] : options.halo.upper[axis];
      reach.offsets[2 * N + 1][axis] = options.halo.upper[axis];
    }
    for (std::int64_t i = 0; i < hc::Box<N>{{}, options.cells}.size(); ++i)
      cells.push_back(mix(i, 1, 2) % modulus);
  }

  [[nodiscard]] std::uint64_t at(const hc::Index<N>& cell) const {
    std::int64_t number = 0;
    for (int axis = 0; axis < N; ++axis) {
      const std::int64_t side = options_.cells[axis];
      const bool beyond = cell[axis] < 0 || cell[axis] >= side;
      if (beyond && !options_.periodic[static_cast<std::size_t>(axis)]) return wall;
      number = number * side + (beyond ? (cell[axis] % side + side) % side : cell[axis]);
    }
    return cells[static_cast<std::size_t>(number)];
  }

  void advance() {
    std::vector<std::uint64_t> next;
    each_cell<N>({{}, options_.cells}, [&](const hc::Index<N>& cell) {
      std::uint64_t mixed = 1;
      for (const hc::Index<N>& offset : reach.offsets) mixed = (31 * mixed + at(cell + offset)) % modulus;
      next.push_back(mixed);
    });
    cells = std::move(next);
  }

  Reach<N> reach{};
  std::vector<std::uint64_t> cells;

 private:
  hc::GridOptions<N> options_;
};

enum class Way { update, for_each, own_kernel };

template <int N, class Real, class First, class... Rest>
class StepCase {
 public:
  using Kernels = Steps<N, Real, First, Rest...>;
  using Total = typename Kernels::Total;

  StepCase(const hc::Grid<N>& of, const hc::PlanOptions& options, Storage storage = Storage::library)
      : grid(of),
        streams(of.comm()),
        global_(of.options()),
        pair_{CheckedField<First, N>(of, storage, 0), CheckedField<First, N>(of, storage, 0)},
        seen_(of, storage, 0),
        rest_(CheckedField<Rest, N>(of, storage, 1)...),
        halo(std::apply([&](auto&... rest) { return hc::Halo(of, pair_[0].field, rest.field..., options); },
                        rest_)) {
    const auto walls = [](int, const hc::Index<N>&) { return GlobalSteps<N>::wall; };
    pair_[0].fill(streams, contents(0));
    pair_[1].fill(streams, walls);
    seen_.fill(streams, walls);
    std::apply([&](auto&... rest) { (rest.fill(streams, walls), ...); }, rest_);
    for (int local = 0; local < of.comm().local_size(); ++local)
      totals_.emplace_back(of.comm().device(local), 1);
  }

  // Collective.
  void prepare(const OwnLaunch& launch) {
    own_kernel_ = Kernels::own_kernel(halo, grid, global_.reach, launch);
  }

  // Queues a step, and leaves the reference to count().
  void queue(Way way, hc::Op op = hc::Op::sum, Total scale = 1) {
    const typename Kernels::Arrays arrays{
        pair_[current_].field, pair_[1 - current_].field,
        std::apply([](auto&... rest) { return std::tie(rest.field...); }, rest_)};
    if (way == Way::update) Kernels::update(halo, streams, global_.reach, arrays, {op, totals_}, scale);
    if (way == Way::for_each) Kernels::for_each_and_exchange(halo, grid, streams, global_.reach, arrays);
    if (way == Way::own_kernel) own_kernel_(streams[0], arrays, seen_.field);
    current_ = 1 - current_;
  }

  void count(int steps) {
    for (int step = 0; step < steps; ++step) global_.advance();
  }

  void expect_fields() const {
    pair_[current_].expect(streams, contents(0));
    std::uint64_t number = 0;
    std::apply([&](const auto&... rest) { (rest.expect(streams, contents(++number)), ...); }, rest_);
  }

  void expect_seen_by_kernel() const { seen_.expect(streams, contents(0)); }

  [[nodiscard]] Total total(int local) const {
    return totals_[static_cast<std::size_t>(local)].to_host(streams[local]).front();
  }

  // Of the last step, which was an update with a scale of -1. A sum of floats is the only one that rounds.
  void expect_totals(hc::Op op) const {
    for (int local = 0; !std::is_void_v<Real> && local < grid.comm().local_size(); ++local) {
      std::vector<double> terms;
      each_cell<N>(grid.owned(local), [&](const hc::Index<N>& cell) {
        terms.push_back(-static_cast<double>(global_.at(cell)));
      });
      const double expected = op == hc::Op::sum   ? std::accumulate(terms.begin(), terms.end(), 0.0)
                              : op == hc::Op::min ? *std::min_element(terms.begin(), terms.end())
                                                  : *std::max_element(terms.begin(), terms.end());
      const double slack = std::is_same_v<Real, float> && op == hc::Op::sum ? -1e-6 * expected : 0;
      REQUIRE(std::abs(static_cast<double>(total(local)) - expected) <= slack);
    }
  }

  hc::Grid<N> grid;
  OwnStreams streams;

 private:
  [[nodiscard]] auto contents(std::uint64_t number) const {
    return [this, number](int local, const hc::Index<N>& cell) {
      const std::int64_t source = mirrored(grid, grid.owned(local), cell);
      return source < 0 ? GlobalSteps<N>::wall : global_.cells[static_cast<std::size_t>(source)] + number;
    };
  }

  GlobalSteps<N> global_;
  std::array<CheckedField<First, N>, 2> pair_;
  CheckedField<First, N> seen_;
  std::tuple<CheckedField<Rest, N>...> rest_;
  std::vector<hc::Buffer<Total>> totals_;
  typename Kernels::OwnKernel own_kernel_;
  std::size_t current_ = 0;

 public:
  hc::Halo halo;
};

using Line = StepCase<1, std::int64_t, float>;
using TwoPlanes = StepCase<2, float, float, double>;
using PlaneOfShorts = StepCase<2, void, std::uint16_t>;
using Volume = StepCase<3, void, float>;
using TwoVolumes = StepCase<3, double, double, Triple>;

// Whether a HaloKernel can be made on `comm`. The same on all ranks.
inline bool takes_own_kernels(const hc::Communicator& comm) {
  int fit = comm.local_size() == 1 && comm.device(0).is_gpu() ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &fit, 1, MPI_INT, MPI_MIN, comm.mpi());
  return fit != 0;
}

// Three rounds of three steps, with no wait inside a round. All ranks update in the first. Later each chooses
// its own way, so that every kernel meets every other at the far end of a link.
template <class Case, int N>
void check_steps(const hc::Grid<N>& grid, const hc::PlanOptions& options, unsigned seed) {
  INFO(to_string(options.transport) << ", seed " << seed << " on "
                                    << hc::detail::describe(hc::detail::widen(grid.options())));
  Case steps(grid, options, static_cast<Storage>(seed % 4));
  std::mt19937 random(seed * 64 + static_cast<unsigned>(grid.comm().process()));
  const auto some = [&](int most) { return static_cast<unsigned>(pick(random, 1, most)); };
  const bool has_kernel = takes_own_kernels(grid.comm());
  if (has_kernel) steps.prepare({{some(5), some(2), some(2)}, {some(40), some(2), some(2)}});
  for (int round = 0; round < 3; ++round) {
    const auto op = static_cast<hc::Op>(round);
    if (some(3) == 1) usleep(2000);
    for (int step = 0; step < 2; ++step)
      steps.queue(round == 0 ? Way::update : static_cast<Way>(pick(random, 0, has_kernel ? 2 : 1)));
    steps.queue(Way::update, op, -1);
    steps.count(3);
    steps.expect_fields();
    steps.expect_totals(op);
  }
  REQUIRE(steps.halo.counters().exchanges == 9);
}

// A periodic grid of slabs, each with `block` cells.
inline hc::Grid<3> slabs(const hc::Communicator& comm, hc::Index<3> block, hc::Widths<3> halo = 1) {
  block[0] *= comm.size();
  return {comm, {.cells = block, .halo = halo, .periodic = {true, true, true}, .ranks = {comm.size(), 1, 1}}};
}

inline bool is_kernel_driven(const hc::PlanInfo& info) {
  return hc::detail::find_transport(info.transport).packs &&
         hc::detail::find_transport(info.between_nodes).packs;
}

}  // namespace testing
