// Halos with corners. All variants work on the same fields.
#include <halocline/core/registration.hpp>
#include <halocline/grid/halo.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/subdomain.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

template <int N, int... F>
class GridHalo final : public Workload {
 public:
  GridHalo(Rig rig, std::int64_t side, std::int64_t width, bool periodic)
      : rig_(std::move(rig)),
        grid_(rig_.comm(), weakly_scaled<N>(rig_.job().size, side, width, periodic)),
        fields_{(static_cast<void>(F), make_field())...},
        domain_(subdomain_of(grid_, fields_)) {}

  std::unique_ptr<Exchange> connect() override {
    if (rig_.variant().by_hand) {
      const auto allocate = [this](std::size_t bytes) { return rig_.allocate<std::byte>(bytes).data(); };
      return rig_.by_hand(halo_traffic(rig_.job(), domain_, allocate));
    }
    return plan_exchange(
        Halo(grid_, fields_[F]..., rig_.options()),
        [this](Halo& halo, Stream stream) { halo.exchange(stream, fields_[F]...); },
        [this](Halo& halo, Stream stream) { halo.start(stream, fields_[F]...); });
  }

  void fill(int round) override { fill_cells(rig_.job(), domain_, {{}, domain_.cells}, round); }
  void check(Checker& checker, int round) override { checker.expect_cells(domain_, domain_.filled(), round); }
  [[nodiscard]] std::int64_t bytes_sent() const override {
    return (domain_.filled().size() - grid_.local_box().size()) * std::int64_t{sizeof...(F) * sizeof(double)};
  }

 private:
  Field<double, N> make_field() {
    const Twist twist = rig_.variant().twist;
    if (twist != Twist::own_memory && twist != Twist::own_registered) return Field<double, N>(grid_);
    const auto cells = static_cast<std::size_t>(grid_.ghosted_box().size());
    rig_.comm().collectively([&] {
      [[maybe_unused]] void* memory = nullptr;
      HALOCLINE_CUDA(cudaMalloc(&memory, cells * sizeof(double)));
      own_.emplace_back(static_cast<double*>(memory),
                        []([[maybe_unused]] double* data) { HALOCLINE_CUDA_OK(cudaFree(data)); });
      if (twist == Twist::own_registered) registrations_.emplace_back(rig_.job().device, own_.back(), cells);
    });
    return {grid_, own_.back().get()};
  }

  Rig rig_;
  Grid<N> grid_;
  std::vector<std::shared_ptr<double>> own_;
  std::vector<Registration> registrations_;
  std::array<Field<double, N>, sizeof...(F)> fields_;
  Subdomain domain_;
};

}  // namespace

std::unique_ptr<Workload> make_halo_2d(Rig rig, std::int64_t side) {
  return std::make_unique<GridHalo<2, 0>>(std::move(rig), side, 1, true);
}

std::unique_ptr<Workload> make_halo_3d(Rig rig, std::int64_t side) {
  return std::make_unique<GridHalo<3, 0, 1, 2, 3>>(std::move(rig), side, 2, true);
}

std::unique_ptr<Workload> make_walled_halo_3d(Rig rig, std::int64_t side) {
  return std::make_unique<GridHalo<3, 0, 1, 2, 3>>(std::move(rig), side, 2, false);
}

}  // namespace halocline::bench
