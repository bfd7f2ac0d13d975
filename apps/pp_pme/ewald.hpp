// The split of the Coulomb sum into a short-range part and a mesh part.
#pragma once

#include "vec.hpp"

#include <vector>

namespace md {

inline constexpr int spline_order = 4;

// The beta that makes erfc(beta * cutoff) equal to 1e-5.
double ewald_beta(double cutoff);

// In nm. A short cut-off leaves sharper features to the mesh, so below 0.9 nm it shrinks, which keeps the
// error of the energy at about 1e-4.
double default_grid_spacing(double cutoff);

// The fewest even points at the default spacing or finer whose number has no prime factor above 7.
int default_grid_points(double box_length, double cutoff);

// One axis of the separable part of the influence function: exp(-pi^2 m^2 / beta^2) times the B-spline
// modulus, and the wave number m itself, for each grid frequency.
struct Mode {
  double wave_number;
  double weight;
};
std::vector<Mode> modes_along(int points, double box_length, double beta);

// A polynomial in t = 2 r^2 / cutoff^2 - 1. Unlike erfc and exp, it vectorises.
struct Polynomial {
  static constexpr int terms = 13;
  float coefficient[terms];

  HALOCLINE_HOST_DEVICE float operator()(float t) const {
    float value = coefficient[terms - 1];
    for (int power = terms - 2; power >= 0; --power) value = value * t + coefficient[power];
    return value;
  }
};

// What the mesh already holds of a pair inside the cut-off: erf(beta r) / r, and its force divided by r.
struct MeshShare {
  Polynomial energy;
  Polynomial force;
};
MeshShare fit_mesh_share(double cutoff, double beta);

}  // namespace md
