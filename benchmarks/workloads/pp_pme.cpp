// The coordinates of all other ranks go to the last rank, and forces come back.
#include <halocline/particles/pme_channel.hpp>

#include "by_hand/pme_round_trip.hpp"
#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

using Vector = std::array<float, 3>;
using Channel = PmeChannel<StepHeader>;

Span<float> as_reals(Span<const Vector> vectors) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): only a rank's own coordinates are written
  return {reinterpret_cast<float*>(const_cast<Vector*>(vectors.data())), 3 * vectors.size()};
}

class ChannelExchange final : public Exchange {
 public:
  ChannelExchange(const Rig& rig, const Channel::Atoms& own)
      : job_(rig.job()), channel_(rig.comm(), RoleLayout::pp_pme(job_.size, 1), {.plan = rig.options()}) {
    if (!is_pme()) channel_.replan(job_.stream, own);
    // The PME rank joins the replan while it waits for the first header.
    ChannelExchange::announce();
  }

  void announce() override {
    const StepHeader header{.step = ++step_};
    if (!is_pme()) return channel_.announce(header);
    channel_.next(job_.stream).value_or(StepHeader{}).expect_step(step_);
  }

  void run(Stream stream) override {
    channel_.exchange_coordinates(stream);
    channel_.exchange_forces(stream);
  }

  [[nodiscard]] Description describe() const override { return describe_plan(channel_.info()); }
  [[nodiscard]] Channel::Atoms atoms() const { return channel_.atoms(); }

 private:
  [[nodiscard]] bool is_pme() const { return job_.rank == job_.size - 1; }

  Job job_;
  Channel channel_;
  std::int64_t step_ = 0;
};

class PpPme final : public Workload {
 public:
  PpPme(Rig rig, std::int64_t atoms) : rig_(std::move(rig)), total_(atoms), pme_(rig_.job().size - 1) {
    const int rank = rig_.job().rank;
    // The channel has arrays of its own on the PME rank.
    const auto all = static_cast<std::size_t>(rig_.variant().by_hand ? total_ : 0);
    const std::size_t count = rank == pme_ ? all : first_of(rank + 1) - first_of(rank);
    atoms_ = {rig_.allocate<Vector>(count), rig_.allocate<float>(count), rig_.allocate<Vector>(count)};
  }

  std::unique_ptr<Exchange> connect() override {
    if (rig_.variant().by_hand) return with_step_header(rig_.job(), round_trip_by_hand());
    auto exchange = std::make_unique<ChannelExchange>(rig_, atoms_);
    atoms_ = exchange->atoms();
    return exchange;
  }

  void fill(int round) override {
    const int rank = rig_.job().rank;
    if (rank == pme_) return fill_reals(rig_.job(), as_reals(atoms_.forces), data_seed(round, 0, 1), 0);
    fill_reals(rig_.job(), as_reals(atoms_.coordinates), data_seed(round, 0, 0), 3 * first_of(rank));
  }

  void check(Checker& checker, int round) override {
    const int rank = rig_.job().rank;
    if (rank == pme_) return checker.expect_reals(as_reals(atoms_.coordinates), data_seed(round, 0, 0), 0);
    checker.expect_reals(as_reals(atoms_.forces), data_seed(round, 0, 1), 3 * first_of(rank));
  }

  [[nodiscard]] std::int64_t bytes_sent() const override {
    return static_cast<std::int64_t>(atoms_.coordinates.size() * sizeof(Vector));
  }

 private:
  [[nodiscard]] std::size_t first_of(int pp_rank) const {
    return static_cast<std::size_t>(total_ * pp_rank / pme_);
  }

  [[nodiscard]] std::vector<RawMessage> slices(Span<const Vector> vectors) const {
    auto* data = reinterpret_cast<Vector*>(as_reals(vectors).data());
    if (rig_.job().rank != pme_) return {{data, vectors.size() * sizeof(Vector), pme_}};
    std::vector<RawMessage> messages;
    messages.reserve(static_cast<std::size_t>(pme_));
    for (int rank = 0; rank < pme_; ++rank) {
      messages.push_back(
          {data + first_of(rank), (first_of(rank + 1) - first_of(rank)) * sizeof(Vector), rank});
    }
    return messages;
  }

  [[nodiscard]] std::unique_ptr<Exchange> round_trip_by_hand() const {
    const bool is_pme = rig_.job().rank == pme_;
    Traffic coordinates;
    Traffic forces;
    (is_pme ? coordinates.receives : coordinates.sends) = slices(atoms_.coordinates);
    (is_pme ? forces.sends : forces.receives) = slices(atoms_.forces);
    if (!rig_.nccl()) return mpi_pme_round_trip(rig_.job(), coordinates, forces, rig_.requests());
    return std::make_unique<RoundTrip>(rig_.by_hand(std::move(coordinates)), rig_.by_hand(std::move(forces)));
  }

  Rig rig_;
  std::int64_t total_;
  int pme_;
  Channel::Atoms atoms_;
};

}  // namespace

std::unique_ptr<Workload> make_pp_pme(Rig rig, std::int64_t atoms) {
  return std::make_unique<PpPme>(std::move(rig), atoms);
}

}  // namespace halocline::bench
