// What the untyped side of Halo::update and the code that is compiled with the user's function tell each
// other.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/detail/grid/deliveries.hpp>

namespace halocline::detail {

// The shell is up to six boxes, and holds all cells that other ranks need. Its tiles come first, and those of
// the interior last.
using UpdateTiles = Tiles<7>;

// The blocks are the leader if there is one, and then one for each tile. The receivers stand among those.
struct UpdateLaunch {
  HaloLinks halo{};
  UpdateTiles tiles{};
  std::uint32_t first_tile = 0;
  std::uint32_t leaders = 0;
  std::uint32_t receivers_at = 0;  // before this tile
  void* partials = nullptr;        // a reduction's result for each tile
};

// Both are null if the kernel cannot deliver the fields.
struct FusedKernels {
  const void* update = nullptr;
  const void* gate = nullptr;
};

// The user's function, with its fields and its reduction.
class UpdateWork {
 public:
  UpdateWork() = default;
  UpdateWork(const UpdateWork&) = delete;
  UpdateWork& operator=(const UpdateWork&) = delete;

  [[nodiscard]] virtual FusedKernels fused_kernels(Order order) const = 0;
  virtual void run_on_cpu(int local, const Box<3>& cells, Order order) const = 0;
  // These two work on the current GPU.
  virtual void launch(int local, Stream stream, const UpdateLaunch& launch, std::uint32_t blocks) const = 0;
  virtual void reduce(int local, Stream stream, const void* partials, std::uint32_t count) const = 0;

 protected:
  ~UpdateWork() = default;
};

}  // namespace halocline::detail
