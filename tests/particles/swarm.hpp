// Particles in the arrays of a ParticleHalo. Every value that they carry follows from their id.
#pragma once

#include "space.hpp"

// From 0 to 1, the same on every rank.
inline double chance(std::int64_t id, int step, int axis) {
  auto bits = static_cast<std::uint64_t>((id * 1000003 + step) * 7 + axis + 1);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31U) * 0x9e3779b97f4a7c15;
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

// How the positions lie in memory.
enum class Storage { together, with_charge, by_axis };

template <int N, class Real>
class Swarm {
 public:
  Swarm(const hc::Communicator& on, const hc::Streams& queues, const hc::ParticleOptions<N>& given,
        const Table<Particle>& first, Storage storage = Storage::together)
      : comm(on), streams(queues), options(given), halo(comm, sizes(on, first), given), storage_(storage) {
    x_.resize(storage == Storage::by_axis ? N : 1);
    for (int local = 0; local < comm.local_size(); ++local) {
      for (auto& of_axis : x_) of_axis.emplace_back(comm.device(local));
      ids_.emplace_back(comm.device(local));
      tags_.emplace_back(comm.device(local));
      forces_.emplace_back(comm.device(local));
      write(local, first[comm.rank(local)]);
    }
    for (int k = 0; k < std::ssize(x_); ++k) arrays.push_back(hc::positions(x_[k], {width(), k}));
    positions = arrays;
    // The odd bytes come in the middle, where they upset the alignment of a record.
    arrays.push_back(hc::owned(tags_, {.components = 3}));
    arrays.push_back(hc::ghosted(ids_, {.components = 1}));
    arrays.push_back(hc::summed(forces_, {.components = 2}));
  }
  Swarm(const Swarm&) = delete;

  Space space() const { return {options.box, options.periodic, std::numeric_limits<Real>::epsilon()}; }

  // It also checks the values that the particles carry.
  std::vector<Holding> read() {
    std::vector<Holding> holdings;
    for (int local = 0; local < comm.local_size(); ++local) {
      const hc::ParticleCounts counts = halo.counts(streams[local], local);
      Holding& holding =
          holdings.emplace_back(std::vector<Particle>(counts.owned + counts.ghosts), counts.owned);
      const std::vector<std::int64_t> ids = ids_[local].to_host(streams[local]);
      const std::vector<std::uint8_t> tags = tags_[local].to_host(streams[local]);
      Table<Real> x;
      for (const auto& of_axis : x_) x.push_back(of_axis[local].to_host(streams[local]));
      bool is_whole = ids.size() >= holding.particles.size();
      for (std::size_t i = 0; i < holding.particles.size() && is_whole; ++i) {
        holding.particles[i].id = ids[i];
        for (int k = 0; k < N; ++k) holding.particles[i].x[k] = coordinate(x, i, k);
        if (storage_ == Storage::with_charge) is_whole = x[0][i * width() + N] == charge(ids[i]);
        for (int k = 0; k < 3 && i < holding.owned; ++k)
          is_whole = is_whole && tags[3 * i + k] == tag(ids[i], k);
      }
      REQUIRE(is_whole);
    }
    return holdings;
  }

  // Overwrites the first elements of the arrays, which grow if they must.
  void write(int local, const std::vector<Particle>& particles) {
    Table<Real> x(x_.size(), std::vector<Real>(particles.size() * width()));
    std::vector<std::int64_t> ids;
    std::vector<std::uint8_t> tags;
    for (std::size_t i = 0; i < particles.size(); ++i) {
      ids.push_back(particles[i].id);
      for (int k = 0; k < 3; ++k) tags.push_back(tag(ids[i], k));
      for (int k = 0; k < N; ++k) coordinate(x, i, k) = static_cast<Real>(particles[i].x[k]);
      if (storage_ == Storage::with_charge) x[0][i * width() + N] = charge(ids[i]);
    }
    for (std::size_t k = 0; k < x.size(); ++k) put(local, x[k], x_[k]);
    put(local, ids, ids_);
    put(local, tags, tags_);
  }

  // Lets `change` move each owned particle.
  template <class Change>
  void move(Change change) {
    std::vector<Holding> holdings = read();
    for (int local = 0; local < comm.local_size(); ++local) {
      auto& [particles, owned] = holdings[local];
      particles.resize(owned);
      for (Particle& particle : particles) change(particle);
      write(local, particles);
    }
  }

  // By up to `most` along each axis.
  void shake(int step, double most) {
    move([&](Particle& particle) {
      for (int k = 0; k < N; ++k) particle.x[k] += most * (2 * chance(particle.id, step, k) - 1);
    });
  }

