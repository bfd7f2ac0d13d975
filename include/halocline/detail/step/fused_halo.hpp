// The tables with which a kernel computes one rank's cells and fills the ghosts that mirror them.
#pragma once

#include <halocline/detail/halo/halo_moves.hpp>
#include <halocline/detail/link/waiting_blocks.hpp>
#include <halocline/detail/plan/prepared_plan.hpp>
#include <halocline/detail/step/fused_exchange.hpp>
#include <halocline/detail/step/update_tiling.hpp>

namespace halocline::detail {

class FusedHalo {
 public:
  // For a rank on a GPU that has one block. It does not communicate.
  FusedHalo(const PreparedPlan& plan, int local, const HaloFields& fields, Vector<Move> sends)
      : device_(plan.context->device(local)),
        rank_(plan.context->rank(local)),
        ranks_per_gpu_(plan.context->topology.sharing().ranks_per_gpu),
        multiprocessors_(gpu::multiprocessors(device_.ordinal())),
        sends_(std::move(sends)) {
    deliveries_.order = fields.grid->options().order;
    std::int64_t cell_bytes = 0;
    for (std::size_t i = 0; i < fields.planned.size(); ++i) {
      cell_bytes += fields.planned[i].type->size;
      for (int axis = 0; axis < max_axes; ++axis) {
        if (std::abs(fields.planned[i].blocks[local].strides.cells[axis]) >
            INT32_MAX / fields.planned[i].type->size)
          has_short_strides_ = false;
      }
    }
    tiling_ = tile_for_update(*fields.grid, rank_, sends_, cell_bytes);
    const auto launches = plan.way.forward.launches(local);
    if (!launches) {
      why_not_ = cat("a kernel cannot drive ", plan.way.route.between_nodes().name);
    } else if (!sends_plain_cells(plan.checked.spec.ranks[local], fields)) {
      why_not_ =
          "its block is empty, its fields differ in their ghosts, or a wall needs more than a copy of one "
          "layer";
    } else if (!tiling_ || !has_short_strides_ || !FusedExchange::can_replace(*launches)) {
      why_not_ = "the block or one of its faces is too large";
    } else {
      exchange_.emplace(plan.way.forward.resources(), local, *launches);
      upload_deliveries(plan, local, fields);
    }
    if (tiling_) partials_.reserve(device_, tiling_->tiles.size() * sizeof(std::uint64_t));
    own_ghosts_.assign(device_, plan.streams[local], copies_within_rank(plan, local));
  }

  // Why the exchange cannot be fused on this rank, whatever the kernel; empty if it can.
  [[nodiscard]] const std::string& why_not() const { return why_not_; }
  // Whether all fit in 32 bits, as the kernel of plain fields needs.
  [[nodiscard]] bool has_short_strides() const { return has_short_strides_; }
  [[nodiscard]] void* partials() const { return partials_.data(); }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return tables_.capacity() + partials_.capacity() + (exchange_ ? exchange_->buffer_bytes() : 0);
  }

  [[nodiscard]] const UpdateTiling& tiling() const {
    if (!tiling_) misuse("update on a GPU takes blocks of fewer than 2^30 cells along each axis");
    return *tiling_;
  }

  // Fills the ghosts that mirror this rank's own cells, on a periodic axis or at a wall.
  void copy_own_ghosts(Stream stream, const Bases& bases) const { own_ghosts_.run(stream, bases); }

  // How many blocks of a kernel may wait, if a multiprocessor holds `resident` of them.
  [[nodiscard]] std::int64_t waiting_blocks(int resident) const {
    return most_waiting_blocks(multiprocessors_, ranks_per_gpu_, resident);
  }

  // For a kernel that leaves the exchange to the plan.
  [[nodiscard]] HaloLinks without_links() const { return {.deliveries = {.order = deliveries_.order}}; }

  // For a kernel of `blocks` that all deliver their cells and count them.
  [[nodiscard]] HaloLinks with_links(int resident, std::uint32_t blocks, bool all_wait) const {
    HaloLinks halo{exchange_->links(std::min<std::int64_t>(blocks, most_receivers(resident))), deliveries_};
    halo.links.totals = {blocks, 0, 0, all_wait ? blocks : halo.links.receivers};
    for (const Move& send : sends_) {
      halo.links.totals.deliveries += weight_of(send.from);
      if (send.to_block != rank_) halo.links.totals.sent += static_cast<std::uint32_t>(send.from.size());
    }
    return halo;
  }

  // Before the launches of a call. The tight kernel is taken unless it spills registers to memory.
  void choose(const FusedKernels& kernels) {
    using enum UpdateVariant;
    if (kernels.of(plain) == chosen_for_) return;
    const bool is_tight = kernels.of(tight) != kernels.of(plain) &&
                          stack_bytes(kernels.of(tight)) <= stack_bytes(kernels.of(plain));
    variant_ = is_tight ? tight : plain;
    chosen_for_ = kernels.of(plain);
  }

