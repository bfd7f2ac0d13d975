#include <catch2/catch_test_macros.hpp>

#include <random>

#include "pp_pme/ewald.hpp"
#include "pp_pme/settle.hpp"

namespace {

using Molecule = md::Triple<double>;

Molecule jitter(std::mt19937& random, double size, Molecule molecule = {}) {
  std::uniform_real_distribution<double> noise(-size, size);
  for (int atom = 0; atom < 3; ++atom) molecule[atom] += {noise(random), noise(random), noise(random)};
  return molecule;
}

// The same constraints by iteration.
Molecule shake(const Molecule& before, Molecule x) {
  for (int sweep = 0; sweep < 3 * 200; ++sweep) {
    const int a = sweep % 3;
    const int b = (a + 1) % 3;
    const double bond = a == 1 ? md::hh_distance : md::oh_distance;
    const md::Vec3d along = before[a] - before[b];
    const md::Vec3d now = x[a] - x[b];
    const double pull =
        (bond * bond - dot(now, now)) / (2 * dot(now, along) * (1 / md::mass_of(a) + 1 / md::mass_of(b)));
    x[a] += (pull / md::mass_of(a)) * along;
    x[b] -= (pull / md::mass_of(b)) * along;
  }
  return x;
}

}  // namespace

TEST_CASE("SETTLE and the velocity constraint agree with SHAKE") {
  std::mt19937 random(1);
  Molecule x{{1, 1, 1}, {1.1, 1, 1}, {0.97, 1.09, 1}};
  x = shake(x, x);
  for (int step = 0; step < 200; ++step) {
    const Molecule moved = jitter(random, 0.008, x);
    const Molecule settled = md::settle(x, moved);
    x = shake(x, moved);
    const Molecule velocity = jitter(random, 2);
    const Molecule rigid = md::rigid_velocities(x, velocity);
    constexpr double instant = 1e-8;
    Molecule soon = x;
    for (int atom = 0; atom < 3; ++atom) soon[atom] += instant * velocity[atom];
    soon = shake(x, soon);
    for (int atom = 0; atom < 3; ++atom) {
      REQUIRE(length(settled[atom] - x[atom]) < 1e-12);
      REQUIRE(length(rigid[atom] - (1 / instant) * (soon[atom] - x[atom])) < 1e-5);
    }
  }
}

TEST_CASE("beta and the default grid are those of GROMACS for the reference boxes") {
  REQUIRE(std::abs(md::ewald_beta(0.9) - 3.470459193712) < 1e-11);
  REQUIRE(md::default_grid_points(2.5) == 24);
  REQUIRE(md::default_grid_points(3) == 28);
  REQUIRE(md::default_grid_points(4) == 36);
  REQUIRE(md::default_grid_points(5) == 42);
}

TEST_CASE("the polynomials match erf to single precision") {
  for (const double cutoff : {0.3, 1.0, 5.0}) {
    const double beta = md::ewald_beta(cutoff);
    const md::MeshShare share = md::fit_mesh_share(cutoff, beta);
    const auto energy = [&](double r) { return std::erf(beta * r) / r; };
    for (int sample = 5; sample <= 100; ++sample) {
      const double r = cutoff * sample / 100;
      const double h = 1e-5 * cutoff;
      const auto t = static_cast<float>(2 * r * r / (cutoff * cutoff) - 1);
      REQUIRE(std::abs(share.energy(t) - energy(r)) < 3e-7 * beta);
      REQUIRE(std::abs(share.force(t) - (energy(r - h) - energy(r + h)) / (2 * h * r)) <
              3e-7 * beta * beta * beta);
    }
  }
}
