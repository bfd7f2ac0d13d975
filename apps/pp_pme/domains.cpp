#include "domains.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace md {
namespace {

Vec3d width_of(Vec3d box, Vec3i shape) { return {box.x / shape.x, box.y / shape.y, box.z / shape.z}; }

Vec3i shape_with_fewest_ghosts(Vec3d box, int count, double reach) {
  Vec3i best;
  double least = std::numeric_limits<double>::infinity();
  for (int x = count; x >= 1; --x) {
    if (count % x != 0) continue;
    for (int y = count / x; y >= 1; --y) {
      if (count / x % y != 0) continue;
      const Vec3i shape{x, y, count / x / y};
      const Vec3d grown = width_of(box, shape) + Vec3d{2 * reach, 2 * reach, 2 * reach};
      if (grown.x * grown.y * grown.z >= least) continue;
      least = grown.x * grown.y * grown.z;
      best = shape;
    }
  }
  return best;
}

}  // namespace

double Region::squared_distance_to(Vec3d point) const {
  Vec3d gap;
  for (int axis = 0; axis < 3; ++axis)
    gap[axis] = std::max({low[axis] - point[axis], point[axis] - high[axis], 0.0});
  return dot(gap, gap);
}

Domains::Domains(Vec3d box, int count, double reach)
    : box_(box),
      reach_(reach),
      shape_(shape_with_fewest_ghosts(box, count, reach)),
      width_(width_of(box, shape_)) {}

Vec3i Domains::place_of(int domain) const {
  return {domain / (shape_.y * shape_.z), domain / shape_.z % shape_.y, domain % shape_.z};
}

Region Domains::region_at(Vec3i place) const {
  const Vec3d low{place.x * width_.x, place.y * width_.y, place.z * width_.z};
  return {low, low + width_};
}

int Domains::owner(Vec3d position) const {
  Vec3i place;
  for (int axis = 0; axis < 3; ++axis) {
    place[axis] = std::clamp(static_cast<int>(position[axis] / width_[axis]), 0, shape_[axis] - 1);
  }
  return domain_at(place);
}

std::vector<Importer> Domains::importers(int domain) const {
  Vec3i range;
  for (int axis = 0; axis < 3; ++axis) range[axis] = static_cast<int>(std::ceil(reach_ / width_[axis]));
  std::vector<Importer> found;
  for (int x = 0; x <= range.x; ++x) {
    for (int y = -range.y; y <= range.y; ++y) {
      for (int z = -range.z; z <= range.z; ++z) {
        if (std::tuple(x, y, z) <= std::tuple(0, 0, 0)) continue;
        const Vec3i image = place_of(domain) + Vec3i{x, y, z};
        Vec3i place;
        Vec3d shift;
        for (int axis = 0; axis < 3; ++axis) {
          place[axis] = (image[axis] % shape_[axis] + shape_[axis]) % shape_[axis];
          const int boxes = (place[axis] - image[axis]) / shape_[axis];
          shift[axis] = box_[axis] * boxes;
        }
        found.push_back({domain_at(place), region_at(image), shift});
      }
    }
  }
  return found;
}

}  // namespace md