  // The tiles from `first` on, without an exchange.
  [[nodiscard]] UpdateLaunch plain_update(std::uint32_t first) const {
    return {.halo = without_links(),
            .tiles = tiling().tiles,
            .first_tile = first,
            .partials = partials(),
            .variant = variant_};
  }

  // The receivers start half way through the interior, when their data has usually come. The rank's GPU must
  // be current.
  [[nodiscard]] const UpdateLaunch& fused_update(const FusedKernels& kernels) {
    const UpdateVariant variant = exchange_->puts() ? UpdateVariant::putting : variant_;
    const void* kernel = kernels.of(variant);
    if (kernel == update_kernel_) return update_;
    // A later rank of this process may need it, and by then this rank's kernel waits for that rank.
    load_kernel(kernels.gate);
    const std::uint32_t shell = tiling().shell_tiles;
    update_ = plain_update(0);
    update_.variant = variant;
    update_.halo = {exchange_->links(most_receivers(resident_blocks(device_, kernel, tile_threads, 0))),
                    deliveries_};
    update_.halo.links.totals = {shell, shell, shell, update_.halo.links.receivers};
    update_.leaders = exchange_->has_links() ? 1 : 0;
    update_.receivers_at = shell + (update_.tiles.size() - shell) / 2;
    update_kernel_ = kernel;
    return update_;
  }

