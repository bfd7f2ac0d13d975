// The transpose from x pencils to y pencils of an FFT, or a plain copy of as many bytes.
#include <halocline/grid/redistribution.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/subdomain.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

class PlainCopy final : public Exchange {
 public:
  PlainCopy(Device device, Span<const double> from, Span<double> to)
      : device_(device), from_(from), to_(to) {}

  void run(Stream stream) override { copy(device_, stream, from_, to_); }
  [[nodiscard]] Description describe() const override { return {"copy", true}; }

 private:
  Device device_;
  Span<const double> from_;
  Span<double> to_;
};

class Transpose final : public Workload {
 public:
  Transpose(Rig rig, std::int64_t side)
      : rig_(std::move(rig)), grid_(rig_.comm(), pencils(rig_.job().size, side)), from_(grid_), to_(grid_) {}

  std::unique_ptr<Exchange> connect() override {
    if (only_copies()) return std::make_unique<PlainCopy>(rig_.job().device, from_.span(), to_.span());
    return plan_exchange(
        Redistribution(grid_, {from_}, grid_, {to_}, {0, 2, 1}, rig_.options()),
        [this](Redistribution& plan, Stream stream) { plan.exchange(stream, from_, to_); },
        [this](Redistribution& plan, Stream stream) { plan.start(stream, from_, to_); });
  }

  void fill(int round) override {
    fill_cells(rig_.job(), subdomain_of(grid_, Span(&from_, 1)), grid_.local_box(), round);
  }

  void check(Checker& checker, int round) override {
    Subdomain domain = subdomain_of(grid_, Span(&to_, 1));
    if (!only_copies()) {
      const auto turned = [](const Index<3>& index) { return Index<3>(index[0], index[2], index[1]); };
      domain.cells = turned(domain.cells);
      domain.origin = turned(domain.origin);
      domain.fields = {{to_.data(), {{}, domain.cells}, turned(to_.view().strides())}};
    }
    checker.expect_cells(domain, {{}, domain.cells}, round);
  }

  [[nodiscard]] std::int64_t bytes_sent() const override {
    return grid_.local_box().size() * std::int64_t{sizeof(double)};
  }

 private:
  static GridOptions<3> pencils(int ranks, std::int64_t side) {
    GridOptions<3> options{.cells = {side, side, side}, .halo = 0, .ranks = {0, 0, 1}};
    MPI_Dims_create(ranks, 3, options.ranks.data());
    return options;
  }

  [[nodiscard]] bool only_copies() const { return rig_.variant().twist == Twist::plain_copy; }

  Rig rig_;
  Grid<3> grid_;
  Field<double, 3> from_;
  Field<double, 3> to_;
};

}  // namespace

std::unique_ptr<Workload> make_transpose(Rig rig, std::int64_t side) {
  return std::make_unique<Transpose>(std::move(rig), side);
}

}  // namespace halocline::bench
