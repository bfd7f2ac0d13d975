// Whole time steps of a stencil on a periodic grid. A run is two steps, there and back between two sets of
// fields. The weights make a step move the data by one plane, so a wrong cell in any step shows at the end.
#include "by_hand/step.hpp"

#include "workloads/plan_exchange.hpp"
#include "workloads/step_kernels.hpp"
#include "workloads/subdomain.hpp"
#include "workloads/workload.hpp"

#include <functional>

namespace halocline::bench {
namespace {

// Counts the runs for its workload.
class CountedSteps final : public Exchange {
 public:
  CountedSteps(std::int64_t& runs, Description path, std::function<void(Stream)> two_steps)
      : runs_(runs), description_(std::move(path)), two_steps_(std::move(two_steps)) {}

  void announce() override { ++runs_; }
  void run(Stream stream) override { two_steps_(stream); }
  [[nodiscard]] Description describe() const override { return description_; }

 private:
  std::int64_t& runs_;
  Description description_;
  std::function<void(Stream)> two_steps_;
};

template <int width, int... F>
class TimeSteps final : public Workload {
 public:
  TimeSteps(Rig rig, const GridOptions<3>& options)
      : rig_(std::move(rig)),
        twist_(rig_.variant().twist),
        grid_(rig_.comm(), options),
        fields_{Fields{(static_cast<void>(F), Field<double, 3>(grid_))...},
                Fields{(static_cast<void>(F), Field<double, 3>(grid_))...}},
        domains_{subdomain_of(grid_, fields_[0]), subdomain_of(grid_, fields_[1])} {
    // Without an exchange the data must stay where it is.
    const bool is_alone = !exchanges() || twist_ == Twist::exchange_alone;
    weights_ = {.centre = is_alone ? 1.0 : 0.0, .below = is_alone ? 0.0 : 1.0};
  }

  std::unique_ptr<Exchange> connect() override {
    const bool has_plain_kernel = rig_.variant().by_hand || twist_ == Twist::own_kernel;
    if (has_plain_kernel && rig_.job().device.is_gpu() && cells()[2] % 32 != 0)
      throw SetupError("its kernel needs a multiple of 32 cells a side");
    if constexpr (sizeof...(F) == 4) {
      if (twist_ == Twist::around || twist_ == Twist::offsets || twist_ == Twist::offsets_alone)
        return with_other_indexing();
    }
    return rig_.variant().by_hand ? by_hand() : on_halocline();
  }

  void fill(int round) override {
    runs_ = 0;
    const bool computes = twist_ != Twist::exchange_alone;
    if (computes) return fill_cells(rig_.job(), domains_[0], domains_[0].filled(), round);
    for (const Subdomain& domain : domains_) fill_cells(rig_.job(), domain, grid_.local_box(), round);
  }

  void check(Checker& checker, int round) override {
    for (const int set : {0, 1}) {
      Subdomain moved = domains_[set];
      const std::int64_t period = moved.global_cells[0];
      const std::int64_t planes = weights_.below == 0 ? 0 : (2 * runs_ - set) % period;
      moved.origin[0] = (moved.origin[0] + period - planes) % period;
      checker.expect_cells(moved, grid_.local_box(), round);
      // With overlap, a step fills the ghosts of the fields that it reads.
      const bool has_ghosts = exchanges() && (twist_ != Twist::overlapped || set == 1);
      for (int axis = 0; has_ghosts && axis < 3; ++axis) {
        Box<3> box = grid_.options().corners ? moved.filled() : grid_.local_box();
        box.begin[axis] = -width;
        box.end[axis] = cells()[axis] + width;
        checker.expect_cells(moved, box, round);
      }
    }
  }

  [[nodiscard]] std::int64_t bytes_sent() const override {
    const std::int64_t ghosts = grid_.options().corners
                                    ? grid_.ghosted_box().size() - grid_.local_box().size()
                                    : 2 * cells()[2] * (cells()[2] + 2 * cells()[0]);
    return exchanges() ? ghosts * std::int64_t{sizeof...(F) * sizeof(double)} : 0;
  }

 private:
  using Kernels = StepKernels<sizeof...(F), width>;
  using Fields = typename Kernels::Fields;

  [[nodiscard]] Index<3> cells() const { return grid_.local_box().end; }
  [[nodiscard]] bool exchanges() const {
    return twist_ != Twist::compute_alone && twist_ != Twist::offsets_alone;
  }

  // `step(stream, from, to)` takes the numbers of the two sets.
  template <class Step>
  std::unique_ptr<Exchange> steps(const Description& path, const Step& step) {
    return std::make_unique<CountedSteps>(runs_, path, [step](Stream stream) {
      step(stream, 0, 1);
      step(stream, 1, 0);
    });
  }

