#include <catch2/catch_test_macros.hpp>

#include <random>

#include "pp_pme/ewald.hpp"
#include "pp_pme/packing.hpp"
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
  REQUIRE(md::default_grid_points(2.5, 0.9) == 24);
  REQUIRE(md::default_grid_points(3, 1) == 28);
  REQUIRE(md::default_grid_points(4, 1) == 36);
  REQUIRE(md::default_grid_points(5, 1) == 42);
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

TEST_CASE("a packed molecule comes back to within half a unit, modulo the period") {
  std::mt19937 random(2);
  const md::Vec3d period{2, 7.3, 1000};
  const md::ShapePacking packing(period, 0.1);
  for (int trial = 0; trial < 2000; ++trial) {
    const Molecule noise = jitter(random, 0.1);
    const md::Vec3d oxygen = (trial % 2 == 0 ? 1 : 3e4) * noise.o;
    const md::Bonds<double> bonds =
        trial < 2 ? md::Bonds<double>{{0.1, 0, -0.1}, {-0.1, 0.1, 0}} : md::Bonds<double>{noise.h1, noise.h2};
    const md::Packed packed = packing.pack(oxygen, bonds);
    for (int axis = 0; axis < 3; ++axis) {
      const double found = packing.oxygen(packed)[axis];
      REQUIRE(std::abs(found) <= period[axis] / 2);
      REQUIRE(std::abs(std::remainder(found - oxygen[axis], period[axis])) < 7.5e-9 * period[axis]);
      for (int atom = 0; atom < 3; ++atom)
        REQUIRE(std::abs(packing.bond(packed, atom)[axis] - bonds.atoms()[atom][axis]) < 2e-7);
    }
  }
}

TEST_CASE("a packed force keeps its digits at any size, and one that is not finite stays so") {
  const auto repacked = [](md::Vec3f force) {
    return md::ForcePacking::unpack(md::ForcePacking::pack(force));
  };
  std::mt19937 random(3);
  for (int power = -40; power <= 55; ++power) {
    const float size = std::ldexp(1.0F, power);
    const float below = std::nextafter(size, 0.0F);
    for (const md::Vec3f force :
         {jitter(random, size).o.as<float>(), {size, 0, 0}, {0, below, 0}, {0, 0, -below}})
      REQUIRE(length((repacked(force) - force).as<double>()) <= 1.2e-5 * length(force.as<double>()));
  }
  REQUIRE(length(repacked({})) == 0);
  for (const float wrong : {NAN, INFINITY, -1e30F}) REQUIRE(std::isnan(length(repacked({1, wrong, 2}))));
}
