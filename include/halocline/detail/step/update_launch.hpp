// What the untyped side of Halo::update and the code that is compiled with the user's function tell each
// other.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/detail/step/deliveries.hpp>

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

// Where a local rank's results go.
struct UpdateTarget {
  int local;
  Box<3> cells;  // as x, y and z
  Order order;
  std::byte* aside;  // dense arrays that take the fields' place, one after another; or null
};

// The user's function, with its fields and its reduction.
class UpdateWork : Immovable {
 public:
  [[nodiscard]] virtual FusedKernels fused_kernels(Order order) const = 0;
  [[nodiscard]] virtual Span<const std::byte> function(int local) const = 0;
  // The same for all calls whose functions and fields have the same types.
  [[nodiscard]] virtual const void* kind() const = 0;
  [[nodiscard]] virtual std::size_t bytes_aside(std::int64_t cells) const = 0;
  // The first gives the arrays aside the old values, if the function takes them. The second gives the fields
  // the results.
  virtual void copy_aside(const UpdateTarget& target, Device device, Stream stream) const = 0;
  virtual void copy_back(const UpdateTarget& target, Device device, Stream stream) const = 0;
  virtual void run_on_cpu(const UpdateTarget& target) const = 0;
  // These two work on the current GPU.
  virtual void launch(const UpdateTarget& target, Stream stream, const UpdateLaunch& launch,
                      std::uint32_t blocks) const = 0;
  virtual void reduce(int local, Stream stream, const void* partials, std::uint32_t count) const = 0;

 protected:
  ~UpdateWork() = default;
};

}  // namespace halocline::detail