  // How many such blocks a multiprocessor holds.
  static int resident_blocks(Device device, [[maybe_unused]] const void* kernel, [[maybe_unused]] int threads,
                             [[maybe_unused]] std::size_t shared_bytes) {
    const DeviceGuard guard(device);
    int blocks = 0;
    HALOCLINE_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes));
    return blocks;
  }

 private:
  [[nodiscard]] std::size_t stack_bytes([[maybe_unused]] const void* kernel) const {
#if HALOCLINE_HAS_CUDA
    const DeviceGuard guard(device_);
    cudaFuncAttributes attributes{};
    HALOCLINE_CUDA(cudaFuncGetAttributes(&attributes, kernel));
    return attributes.localSizeBytes;
#else
    return 0;
#endif
  }

  static std::uint32_t weight_of(const WideBox& cells) {
    std::uint32_t product = 1;
    for (int axis = 0; axis < max_axes; ++axis) {
      std::uint32_t sum = 0;
      for (std::int64_t i = cells.begin[axis]; i < cells.end[axis]; ++i) sum += delivery_weight(axis, i);
      product *= sum;
    }
    return product;
  }

  // The leader waits too.
  [[nodiscard]] std::int64_t most_receivers(int resident) const {
    return waiting_blocks(std::min(resident, blocks_per_multiprocessor)) - 1;
  }

  // A kernel delivers each of its cells as it is, to the same places for all fields, and writes nothing else.
  [[nodiscard]] bool sends_plain_cells(const RankSpec& spec, const HaloFields& fields) const {
    const WideBox cells = fields.grid->local_box(rank_);
    const auto is_plain = [&](const Move& send) {
      for (int axis = 0; axis < max_axes; ++axis) {
        if (((send.reversed >> static_cast<unsigned>(axis)) & 1U) != 0 && send.from.extent(axis) > 1)
          return false;
      }
      return intersect(send.from, cells) == send.from;
    };
    return !cells.empty() && HaloMoves(fields, {}).are_alike() && spec.fills.empty() &&
           std::all_of(sends_.begin(), sends_.end(), is_plain) &&
           !any_of(spec.sends, [](const Part& part) { return part.is_changed(); });
  }

  [[nodiscard]] Vector<Copy> copies_within_rank(const PreparedPlan& plan, int local) const {
    Vector<Copy> copies;
    for (const Link& link : plan.checked.links[local]) {
      for (std::size_t i = 0; link.peer.rank == rank_ && i < link.sends.parts.size(); ++i) {
        const Part& send = link.sends.parts[i];
        const Array& array = plan.checked.spec.ranks[local].array(send);
        copies.push_back(
            copy_of(send, array.type, send.region, link.receives.parts[i].region, Direction::forward));
      }
    }
    pair_short_runs(copies);
    return copies;
  }

  void upload_deliveries(const PreparedPlan& plan, int local, const HaloFields& fields) {
    const WideGridOptions& grid = fields.grid->options();
    struct Sent {
      int peer;
      std::uint64_t key;
      std::size_t field;
      auto operator<=>(const Sent&) const = default;
    };
    Map<Sent, const LinkTask*> inboxes;
    for (const Link& link : plan.checked.links[local]) {
      for (std::size_t i = 0; link.peer.rank != rank_ && i < link.sends.parts.size(); ++i) {
        const Part& part = link.sends.parts[i];
        inboxes[{part.peer, part.key, static_cast<std::size_t>(part.region.array)}] =
            &exchange_->first_task(part.peer, i);
      }
    }
    Vector<SendBox> boxes;
    Vector<Destination> destinations;
    for (const Move& send : sends_) {
      const Box<3> box = by_speed(send.from, grid.axes, grid.order);
      SendBox& listed = boxes.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        listed.begin[axis] = static_cast<std::int32_t>(box.begin[axis]);
        listed.extent[axis] = static_cast<std::uint32_t>(box.extent(axis));
      }
      listed.first_destination = static_cast<std::uint32_t>(destinations.size());
      listed.is_remote = send.to_block != rank_ ? 1 : 0;
      for (std::size_t field = 0; field < fields.planned.size(); ++field) {
        destinations.push_back(send.to_block != rank_
                                   ? Destination{.inbox = inboxes[{send.to_block, send.key, field}]->inbox}
                                   : in_own_ghosts(send, fields.planned[field], local));
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      deliveries_.inner_begin[axis] = static_cast<std::int32_t>(tiling_->unsent.begin[axis]);
      deliveries_.inner_end[axis] = static_cast<std::int32_t>(tiling_->unsent.end[axis]);
    }
    Vector<ZoneList> zones(zone_count);
    Vector<SendBox> by_zone;
    for (std::uint32_t zone = 1; zone < zone_count; ++zone) {
      ZoneList& list = zones[std::size_t{zone}];
      list.begin = static_cast<std::uint32_t>(by_zone.size());
      for (const SendBox& box : boxes) {
        if (can_occur(zone) && (least_zone(box) & ~zone) == 0) by_zone.push_back(box);
      }
      list.end = static_cast<std::uint32_t>(by_zone.size());
    }
    Tables tables;
    tables.add(zones, deliveries_.zones);
    tables.add(by_zone, deliveries_.boxes);
    tables.add(destinations, deliveries_.destinations);
    tables.upload(device_, plan.streams[local], tables_);
    const std::size_t sectors = tables.size() / table_sector;
    if (!boxes.empty() && sectors <= tile_threads)
      deliveries_.table_sectors = static_cast<std::uint32_t>(sectors);
    deliveries_.row_length = static_cast<std::uint32_t>(tiling_->cells[0]);
    for (const int side : {0, 1}) {
      const ZoneList list = zones[1 << side];
      if (list.end != list.begin + 1) continue;
      const SendBox& box = by_zone[std::size_t{list.begin}];
      const Move& send = sends_[box.first_destination / fields.planned.size()];
      const int x = axis_by_speed(grid.axes, grid.order, 0);
      if (box.is_remote == 0 && fills_zone(box, side) && moves_along_only(send, x))
        deliveries_.own_shift[side] = static_cast<std::int32_t>(send.to.begin[x] - send.from.begin[x]);
    }
  }

  // Whether a thread's cells can lie on all of those sides.
  [[nodiscard]] bool can_occur(std::uint32_t zone) const {
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_narrow = deliveries_.inner_end[axis] - deliveries_.inner_begin[axis] < most_tile_rows;
      if (((zone >> (2 * axis)) & 3U) == 3 && !is_narrow) return false;
    }
    return true;
  }

  // Whether `box` holds all cells that are near that side of x alone.
  [[nodiscard]] bool fills_zone(const SendBox& box, int side) const {
    Box<3> zone = tiling_->unsent;
    zone.begin[0] = side == 0 ? 0 : tiling_->unsent.end[0];
    zone.end[0] = side == 0 ? tiling_->unsent.begin[0] : deliveries_.row_length;
    for (int axis = 0; axis < 3; ++axis) {
      if (box.begin[axis] > zone.begin[axis] ||
          box.begin[axis] + std::int64_t{box.extent[axis]} < zone.end[axis])
        return false;
    }
    return true;
  }

  static bool moves_along_only(const Move& send, int axis) {
    for (int other = 0; other < max_axes; ++other) {
      if (other != axis && send.to.begin[other] != send.from.begin[other]) return false;
    }
    return std::abs(send.to.begin[axis] - send.from.begin[axis]) < 1 << 30;
  }

  // The sides on which all cells of `box` lie.
  [[nodiscard]] std::uint32_t least_zone(const SendBox& box) const {
    std::uint32_t zone = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (box.begin[axis] + static_cast<std::int32_t>(box.extent[axis]) <= deliveries_.inner_begin[axis])
        zone |= 1U << (2 * axis);
      if (box.begin[axis] >= deliveries_.inner_end[axis]) zone |= 2U << (2 * axis);
    }
    return zone;
  }

  static Destination in_own_ghosts(const Move& send, const FieldDescription& field, int local) {
    const FieldBlock& block = field.block(local);
    const View<std::byte, max_axes> cells(nullptr, block.box, block.strides.cells);
    return {.distance = (cells.offset(send.to.begin) - cells.offset(send.from.begin)) * field.type->size};
  }

  Device device_;
  int rank_;
  int ranks_per_gpu_;
  int multiprocessors_;
  Vector<Move> sends_;
  std::optional<UpdateTiling> tiling_;
  bool has_short_strides_ = true;
  std::string why_not_;
  const void* chosen_for_ = nullptr;
  UpdateVariant variant_ = UpdateVariant::plain;
  std::optional<FusedExchange> exchange_;
  Deliveries deliveries_;
  Scratch tables_;
  Scratch partials_;
  CopyList own_ghosts_;
  const void* update_kernel_ = nullptr;  // the one that `update_` is for
  UpdateLaunch update_;
};

}  // namespace halocline::detail
