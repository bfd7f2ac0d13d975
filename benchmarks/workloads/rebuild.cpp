// Each rank has a cube of atoms as dense as water's, and the cubes form a periodic row. Before each rebuild,
// one atom in a hundred moves to the same place in the next cube.
#include <halocline/particles/particle_halo.hpp>

#include <cmath>

#include "workloads/leavers.hpp"
#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

class Atoms final : public Workload {
 public:
  Atoms(Rig rig, std::int64_t count)
      : rig_(std::move(rig)),
        count_(count),
        places_(std::llround(places_in_unit * std::cbrt(static_cast<double>(count) / 100))),
        side_(static_cast<float>(places_) / places_in_unit) {}

  std::unique_ptr<Exchange> connect() override {
    std::vector<std::int64_t> ids;
    for (std::int64_t i = 0; i < count_; ++i) ids.push_back(job().rank * count_ + i);
    ids_.assign(job().stream, ids);
    x_.resize(job().stream, ids.size());
    v_.resize(job().stream, ids.size());
    moves_.assign(job().stream, std::vector<std::int64_t>{0});
    const double side = side_;
    halo_.emplace(rig_.comm(), ids.size(),
                  ParticleOptions<3>{.box = SimulationBox<3>::orthogonal({side * job().size, side, side}),
                                     .periodic = {true, true, true},
                                     .reach = reach,
                                     .ranks = {job().size, 1, 1}},
                  rig_.options());
    fill(0);
    // The second learns how many leave.
    halo_->rebuild(job().stream, arrays_);
    move();
    halo_->rebuild(job().stream, arrays_);
    f_.resize(job().stream, halo_->room());
    return std::make_unique<Call>(*this);
  }

  void fill(int round) override {
    const ParticleCounts counts = halo_->counts(job().stream);
    const std::vector<std::int64_t> ids = ids_.to_host(job().stream);
    std::vector<Position> x;
    for (std::int64_t i = 0; i < counts.owned; ++i) x.push_back(position(ids[i], job().rank, round));
    copy(job().device, job().stream, x, x_.span().subspan(0, x.size()));
    std::vector<Position> f(f_.size(), {1, 2, 3});
    std::fill_n(f.begin(), std::min(f.size(), x.size()), Position{});
    f_.assign(job().stream, f);
    synchronize(job().device, job().stream);
  }

  void check(Checker& checker, int round) override {
    const ParticleCounts counts = halo_->counts(job().stream);
    const std::vector<Position> x = x_.to_host(job().stream);
    if (rig_.variant().twist == Twist::sum_alone) return check_sums(checker, x, counts.owned);
    const std::vector<std::int64_t> ids = ids_.to_host(job().stream);
    std::uint64_t difference = 0;
    for (std::int64_t i = 0; i < counts.owned + counts.ghosts; ++i) {
      checker.expect(i >= counts.owned || x[i] == position(ids[i], job().rank, round));
      difference += fingerprint(x[i]);
    }
    const std::int64_t moves = moves_.to_host(job().stream)[0];
    for (int cube = job().rank - 1; cube <= job().rank + 1; ++cube) {
      for (const std::int64_t way : {std::int64_t{0}, moves}) {
        const std::int64_t home = ((cube - way) % job().size + job().size) % job().size;
        for (std::int64_t id = home * count_; id < (home + 1) * count_; ++id) {
          if (is_leaver(id) == (way > 0)) difference -= fingerprints_in_reach(position(id, cube, round));
        }
      }
    }
    checker.expect(difference == 0);
  }

  // Of the ghosts' positions, on two faces.
  [[nodiscard]] std::int64_t bytes_sent() const override {
    const double share = 2 * reach / side_ * std::pow(1 + 2 * reach / side_, 2);
    return std::llround(share * static_cast<double>(count_ * sizeof(Position)));
  }

 private:
  static constexpr double reach = 1.1;
  // Atoms lie in the middle of the cells of a fine lattice, so that no sum of positions is rounded and no
  // atom lies at the very edge of the reach.
  static constexpr int places_in_unit = 16;

