// The halo of a grid with many boxes on each rank, or with one that has as many ghosts.
#include <halocline/grid/halo.hpp>

#include <cmath>

#include "workloads/plan_exchange.hpp"
#include "workloads/subdomain.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

Grid<3> grid_of_boxes(const Rig& rig, std::int64_t side) {
  Index<3> counts(8, 4, 4);
  if (rig.variant().twist == Twist::one_box) {
    // A cube of n cells a side has 6 (n + 1)^2 + 2 ghosts.
    const auto boxes = static_cast<double>(Box<3>{{}, counts}.size());
    side = std::llround(std::sqrt(boxes) * static_cast<double>(side + 1)) - 1;
    counts = {1, 1, 1};
  }
  GridOptions<3> options = weakly_scaled<3>(rig.job().size, side, 1, true);
  for (int axis = 0; axis < 3; ++axis) options.cells[axis] *= counts[axis];
  const Index<3> origin = Grid<3>(rig.comm(), options).owned().begin;
  std::vector<Box<3>> boxes;
  for_each(Device::cpu(), Stream(), Box<3>{{}, counts}, [&](std::int64_t i, std::int64_t j, std::int64_t k) {
    const Index<3> begin = origin + Index<3>(i * side, j * side, k * side);
    boxes.push_back({begin, begin + Index<3>(side, side, side)});
  });
  return Grid<3>::from_boxes(rig.comm(), options, boxes);
}

class Boxes final : public Workload {
 public:
  Boxes(Rig rig, std::int64_t side) : rig_(std::move(rig)), grid_(grid_of_boxes(rig_, side)), field_(grid_) {
    for (int block = 0; block < grid_.blocks(); ++block)
      domains_.push_back(subdomain_of(grid_, Span(&field_, 1), block));
  }

  std::unique_ptr<Exchange> connect() override {
    return plan_exchange(
        Halo(grid_, field_, rig_.options()),
        [this](Halo& halo, Stream stream) { halo.exchange(stream, field_); },
        [this](Halo& halo, Stream stream) { halo.start(stream, field_); });
  }

  void fill(int round) override {
    for (const Subdomain& domain : domains_) fill_cells(rig_.job(), domain, {{}, domain.cells}, round);
  }
  void check(Checker& checker, int round) override {
    for (const Subdomain& domain : domains_) checker.expect_cells(domain, domain.filled(), round);
  }
  [[nodiscard]] std::int64_t bytes_sent() const override {
    return grid_.blocks() * (grid_.ghosted_box(0).size() - grid_.local_box(0).size()) *
           std::int64_t{sizeof(double)};
  }

 private:
  Rig rig_;
  Grid<3> grid_;
  Field<double, 3> field_;
  std::vector<Subdomain> domains_;
};

}  // namespace

std::unique_ptr<Workload> make_boxes(Rig rig, std::int64_t side) {
  return std::make_unique<Boxes>(std::move(rig), side);
}

}  // namespace halocline::bench
