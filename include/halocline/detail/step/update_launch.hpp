// What the untyped side of Halo::update and the code that is compiled with the user's function tell each
// other.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/detail/decomposition/decomposition.hpp>
#include <halocline/detail/step/deliveries.hpp>

namespace halocline::detail {

// The kernels that one function is compiled into.
enum class UpdateVariant {
  plain,
  tight,    // with fewer registers
  putting,  // with more, for links over a network
};

// The shell is up to six boxes, and holds all cells that other ranks need. Its tiles come first, and those of
// the interior last.
using UpdateTiles = Tiles<7>;

// Up to this many bytes in all fields of a cell, a thread has the registers to compute several cells at once.
inline constexpr int most_light_cell_bytes = 8;

// A block of plain fields has fewer cells than this along each axis.
inline constexpr std::int64_t longest_update = 1 << 30;

// The blocks are the leader if there is one, and then one for each tile. The receivers stand among those.
struct UpdateLaunch {
  HaloLinks halo{};
  UpdateTiles tiles{};
  std::uint32_t first_tile = 0;
  std::uint32_t leaders = 0;
  std::uint32_t receivers_at = 0;  // before this tile
  void* partials = nullptr;        // a reduction's result for each tile
  UpdateVariant variant = UpdateVariant::plain;
};

// All are null if the kernel cannot deliver the fields.
struct FusedKernels {
  std::array<const void*, 3> variants{};  // the plain one stands in for those that are not compiled
  const void* gate = nullptr;

  [[nodiscard]] const void* of(UpdateVariant variant) const {
    return variants[static_cast<std::size_t>(variant)];
  }
};

// The blocks of a local rank, as this process numbers them.
struct UpdateBlocks {
  const Decomposition& grid;
  int local;
  int first;
  int end;
  Device device;
  Stream stream{};
  std::byte* aside = nullptr;     // if not null, room for results that must not reach the fields yet
  std::byte* partials = nullptr;  // on a GPU, room for a reduction's result for each tile
};

// The user's function, with its fields and its reduction.
class UpdateWork : Immovable {
 public:
  [[nodiscard]] virtual FusedKernels fused_kernels(Order order) const = 0;
  [[nodiscard]] virtual Span<const std::byte> function(int block) const = 0;
  // The same for all calls whose functions and fields have the same types.
  [[nodiscard]] virtual const void* kind() const = 0;
  // Computes all cells, and the reduction. What has gone aside is then copied to the fields.
  virtual void compute(const UpdateBlocks& blocks) const = 0;
  // These two are for plain fields, and work on the current GPU.
  virtual void launch(int local, Order order, Stream stream, const UpdateLaunch& launch,
                      std::uint32_t blocks) const = 0;
  virtual void reduce(int local, Stream stream, const void* partials, std::uint32_t count) const = 0;

 protected:
  ~UpdateWork() = default;
};

}  // namespace halocline::detail
