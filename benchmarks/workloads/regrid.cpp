// One level of an adaptive grid: a periodic cube in many boxes, whose halo is planned anew as after a regrid.
#include <halocline/grid/halo.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/subdomain.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

constexpr std::int64_t width = 2;

// Each rank has a column of the boxes, along the contiguous axis.
Grid<3> level_of(const Rig& rig, std::int64_t side) {
  const std::int64_t cells = rig.session().settings().regrid_cells;
  const std::int64_t count = detail::divide_up(cells, side);
  std::array<int, 2> ranks{};
  MPI_Dims_create(rig.job().size, 2, ranks.data());
  // No box is thinner than the halo, which the check of a sum relies on.
  const auto cut = [&](std::int64_t i) { return i * cells / count; };
  std::vector<Box<3>> boxes;
  for_each(Device::cpu(), Stream(), Box<3>{{}, {count, count, count}},
           [&](std::int64_t z, std::int64_t y, std::int64_t x) {
             if (z * ranks[0] / count * ranks[1] + y * ranks[1] / count == rig.job().rank)
               boxes.push_back({{cut(z), cut(y), cut(x)}, {cut(z + 1), cut(y + 1), cut(x + 1)}});
           });
  return Grid<3>::from_boxes(
      rig.comm(),
      {.cells = {cells, cells, cells}, .halo = width, .periodic = {true, true, true}, .corners = true},
      boxes);
}

// The ghosts beyond one face, or the cells behind it that no other ghost mirrors.
Box<3> face_of(const Index<3>& cells, int side, bool ghosts) {
  const int axis = side / 2;
  Box<3> box{{}, cells};
  if (!ghosts) box = {{width, width, width}, cells - Index<3>(width, width, width)};
  box.begin[axis] = side % 2 == 0 ? (ghosts ? -width : 0) : cells[axis] - (ghosts ? 0 : width);
  box.end[axis] = box.begin[axis] + width;
  return box;
}

class Regrid final : public Workload {
 public:
  Regrid(Rig rig, std::int64_t side)
      : rig_(std::move(rig)), twist_(rig_.variant().twist), grid_(level_of(rig_, side)), field_(grid_) {
    for (int block = 0; block < grid_.blocks(); ++block)
      domains_.push_back(subdomain_of(grid_, Span(&field_, 1), block));
  }

  std::unique_ptr<Exchange> connect() override {
    plan();
    return std::make_unique<Runs>(*this);
  }

  void fill(int round) override {
    for (int block = 0; block < grid_.blocks(); ++block) {
      const Subdomain& domain = domains_[static_cast<std::size_t>(block)];
      const Span<double> all = field_.span(block);
      if (sums())
        detail::zero_bytes(rig_.job().device, rig_.job().stream, all.data(), all.size() * sizeof(double));
      for (int side = 0; side < 6 && sums(); ++side)
        fill_cells(rig_.job(), domain, face_of(domain.cells, side, true), round);
      if (!sums()) fill_cells(rig_.job(), domain, {{}, domain.cells}, round);
    }
  }

  // The sums that were timed have piled up, so one more is checked.
  void check(Checker& checker, int round) override {
    if (sums()) {
      fill(round);
      run(rig_.job().stream);
    }
    for (const Subdomain& domain : domains_) {
      for (int side = 0; side < 6 && sums() && domain.cells[side / 2] >= 2 * width; ++side)
        checker.expect_cells(domain, face_of(domain.cells, side, false), round);
      if (!sums()) checker.expect_cells(domain, domain.filled(), round);
    }
  }

  [[nodiscard]] std::int64_t bytes_sent() const override {
    std::int64_t ghosts = 0;
    for (int block = 0; block < grid_.blocks(); ++block)
      ghosts += grid_.ghosted_box(block).size() - grid_.local_box(block).size();
    return ghosts * std::int64_t{sizeof(double)};
  }

 private:
  class Runs final : public Exchange {
   public:
    explicit Runs(Regrid& level) : level_(level) {}

    void run(Stream stream) override { level_.run(stream); }
    [[nodiscard]] Description describe() const override { return describe_plan(level_.halo_->info()); }

   private:
    Regrid& level_;
  };

  [[nodiscard]] bool sums() const { return twist_ == Twist::sum_alone || twist_ == Twist::with_sum; }

  void plan() {
    PlanOptions options = rig_.options();
    options.reverse = sums();
    halo_.emplace(grid_, field_, options);
  }

  void run(Stream stream) {
    if (twist_ == Twist::replan) {
      halo_->replan(grid_, field_);
    } else if (twist_ != Twist::exchange_alone && twist_ != Twist::sum_alone) {
      plan();
    }
    sums() ? halo_->accumulate(stream, Op::sum, field_) : halo_->exchange(stream, field_);
  }

  Rig rig_;
  Twist twist_;
  Grid<3> grid_;
  Field<double, 3> field_;
  std::vector<Subdomain> domains_;
  std::optional<Halo> halo_;
};

}  // namespace

std::unique_ptr<Workload> make_regrid(Rig rig, std::int64_t side) {
  return std::make_unique<Regrid>(std::move(rig), side);
}

}  // namespace halocline::bench