  std::unique_ptr<Exchange> by_hand() {
    if (twist_ == Twist::fused) {
      const std::shared_ptr<Exchange> fused = fused_steps(rig_.job(), domains_[0], domains_[1], weights_);
      return std::make_unique<CountedSteps>(runs_, fused->describe(),
                                            [fused](Stream stream) { fused->run(stream); });
    }
    std::array<std::shared_ptr<Exchange>, 2> by_set;
    const auto allocate = [this](std::size_t bytes) { return rig_.allocate<std::byte>(bytes).data(); };
    for (std::size_t set = 0; exchanges() && set < 2; ++set)
      by_set[set] = rig_.by_hand(halo_traffic(rig_.job(), domains_[set], allocate));
    return steps(by_set[0] ? by_set[0]->describe() : no_exchange(),
                 [this, by_set](Stream stream, int from, int to) {
                   plain_step(rig_.job(), stream, domains_[from], domains_[to], weights_);
                   if (by_set[to]) by_set[to]->run(stream);
                 });
  }

  std::unique_ptr<Exchange> on_halocline() {
    const auto compute = [this](Stream stream, const auto& boxes, int from, int to) {
      Kernels::for_each(rig_.job().device, stream, boxes, fields_[from], fields_[to], weights_);
    };
    if (twist_ == Twist::compute_alone) {
      return steps(no_exchange(), [this, compute](Stream stream, int from, int to) {
        compute(stream, grid_.local_box(), from, to);
      });
    }
    const auto halo = std::make_shared<Halo>(grid_, fields_[0][F]..., rig_.options());
    const OwnKernel kernel = twist_ == Twist::own_kernel ? own_kernel(*halo, cells(), weights_) : OwnKernel();
    return steps(describe_plan(halo->info()),
                 [this, halo, kernel, compute, boundary = grid_.boundary()](Stream stream, int from, int to) {
                   if (twist_ == Twist::own_kernel) {
                     kernel(stream, fields_[from][0], fields_[to][0]);
                   } else if (twist_ == Twist::overlapped) {
                     halo->start(stream, fields_[from][F]...);
                     compute(stream, grid_.interior(), from, to);
                     halo->finish(stream);
                     compute(stream, boundary, from, to);
                   } else if (twist_ == Twist::separate || twist_ == Twist::exchange_alone) {
                     if (twist_ == Twist::separate) compute(stream, grid_.local_box(), from, to);
                     halo->exchange(stream, fields_[to][F]...);
                   } else {
                     Kernels::update(*halo, stream, fields_[from], fields_[to], weights_);
                   }
                 });
  }

  std::unique_ptr<Exchange> with_other_indexing() {
    const auto halo = exchanges() ? std::make_shared<Halo>(grid_, fields_[0][F]..., rig_.options()) : nullptr;
    return steps(halo ? describe_plan(halo->info()) : no_exchange(),
                 [this, halo](Stream stream, int from, int to) {
                   if (twist_ == Twist::around)
                     return step_around(*halo, stream, fields_[from], fields_[to], weights_);
                   step_by_offsets(halo.get(), grid_, stream, fields_[from], fields_[to], weights_);
                 });
  }

  static Description no_exchange() { return {"no exchange", true, 0}; }

  Rig rig_;
  Twist twist_;
  Grid<3> grid_;
  std::array<Fields, 2> fields_;
  std::array<Subdomain, 2> domains_;
  Weights weights_;
  std::int64_t runs_ = 0;  // since fill()
};

}  // namespace

std::unique_ptr<Workload> make_step(Rig rig, std::int64_t side) {
  const int ranks = rig.job().size;
  const std::int64_t asked = rig.session().settings().step_planes;
  GridOptions<3> options{
      .cells = {asked > 0 ? asked : side, side, side}, .periodic = {true, true, true}, .ranks = {1, 1, 1}};
  const int axis = rig.variant().twist == Twist::across_x ? 2 : 0;
  options.cells[axis] *= options.ranks[static_cast<std::size_t>(axis)] = ranks;
  return std::make_unique<TimeSteps<1, 0>>(std::move(rig), options);
}

std::unique_ptr<Workload> make_step_with_corners(Rig rig, std::int64_t side) {
  const GridOptions<3> options = weakly_scaled<3>(rig.job().size, side, 2, true);
  return std::make_unique<TimeSteps<2, 0, 1, 2, 3>>(std::move(rig), options);
}

}  // namespace halocline::bench