  class Call final : public Exchange {
   public:
    explicit Call(Atoms& atoms) : atoms_(atoms) {}

    void run(Stream stream) override {
      ParticleHalo<3>& halo = *atoms_.halo_;
      const Twist twist = atoms_.rig_.variant().twist;
      if (twist == Twist::exchange_alone) return halo.exchange(stream, positions(atoms_.x_));
      if (twist == Twist::sum_alone) return halo.accumulate(stream, Op::sum, summed(atoms_.f_));
      atoms_.move();
      if (twist == Twist::queued) return halo.queue_rebuild(stream, atoms_.arrays_);
      halo.rebuild(stream, atoms_.arrays_);
    }
    [[nodiscard]] Description describe() const override { return describe_plan(atoms_.halo_->info()); }

   private:
    Atoms& atoms_;
  };

  [[nodiscard]] const Job& job() const { return rig_.job(); }

  void move() { move_leavers(job(), halo_->device_counts(), ids_, x_, side_, moves_); }

  [[nodiscard]] Position position(std::int64_t id, int cube, int round) const {
    Position x{side_ * static_cast<float>(cube), static_cast<float>(round % 4) / 1024, 0};
    for (int axis = 0; axis < 3; ++axis)
      x[axis] += (static_cast<float>(word_at(data_seed(0, 0, axis), id) % places_) + 0.5F) / places_in_unit;
    return x;
  }

  // Their sum tells sets of positions apart, whatever the order.
  static std::uint64_t fingerprint(const Position& x) {
    std::uint64_t hash = 0;
    for (const float number : x) hash = word_at(hash, std::llround(1024 * number));
    return hash;
  }

  // Of those periodic images along y and z that lie within reach of this rank's cube.
  [[nodiscard]] std::uint64_t fingerprints_in_reach(const Position& x) const {
    const auto is_near = [&](float number) { return number > -reach && number < side_ + reach; };
    std::uint64_t sum = 0;
    if (!is_near(x[0] - side_ * static_cast<float>(job().rank))) return sum;
    for (const float y : {x[1] - side_, x[1], x[1] + side_}) {
      for (const float z : {x[2] - side_, x[2], x[2] + side_})
        sum += is_near(y) && is_near(z) ? fingerprint({x[0], y, z}) : 0;
    }
    return sum;
  }

  // Each run has added the same force for each ghost of an atom.
  void check_sums(Checker& checker, const std::vector<Position>& x, std::int64_t owned) const {
    const std::vector<Position> f = f_.to_host(job().stream);
    float runs = 0;
    for (std::int64_t i = 0; i < owned; ++i) {
      float images = 1;
      for (const float number : x[i]) {
        const float inside = std::fmod(number, side_);
        images *= 1.0F + (inside < reach ? 1.0F : 0.0F) + (inside > side_ - reach ? 1.0F : 0.0F);
      }
      if (runs == 0 && images > 1) runs = f[i][0] / (images - 1);
      const float sum = runs * (images - 1);
      checker.expect(f[i] == Position{sum, 2 * sum, 3 * sum});
    }
    checker.expect(runs >= 1);
  }

  Rig rig_;
  std::int64_t count_;
  std::int64_t places_;  // along the side of a cube
  float side_;
  Buffer<std::int64_t> ids_{job().device};
  Buffer<Position> x_{job().device};
  Buffer<Position> v_{job().device};
  Buffer<Position> f_{job().device};
  Buffer<std::int64_t> moves_{job().device};
  std::vector<ParticleArray> arrays_{positions(x_), owned(v_), owned(ids_, {.components = 1})};
  std::optional<ParticleHalo<3>> halo_;
};

}  // namespace

std::unique_ptr<Workload> make_rebuild(Rig rig, std::int64_t particles) {
  return std::make_unique<Atoms>(std::move(rig), particles);
}

}  // namespace halocline::bench
