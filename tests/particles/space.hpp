// The answers that a ParticleHalo is held against. They come from all particles of the job, by brute force.
#pragma once

#include <halocline/particles.hpp>

#include <algorithm>
#include <cmath>

#include "job.hpp"

using Triple = std::array<double, 3>;
using Image = std::array<int, 3>;

struct Particle {
  std::int64_t id = 0;
  Triple x{};
  bool operator==(const Particle&) const = default;
};

// What the arrays of one rank hold.
struct Holding {
  std::vector<Particle> particles;
  std::size_t owned = 0;
  bool operator==(const Holding&) const = default;
};

// The values of all processes, in their order.
template <class T>
std::vector<T> gather(const std::vector<T>& own) {
  int processes = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  const int bytes = static_cast<int>(own.size() * sizeof(T));
  std::vector<int> sizes(processes);
  std::vector<int> begins(processes + 1);
  MPI_Allgather(&bytes, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  for (int i = 0; i < processes; ++i) begins[i + 1] = begins[i] + sizes[i];
  std::vector<T> all(begins.back() / sizeof(T));
  MPI_Allgatherv(own.data(), bytes, MPI_BYTE, all.data(), sizes.data(), begins.data(), MPI_BYTE,
                 MPI_COMM_WORLD);
  return all;
}

// All owned particles of the job, by id.
inline std::vector<Particle> census(const std::vector<Holding>& holdings) {
  std::vector<Particle> own;
  for (const auto& [particles, owned] : holdings)
    own.insert(own.end(), particles.begin(), particles.begin() + static_cast<std::ptrdiff_t>(owned));
  std::vector<Particle> all = gather(own);
  std::ranges::sort(all, {}, &Particle::id);
  return all;
}

// A box, in which a plane has a third edge of length 1.
class Space {
 public:
  template <int N>
  Space(const hc::SimulationBox<N>& box, const std::array<bool, std::size_t{N}>& periodic, double precision)
      : precision_(precision) {
    for (int a = 0; a < N; ++a) {
      periodic_[a] = periodic[a];
      origin_[a] = box.origin[a];
      std::copy_n(box.edges[a], N, edges_[a].begin());
    }
    // Gauss and Jordan. The diagonal of a test's box is never small.
    std::array<Triple, 3> left = edges_;
    for (int a = 0; a < 3; ++a) {
      for (int b = 0; b < 3; ++b) {
        const double factor = a == b ? 1 - 1 / left[a][a] : left[b][a] / left[a][a];
        for (int k = 0; k < 3; ++k) {
          left[b][k] -= factor * left[a][k];
          inverse_[b][k] -= factor * inverse_[a][k];
        }
      }
    }
  }

  Triple point(const Triple& fractions) const { return sum(origin_, times(fractions, edges_)); }
  Triple fractions(const Triple& x) const { return times(sum(x, origin_, -1), inverse_); }

  // How many edges `copy` lies from `original`, if that is a whole number on periodic axes and none on
  // others.
  std::optional<Image> image(const Triple& copy, const Triple& original) const {
    const Triple way = times(sum(copy, original, -1), inverse_);
    const Triple place = fractions(original);
    const double scale = 1 + std::sqrt(square(way)) + std::sqrt(square(place));
    Image whole{};
    for (int a = 0; a < 3; ++a) {
      whole[a] = periodic_[a] ? static_cast<int>(std::lround(way[a])) : 0;
      if (!(std::abs(way[a] - whole[a]) <= 64 * precision_ * scale)) return std::nullopt;
    }
    return whole;
  }

  template <int N>
  bool is_in(const hc::Domain<N>& domain, const Triple& x) const {
    const Triple s = fractions(x);
    for (int a = 0; a < N; ++a) {
      if (s[a] < domain.lower[a] - 1e-13 && (periodic_[a] || domain.lower[a] > 0)) return false;
      if (s[a] > domain.upper[a] + 1e-13 && (periodic_[a] || domain.upper[a] < 1)) return false;
    }
    return true;
  }

  // Whether the ranks find exactly the pairs within `reach`: each from both ends in a full shell, and once in
  // a half. `all` is the census, and its ids count from 0.
  void require_pairs(const std::vector<Holding>& holdings, const std::vector<Particle>& all, double reach,
                     hc::Shell shell) const {
    const bool is_half = shell == hc::Shell::half;
    std::vector<Pair> found;
    for (const auto& [particles, owned] : holdings) {
      std::vector<Image> images;
      for (const auto& [id, x] : particles) {
        const std::optional<Image> turns = image(x, all.at(id).x);
        if (!turns) FAIL("a ghost of particle " << id << " is not where an image of it is");
        images.push_back(*turns);
      }
      for (std::size_t i = 0; i < owned; ++i) {
        for (std::size_t j = is_half ? i + 1 : 0; j < particles.size(); ++j) {
          if (j == i || square(sum(particles[j].x, particles[i].x, -1)) > 1.1 * reach * reach) continue;
          const Pair pair{particles[i].id, particles[j].id, images[j]};
          const Pair listed = is_half ? std::min(pair, pair.reversed()) : pair;
          if (is_within(listed, all, reach)) found.push_back(listed);
        }
      }
    }
    // Each process checks a share.
    int process = 0;
    int processes = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &process);
    MPI_Comm_size(MPI_COMM_WORLD, &processes);
    found = gather(found);
    std::erase_if(found, [&](const Pair& pair) { return pair.first % processes != process; });
    std::ranges::sort(found);
    std::vector<Pair> expected;
    for (std::int64_t i = process; i < std::ssize(all); i += processes) {
      for (std::int64_t j = 0; j < std::ssize(all); ++j) add_pairs(i, j, all, reach, is_half, expected);
    }
    REQUIRE(found.size() == expected.size());
    REQUIRE((found == expected));
  }

 private:
  struct Pair {
    std::int64_t first;
    std::int64_t second;
    Image image;  // of the second
    auto operator<=>(const Pair&) const = default;
    Pair reversed() const { return {second, first, {-image[0], -image[1], -image[2]}}; }
  };

  static Triple sum(const Triple& a, const Triple& b, double sign = 1) {
    return {a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2]};
  }
  static Triple times(const Triple& row, const std::array<Triple, 3>& matrix) {
    return sum(sum(sum({}, matrix[0], row[0]), matrix[1], row[1]), matrix[2], row[2]);
  }
  static double square(const Triple& a) { return a[0] * a[0] + a[1] * a[1] + a[2] * a[2]; }

  bool is_within(const Pair& pair, const std::vector<Particle>& all, double reach) const {
    const Triple shift = times({1.0 * pair.image[0], 1.0 * pair.image[1], 1.0 * pair.image[2]}, edges_);
    return square(sum(sum(all[pair.second].x, all[pair.first].x, -1), shift)) < reach * reach;
  }

  void add_pairs(std::int64_t i, std::int64_t j, const std::vector<Particle>& all, double reach, bool is_half,
                 std::vector<Pair>& pairs) const {
    const Triple way = times(sum(all[j].x, all[i].x, -1), inverse_);
    Image first{};
    Image last{};
    for (int a = 0; a < 3; ++a) {
      const double span = 1.01 * reach * std::sqrt(square({inverse_[0][a], inverse_[1][a], inverse_[2][a]}));
      first[a] = periodic_[a] ? static_cast<int>(std::ceil(-way[a] - span)) : 0;
      last[a] = periodic_[a] ? static_cast<int>(std::floor(-way[a] + span)) : 0;
    }
    for (int x = first[0]; x <= last[0]; ++x) {
      for (int y = first[1]; y <= last[1]; ++y) {
        for (int z = first[2]; z <= last[2]; ++z) {
          const Pair pair{i, j, {x, y, z}};
          const bool counts = is_half ? pair < pair.reversed() : pair != pair.reversed();
          if (counts && is_within(pair, all, reach)) pairs.push_back(pair);
        }
      }
    }
  }

  static constexpr std::array<Triple, 3> unit{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  std::array<Triple, 3> edges_ = unit;
  std::array<Triple, 3> inverse_ = unit;
  Triple origin_{};
  std::array<bool, 3> periodic_{};
  double precision_;
};
