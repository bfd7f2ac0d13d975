// The ring on another library's device interface, which brings its own memory.
#include "by_hand/kernel_ring.hpp"

#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

class KernelRingData final : public Workload {
 public:
  KernelRingData(Rig rig, std::int64_t bytes)
      : rig_(std::move(rig)), bytes_(static_cast<std::size_t>(bytes)) {}

  std::unique_ptr<Exchange> connect() override {
    if (bytes_ % 16 != 0) throw SetupError("it moves multiples of 16 bytes");
    auto ring = rig_.variant().twist == Twist::nvshmem
                    ? nvshmem_ring(rig_.job(), rig_.session().nvshmem(), bytes_)
                    : nccl_device_ring(rig_.job(), rig_.comm().nccl(), bytes_);
    ring_ = ring.get();
    return ring;
  }

  void fill(int round) override {
    for (const int way : {0, 1})
      fill_words(rig_.job(), message(ring_->outbox(), way), data_seed(round, rig_.job().rank, way));
  }

  void check(Checker& checker, int round) override {
    const RingLayout layout(rig_.job(), bytes_);
    const Span<std::uint64_t> inbox = ring_->inbox();
    checker.expect_words(message(inbox, 0), data_seed(round, layout.right, 0));
    checker.expect_words(message(inbox, 1), data_seed(round, layout.left, 1));
  }

  [[nodiscard]] std::int64_t bytes_sent() const override { return static_cast<std::int64_t>(2 * bytes_); }

 private:
  static Span<std::uint64_t> message(Span<std::uint64_t> box, int way) {
    return box.subspan(static_cast<std::size_t>(way) * box.size() / 2, box.size() / 2);
  }

  Rig rig_;
  std::size_t bytes_;
  KernelRing* ring_ = nullptr;
};

}  // namespace

std::unique_ptr<Workload> make_kernel_ring(Rig rig, std::int64_t bytes) {
  return std::make_unique<KernelRingData>(std::move(rig), bytes);
}

}  // namespace halocline::bench
