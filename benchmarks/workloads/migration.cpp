// One particle in a hundred goes to the next rank. Each exchange is planned anew.
#include <halocline/particles/migration.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

class Particles final : public Workload {
 public:
  Particles(Rig rig, std::size_t count)
      : rig_(std::move(rig)),
        destinations_(rig_.allocate<int>(count)),
        from_(rig_.allocate<std::uint64_t>(words * count)),
        to_(rig_.allocate<Particle>(2 * count)) {
    std::vector<int> destinations(count, job().rank);
    for (std::size_t i = 0; i < count; ++i) {
      if (leaves(job().rank, i)) destinations[i] = (job().rank + 1) % job().size;
    }
    copy(job().device, job().stream, destinations, destinations_);
    synchronize(job().device, job().stream);
  }

  std::unique_ptr<Exchange> connect() override {
    const auto run = [this](Migration<Particle>& plan, Stream stream) {
      plan.replan(destinations_);
      plan.exchange(stream, Span(reinterpret_cast<Particle*>(from_.data()), destinations_.size()),
                    to_.subspan(0, plan.size()));
    };
    return plan_exchange(Migration<Particle>(rig_.comm(), destinations_, rig_.options()), run, run);
  }

  void fill(int round) override { fill_words(job(), from_, data_seed(round, job().rank, 0)); }

  void check(Checker& checker, int round) override {
    std::vector<Particle> found(to_.size());
    copy(job().device, job().stream, to_, found);
    synchronize(job().device, job().stream);
    auto next = found.begin();
    for (const bool arriving : {false, true}) {
      const int rank = arriving ? (job().rank + job().size - 1) % job().size : job().rank;
      for (std::size_t i = 0; i < destinations_.size(); ++i) {
        if (leaves(rank, i) != arriving) continue;
        auto place = static_cast<std::int64_t>(i * words);
        for (const std::uint64_t word : *next++)
          checker.expect(word == word_at(data_seed(round, rank, 0), place++));
      }
    }
  }

  [[nodiscard]] std::int64_t bytes_sent() const override {
    return static_cast<std::int64_t>(destinations_.size() * sizeof(Particle));
  }

 private:
  // As large as an id, a position and a velocity.
  static constexpr std::size_t words = 4;
  using Particle = std::array<std::uint64_t, words>;

  static bool leaves(int rank, std::size_t particle) {
    return word_at(data_seed(0, rank, 1), static_cast<std::int64_t>(particle)) % 100 == 0;
  }

  [[nodiscard]] const Job& job() const { return rig_.job(); }

  Rig rig_;
  Span<int> destinations_;
  Span<std::uint64_t> from_;
  Span<Particle> to_;
};

}  // namespace

std::unique_ptr<Workload> make_migration(Rig rig, std::int64_t particles) {
  const auto each = static_cast<std::size_t>(detail::divide_up(particles, rig.job().size));
  return std::make_unique<Particles>(std::move(rig), each);
}

}  // namespace halocline::bench