  // Checks all that a rebuild promises, around `rebuild`.
  template <class Rebuild>
  void check_rebuild(Rebuild rebuild, bool searches_pairs = true) {
    const std::vector<Particle> before = census(read());
    rebuild();
    const std::vector<Holding> holdings = read();
    const std::vector<Particle> after = census(holdings);
    const Space box = space();
    REQUIRE(std::ranges::equal(before, after, [&](const Particle& was, const Particle& is) {
      return was.id == is.id && box.image(is.x, was.x);
    }));
    for (int local = 0; local < comm.local_size(); ++local) {
      const auto& [particles, owned] = holdings[local];
      const hc::Domain<N> domain = halo.domain(comm.rank(local));
      REQUIRE(particles.size() <= halo.room(local));
      REQUIRE(std::all_of(particles.begin(), particles.begin() + static_cast<std::ptrdiff_t>(owned),
                          [&](const Particle& particle) { return box.is_in(domain, particle.x); }));
    }
    if (searches_pairs) box.require_pairs(holdings, after, options.reach + options.skin, options.shell);
  }

  bool rebuild(bool searches_pairs = true) {
    bool has_grown = false;
    check_rebuild([&] { has_grown = halo.rebuild(streams, arrays); }, searches_pairs);
    return has_grown;
  }

  void check_pairs() {
    const std::vector<Holding> holdings = read();
    space().require_pairs(holdings, census(holdings), options.reach, options.shell);
  }

  // Gives every particle and ghost two forces, and lets `accumulate` add them up. The first are whole
  // numbers, whose sums it checks. The second show the order of the sums, and it returns them.
  template <class Accumulate>
  std::vector<double> check_sums(Accumulate accumulate) {
    struct Share {
      std::int64_t id;
      double force;
    };
    const std::vector<Holding> holdings = read();
    std::vector<Share> shares;
    Table<double> given(holdings.size());
    for (int local = 0; local < comm.local_size(); ++local) {
      for (const Particle& particle : holdings[local].particles) {
        const double share = chance(std::ssize(given[local]), comm.rank(local), 0);
        shares.push_back({particle.id, std::floor(1e6 * share)});
        given[local].insert(given[local].end(), {shares.back().force, std::exp(20 * share)});
      }
      put(local, given[local], forces_);
    }
    accumulate();
    shares = gather(shares);
    std::vector<double> sums(shares.size());
    for (const auto& [id, force] : shares) sums.at(id) += force;
    std::vector<double> ordered;
    for (int local = 0; local < comm.local_size(); ++local) {
      const auto& [particles, owned] = holdings[local];
      const std::vector<double> found = forces_[local].to_host(streams[local]);
      bool is_right = true;
      for (std::size_t i = 0; i < particles.size(); ++i) {
        is_right = is_right && found[2 * i] == (i < owned ? sums[particles[i].id] : given[local][2 * i]);
        ordered.push_back(found[2 * i + 1]);
      }
      REQUIRE(is_right);
    }
    return ordered;
  }

  const hc::Communicator comm;
  const hc::Streams streams;
  hc::ParticleOptions<N> options;
  hc::ParticleHalo<N> halo;
  std::vector<hc::ParticleArray> arrays;
  std::vector<hc::ParticleArray> positions;

 private:
  static std::vector<std::size_t> sizes(const hc::Communicator& of, const Table<Particle>& table) {
    std::vector<std::size_t> own;
    for (int local = 0; local < of.local_size(); ++local) own.push_back(table[of.rank(local)].size());
    return own;
  }
  static Real charge(std::int64_t id) { return static_cast<Real>(id % 1000) - Real{0.5}; }
  static std::uint8_t tag(std::int64_t id, int k) { return static_cast<std::uint8_t>(id * 3 + k + id / 256); }

  int width() const { return storage_ == Storage::by_axis ? 1 : storage_ == Storage::together ? N : N + 1; }
  Real& coordinate(Table<Real>& x, std::size_t i, int k) const {
    return storage_ == Storage::by_axis ? x[k][i] : x[0][i * width() + k];
  }

  template <class T>
  void put(int local, const std::vector<T>& values, std::vector<hc::Buffer<T>>& buffers) {
    hc::Buffer<T>& buffer = buffers[local];
    if (buffer.size() < values.size()) buffer.resize(streams[local], values.size());
    hc::copy(comm.device(local), streams[local], values, buffer.span().subspan(0, values.size()));
    comm.synchronize(streams);
  }

  Storage storage_;
  std::vector<std::vector<hc::Buffer<Real>>> x_;
  std::vector<hc::Buffer<std::int64_t>> ids_;
  std::vector<hc::Buffer<std::uint8_t>> tags_;
  std::vector<hc::Buffer<double>> forces_;
};

// A periodic cube of side 10 that is cut into slabs along x.
inline hc::ParticleOptions<3> slabs(double reach = 1, double skin = 0) {
  return {.box = hc::SimulationBox<3>::orthogonal({10, 10, 10}),
          .periodic = {true, true, true},
          .reach = reach,
          .skin = skin,
          .ranks = {0, 1, 1}};
}

// Particles all over that cube, which the ranks take in turns.
inline Table<Particle> scattered(int ranks, std::int64_t count) {
  Table<Particle> table(ranks);
  for (std::int64_t id = 0; id < count; ++id)
    table[id % ranks].push_back({id, {10 * chance(id, 0, 0), 10 * chance(id, 0, 1), 10 * chance(id, 0, 2)}});
  return table;
}
