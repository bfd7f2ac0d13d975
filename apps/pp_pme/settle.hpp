// The constraints of rigid water.
#pragma once

#include "water.hpp"

namespace md {

// SETTLE (Miyamoto and Kollman, 1992): the rigid molecule that `moved` becomes under forces along the
// bonds of `before`. NaN if the molecule has turned too far for one to exist.
HALOCLINE_HOST_DEVICE inline Triple<double> settle(const Triple<double>& before,
                                                   const Triple<double>& moved) {
  // The molecule at rest: O at (0, ra), the hydrogens at (-rc, -rb) and (rc, -rb).
  const double rc = hh_distance / 2;
  const double height = std::sqrt(oh_distance * oh_distance - rc * rc);
  const double ra = 2 * hydrogen_mass / molecule_mass * height;
  const double rb = height - ra;

  const Vec3d centre =
      moved.o + (hydrogen_mass / molecule_mass) * (moved.h1 - moved.o + (moved.h2 - moved.o));
  const Vec3d z = unit(cross(before.h1 - before.o, before.h2 - before.o));
  const Vec3d x = unit(cross(moved.o - centre, z));
  const Vec3d y = cross(z, x);
  const auto into_plane = [&](Vec3d v) { return Vec3d{dot(v, x), dot(v, y), dot(v, z)}; };
  const Vec3d b0 = into_plane(before.h1 - before.o);
  const Vec3d c0 = into_plane(before.h2 - before.o);
  const Vec3d a1 = into_plane(moved.o - centre);
  const Vec3d b1 = into_plane(moved.h1 - centre);
  const Vec3d c1 = into_plane(moved.h2 - centre);

  // The constraint forces lie in the old plane, so the heights above it fix the two tilts.
  const double sin_phi = a1.z / ra;
  const double cos_phi = std::sqrt(1 - sin_phi * sin_phi);
  const double sin_psi = (b1.z - c1.z) / (2 * rc * cos_phi);
  const double cos_psi = std::sqrt(1 - sin_psi * sin_psi);
  const Vec3d a2{0, ra * cos_phi, a1.z};
  const Vec3d b2{-rc * cos_psi, -rb * cos_phi - rc * sin_psi * sin_phi, b1.z};
  const Vec3d c2{rc * cos_psi, -rb * cos_phi + rc * sin_psi * sin_phi, c1.z};

  // They exert no torque, which fixes the turn within the plane.
  const double alpha = b0.x * b2.x + b0.y * b2.y + c0.x * c2.x + c0.y * c2.y;
  const double beta = b0.x * b2.y - b0.y * b2.x + c0.x * c2.y - c0.y * c2.x;
  const double gamma = b0.x * b1.y - b0.y * b1.x + c0.x * c1.y - c0.y * c1.x;
  const double norm = alpha * alpha + beta * beta;
  const double sine = (alpha * gamma - beta * std::sqrt(norm - gamma * gamma)) / norm;
  const double cosine = std::sqrt(1 - sine * sine);
  const auto turned = [&](Vec3d v) {
    return centre + ((v.x * cosine - v.y * sine) * x + (v.x * sine + v.y * cosine) * y + v.z * z);
  };
  return {turned(a2), turned(b2), turned(c2)};
}

// The velocities after the impulses along the three bonds that stop every bond from stretching.
HALOCLINE_HOST_DEVICE inline Triple<double> rigid_velocities(const Triple<double>& x,
                                                             const Triple<double>& v) {
  const double o = 1 / oxygen_mass;
  const double h = 1 / hydrogen_mass;
  const Vec3d a = unit(x.o - x.h1);
  const Vec3d b = unit(x.h1 - x.h2);
  const Vec3d c = unit(x.h2 - x.o);
  const Vec3d stretching{dot(a, v.o - v.h1), dot(b, v.h1 - v.h2), dot(c, v.h2 - v.o)};
  // How an impulse along one bond stretches each of the three; solved by Cramer's rule.
  const Vec3d by_a{o + h, -h * dot(a, b), -o * dot(a, c)};
  const Vec3d by_b{-h * dot(a, b), 2 * h, -h * dot(b, c)};
  const Vec3d by_c{-o * dot(a, c), -h * dot(b, c), o + h};
  const double scale = -1 / dot(by_a, cross(by_b, by_c));
  const Vec3d along_a = (scale * dot(stretching, cross(by_b, by_c))) * a;
  const Vec3d along_b = (scale * dot(stretching, cross(by_c, by_a))) * b;
  const Vec3d along_c = (scale * dot(stretching, cross(by_a, by_b))) * c;
  return {v.o + o * (along_a - along_c), v.h1 + h * (along_b - along_a), v.h2 + h * (along_c - along_b)};
}

}  // namespace md
