// What the Halos of a grid tell it, because its boxes depend on their fields and walls.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace halocline::detail {

// Where an exchange reaches one layer further into a block than the halo is wide.
struct ExtraLayers {
  unsigned staggered = 0;  // a bit for each axis
  unsigned about_cell =
      0;  // a bit for each side with such a mirror: 2 * axis, and the next for the upper one

  friend bool operator==(const ExtraLayers&, const ExtraLayers&) = default;
  friend ExtraLayers operator|(const ExtraLayers& a, const ExtraLayers& b) {
    return {a.staggered | b.staggered, a.about_cell | b.about_cell};
  }
};

// The kinds of field that some Halos have, by what lies beyond the edges that are not periodic.
struct WallKinds {
  bool open = false;      // no Wall at all
  bool mirrored = false;  // only mirrors whose images a symmetric stencil can compute
  bool other = false;
  bool are_refilled = false;  // by Selection::walls_only
};

class HaloMarks {
 public:
  // Notes a new Halo, whose walls count for as long as it keeps `walls`. Returns false if the interior has
  // been handed out already, and holds cells that this Halo exchanges.
  bool add(const ExtraLayers& layers, const std::shared_ptr<const WallKinds>& walls) {
    const std::lock_guard lock(mutex_);
    std::erase_if(walls_, [](const std::weak_ptr<const WallKinds>& each) { return each.expired(); });
    walls_.push_back(walls);
    if (!are_final_) layers_ = layers_ | layers;
    return (layers_ | layers) == layers_;
  }

  // The answer never changes, so that an interior and a boundary always fit together.
  [[nodiscard]] ExtraLayers final_layers() {
    const std::lock_guard lock(mutex_);
    are_final_ = true;
    return layers_;
  }

  // Of the Halos that live.
  [[nodiscard]] WallKinds walls() {
    const std::lock_guard lock(mutex_);
    WallKinds all;
    for (const std::weak_ptr<const WallKinds>& each : walls_) {
      const std::shared_ptr<const WallKinds> kinds = each.lock();
      if (!kinds) continue;
      all = {all.open || kinds->open, all.mirrored || kinds->mirrored, all.other || kinds->other,
             all.are_refilled || kinds->are_refilled};
    }
    return all;
  }

 private:
  std::mutex mutex_;
  ExtraLayers layers_;
  bool are_final_ = false;
  std::vector<std::weak_ptr<const WallKinds>> walls_;
};

}  // namespace halocline::detail
