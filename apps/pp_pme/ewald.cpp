#include "ewald.hpp"

#include <array>
#include <numbers>

namespace md {
namespace {

bool has_small_factors(int number) {
  for (const int prime : {2, 3, 5, 7}) {
    while (number % prime == 0) number /= prime;
  }
  return number == 1;
}

// Interpolates at the Chebyshev nodes, then expands in powers of t.
template <class Function>
Polynomial fit(double cutoff, const Function& function) {
  constexpr int terms = Polynomial::terms;
  std::array<double, terms> powers{};
  std::array<double, terms> chebyshev{1};
  std::array<double, terms> previous{};
  for (int degree = 0; degree < terms; ++degree) {
    double weight = 0;
    for (int node = 0; node < terms; ++node) {
      const double angle = std::numbers::pi * (node + 0.5) / terms;
      weight += function(cutoff * std::sqrt((std::cos(angle) + 1) / 2)) * std::cos(degree * angle);
    }
    const double twice_but_first = degree == 0 ? 1 : 2;
    std::array<double, terms> next{};
    for (int power = 0; power < terms; ++power) {
      powers[power] += twice_but_first * weight / terms * chebyshev[power];
      next[power] = (power > 0 ? twice_but_first * chebyshev[power - 1] : 0) - previous[power];
    }
    previous = chebyshev;
    chebyshev = next;
  }
  Polynomial polynomial{};
  for (int power = 0; power < terms; ++power)
    polynomial.coefficient[power] = static_cast<float>(powers[power]);
  return polynomial;
}

}  // namespace

double ewald_beta(double cutoff) {
  constexpr double tolerance = 1e-5;
  double low = 0;
  double high = 8;
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = (low + high) / 2;
    (std::erfc(middle) > tolerance ? low : high) = middle;
  }
  return low / cutoff;
}

double default_grid_spacing(double cutoff) { return cutoff < 0.9 ? 0.12 * std::pow(cutoff / 0.9, 2) : 0.12; }

int default_grid_points(double box_length, double cutoff) {
  int points = 2 * spline_order;
  while (points * default_grid_spacing(cutoff) < box_length || !has_small_factors(points)) points += 2;
  return points;
}

std::vector<Mode> modes_along(int points, double box_length, double beta) {
  std::vector<Mode> modes;
  for (int index = 0; index < points; ++index) {
    const double m = (2 * index < points ? index : index - points) / box_length;
    // The transform of the order-4 spline's values at the knots: 1/6, 2/3, 1/6.
    const double spline = (2 + std::cos(2 * std::numbers::pi * index / points)) / 3;
    const double exponent = std::numbers::pi * m / beta;
    modes.push_back({m, std::exp(-exponent * exponent) / (spline * spline)});
  }
  return modes;
}

MeshShare fit_mesh_share(double cutoff, double beta) {
  const auto energy = [&](double r) { return std::erf(beta * r) / r; };
  const auto force = [&](double r) {
    return (energy(r) - 2 * beta * std::numbers::inv_sqrtpi * std::exp(-beta * beta * r * r)) / (r * r);
  };
  return {fit(cutoff, energy), fit(cutoff, force)};
}

}  // namespace md
