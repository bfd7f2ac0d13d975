// The spatial domains of the PP ranks. A molecule belongs to the domain that holds its oxygen.
#pragma once

#include "vec.hpp"

#include <vector>

namespace md {

struct Region {
  Vec3d low, high;

  double squared_distance_to(Vec3d point) const;
};

// A periodic image of a domain that needs some of this domain's molecules as ghosts.
struct Importer {
  int domain;
  Region region;  // where that image lies
  Vec3d shift;    // takes a position from here to the importer's own frame
};

class Domains {
 public:
  // `reach` is the largest distance between the oxygens of two molecules that may interact.
  Domains(Vec3d box, int count, double reach);

  Vec3i shape() const { return shape_; }
  Region region(int domain) const { return region_at(place_of(domain)); }
  // `position` is in the box.
  int owner(Vec3d position) const;
  // Half of the images within reach, so that each pair of molecules meets on one rank only. Domains may
  // be thinner than the reach, and a domain may import from itself.
  std::vector<Importer> importers(int domain) const;

 private:
  Vec3i place_of(int domain) const;
  int domain_at(Vec3i place) const { return (place.x * shape_.y + place.y) * shape_.z + place.z; }
  Region region_at(Vec3i place) const;

  Vec3d box_;
  double reach_;
  Vec3i shape_;
  Vec3d width_;
};

}  // namespace md
