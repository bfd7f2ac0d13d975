// Halos with corners. All variants work on the same fields.
#include <halocline/patterns/halo.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

template <int N>
GridOptions<N> weakly_scaled(int ranks, std::int64_t side, std::int64_t width, bool periodic) {
  GridOptions<N> options{.halo = width, .corners = true};
  // It gives the fewest ranks to the last axis, whose faces are the slowest to pack.
  MPI_Dims_create(ranks, N, options.ranks.data());
  options.periodic.fill(periodic);
  for (int axis = 0; axis < N; ++axis)
    options.cells[axis] = side * options.ranks[static_cast<std::size_t>(axis)];
  return options;
}

template <int N>
Index<3> in_3d(const Index<N>& index, std::int64_t first) {
  if constexpr (N == 3) {
    return index;
  } else {
    return {first, index[0], index[1]};
  }
}

template <int N, int... F>
class GridHalo final : public Workload {
 public:
  GridHalo(Rig rig, std::int64_t side, std::int64_t width, bool periodic)
      : rig_(std::move(rig)),
        grid_(rig_.comm(), weakly_scaled<N>(rig_.job().size, side, width, periodic)),
        fields_{(static_cast<void>(F), Field<double, N>(grid_))...} {
    domain_.cells = in_3d(grid_.local_box().end, 1);
    domain_.width = in_3d(grid_.options().halo.lower, 0);
    domain_.origin = in_3d(grid_.owned().begin, 0);
    domain_.global_cells = in_3d(grid_.options().cells, 1);
    domain_.periodic = periodic;
    for (Field<double, N>& field : fields_) {
      const View<double, N> view = field.view();
      domain_.fields.emplace_back(view.data(), Box<3>{in_3d(view.box().begin, 0), in_3d(view.box().end, 1)},
                                  in_3d(view.strides(), 0));
    }
  }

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

  void fill(int round) override { fill_owned_cells(rig_.job(), domain_, round); }
  void check(Checker& checker, int round) override { checker.expect_cells(domain_, round); }
  [[nodiscard]] std::int64_t bytes_sent() const override {
    return (domain_.filled().size() - grid_.local_box().size()) * std::int64_t{sizeof...(F) * sizeof(double)};
  }

 private:
  Rig rig_;
  Grid<N> grid_;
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
