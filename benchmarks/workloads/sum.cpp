// The sum of doubles over all ranks.
#include <halocline/plan/all_reduce.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

class Sum final : public Workload {
 public:
  Sum(Rig rig, std::size_t count)
      : rig_(std::move(rig)), in_(rig_.allocate<double>(count)), out_(rig_.allocate<double>(count)) {}

  std::unique_ptr<Exchange> connect() override {
    if (const auto& nccl = rig_.nccl()) return nccl->all_reduce(in_, out_);
    if (rig_.variant().by_hand) return mpi_all_reduce(rig_.job(), in_, out_);
    return plan_exchange(
        AllReduce<double>(rig_.comm(), in_.size(), Op::sum, rig_.options()),
        [this](AllReduce<double>& plan, Stream stream) { plan.run(stream, in_, out_); },
        [this](AllReduce<double>& plan, Stream stream) { plan.start(stream, in_, out_); });
  }

  void fill(int round) override { fill_summands(rig_.job(), in_, round); }
  void check(Checker& checker, int round) override { checker.expect_sums(out_, round); }
  [[nodiscard]] std::int64_t bytes_sent() const override {
    return static_cast<std::int64_t>(in_.size() * sizeof(double));
  }

 private:
  Rig rig_;
  Span<double> in_;
  Span<double> out_;
};

}  // namespace

std::unique_ptr<Workload> make_all_reduce(Rig rig, std::int64_t bytes) {
  return std::make_unique<Sum>(std::move(rig),
                               static_cast<std::size_t>(detail::divide_up(bytes, sizeof(double))));
}

}  // namespace halocline::bench
