// What the Halos of a grid tell it, because its boxes depend on their fields and walls.
#pragma once

#include <halocline/detail/decomposition/decomposition.hpp>

#include <algorithm>
#include <memory>
#include <mutex>

namespace halocline::detail {

// What the fields of some Halos mean for several steps after one exchange.
struct GhostKinds {
  // Whether some field has these beyond the edges that are not periodic.
  bool open = false;      // no Wall at all
  bool mirrored = false;  // only mirrors whose images a symmetric stencil can compute
  bool other = false;
  bool are_refilled = false;  // by Selection::walls_only
  WideIndex layers{};         // the most that any field gets whole, on both sides of each axis

  [[nodiscard]] bool has_fields() const { return open || mirrored || other; }

  void add(const GhostKinds& more) {
    open = open || more.open;
    mirrored = mirrored || more.mirrored;
    other = other || more.other;
    are_refilled = are_refilled || more.are_refilled;
    for (int axis = 0; axis < max_axes; ++axis) layers[axis] = std::max(layers[axis], more.layers[axis]);
  }
};

class HaloMarks {
 public:
  // Notes a new Halo, whose `ghosts` count for as long as it keeps them. Returns false if the interior has
  // been handed out already, and holds cells that this Halo exchanges.
  bool add(const ExtraLayers& layers, const std::shared_ptr<const GhostKinds>& ghosts) {
    const std::lock_guard lock(mutex_);
    ghosts_.erase_if([](const std::weak_ptr<const GhostKinds>& each) { return each.expired(); });
    ghosts_.push_back(ghosts);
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
  [[nodiscard]] GhostKinds ghosts() {
    const std::lock_guard lock(mutex_);
    GhostKinds all;
    for (const std::weak_ptr<const GhostKinds>& each : ghosts_) {
      if (const std::shared_ptr<const GhostKinds> kinds = each.lock()) all.add(*kinds);
    }
    return all;
  }

 private:
  std::mutex mutex_;
  ExtraLayers layers_;
  bool are_final_ = false;
  Vector<std::weak_ptr<const GhostKinds>> ghosts_;
};

}  // namespace halocline::detail
