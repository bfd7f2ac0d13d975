// The functions that step.hpp declares.
#pragma once

#include <halocline/detail/halo/halo_base_definitions.hpp>
#include <halocline/detail/step/step.hpp>
#include <halocline/detail/step/update_blocks.hpp>

namespace halocline::detail {

HALOCLINE_DEFINE void check_result(HaloEngine& halo, int local, const Array& result) {
  if (result.bytes != result.type.size)
    misuse("a Reduction needs one element for its result, but was given ", result.bytes / result.type.size);
  Recording::note(result.data);
  CheckedMemory& known = halo.rank(local).result;
  if (!known.holds(result)) known = check_memory(*halo.context(), local, result, "the result of a Reduction");
}

// Gives the next step its fields.
inline void bind_outputs(HaloEngine& halo, FieldList fields) {
  bind_fields(halo, fields, {});
  halo.fields.planned.expect_apart(fields, 0, "a step cannot write the same memory twice");
}

// One call of Halo::update.
class UpdateCall {
 public:
  UpdateCall(HaloEngine& halo, FieldList fields, const UpdateWork& work)
      : halo_(halo), work_(work), ranks_(halo.context()->local_size()) {
    for (int local = 0; local < ranks_; ++local)
      writes_aside_ =
          halo.rank(local).in_place.may_read(halo, blocks_of(local), fields, work) || writes_aside_;
    for (int local = 0; local < ranks_; ++local) make_room(local, fields);
  }

  void run(const Streams& streams) {
    // A smaller interior is done sooner than the streams could part and join.
    constexpr std::uint32_t least_tiles_to_overlap = 128;
    const FusedKernels kernels = work_.fused_kernels(halo_.order());
    bool fused = kernels.gate != nullptr && !writes_aside_;
    bool is_large = false;
    for (const HaloEngine::Rank& rank : halo_.ranks) {
      fused = fused && rank.fused && rank.fused->why_not().empty();
      if (!rank.fused) continue;
      rank.fused->choose(kernels);
      const UpdateTiling& tiling = rank.fused->tiling();
      is_large = is_large || tiling.tiles.size() - tiling.shell_tiles >= least_tiles_to_overlap;
    }
    halo_.enter(streams);
    if (fused && !halo_.prepared().takes_shortcut()) {
      run_fused(halo_.hand_over(streams), kernels);
    } else if (is_large && !writes_aside_) {
      run_overlapped(streams);
    } else {
      for (int local = 0; local < ranks_; ++local) compute(local, streams[local], Cells::all);
      halo_.exchange(streams, {});
      reduce(streams);
    }
    halo_.leave(streams);
  }

 private:
  enum class Cells { all, shell, interior };

  void run_fused(const Streams& streams, const FusedKernels& kernels) {
    for (int local = 0; local < ranks_; ++local) {
      const DeviceGuard guard(device(local));
      const UpdateLaunch& launch = halo_.rank(local).fused->fused_update(kernels);
      work_.launch(local, halo_.order(), streams[local], launch,
                   launch.leaders + launch.tiles.size() + launch.halo.links.receivers);
    }
    reduce(streams);
  }

  void run_overlapped(const Streams& streams) {
    for (int local = 0; local < ranks_; ++local) compute(local, streams[local], Cells::shell);
    halo_.exchange(streams, {.split = true});
    for (int local = 0; local < ranks_; ++local) compute(local, streams[local], Cells::interior);
    halo_.finish(streams);
    // The exchange has filled these too, but before the interior's cells were there.
    for (int local = 0; local < ranks_; ++local) {
      if (const auto& fused = halo_.rank(local).fused)
        fused->copy_own_ghosts(streams[local], halo_.bases(local));
    }
    reduce(streams);
  }

  // Block by block, all cells count as the shell.
  void compute(int local, Stream stream, Cells cells) {
    const DeviceGuard guard(device(local));
    const HaloEngine::Rank& rank = halo_.rank(local);
    if (!goes_by_blocks(local)) {
      const UpdateTiling& tiling = rank.fused->tiling();
      const std::uint32_t first = cells == Cells::interior ? tiling.shell_tiles : 0;
      const std::uint32_t end = cells == Cells::shell ? tiling.shell_tiles : tiling.tiles.size();
      if (first < end)
        work_.launch(local, halo_.order(), stream, rank.fused->plain_update(first), end - first);
    } else if (cells != Cells::interior) {
      UpdateBlocks blocks = blocks_of(local);
      blocks.stream = stream;
      if (writes_aside_) blocks.aside = rank.aside->data();
      if (rank.partials) blocks.partials = rank.partials->data();
      work_.compute(blocks);
    }
  }

  void reduce(const Streams& streams) {
    for (int local = 0; local < ranks_; ++local) {
      if (goes_by_blocks(local)) continue;
      const FusedHalo& fused = *halo_.rank(local).fused;
      const DeviceGuard guard(device(local));
      work_.reduce(local, streams[local], fused.partials(), fused.tiling().tiles.size());
    }
  }

  // In the first call that needs it.
  void make_room(int local, FieldList fields) {
    HaloEngine::Rank& rank = halo_.rank(local);
    const UpdateBlocks blocks = blocks_of(local);
    const bool needs_aside = writes_aside_ && !rank.aside;
    const bool needs_partials = goes_by_blocks(local) && blocks.device.is_gpu() && !rank.partials;
    if (!needs_aside && !needs_partials) return;
    std::int64_t bytes = 0;
    std::size_t tiles = 0;
    for (int block = blocks.first; block < blocks.end; ++block) {
      Vector<CellArray> arrays;
      for (std::size_t i = 0; i < fields.size(); ++i)
        arrays.push_back(
            CellArray::of(*fields[i], block, blocks.grid).aside(nullptr, bytes, fields[i]->type->size));
      if (needs_partials) tiles += CellRange(arrays).tiles().size();
    }
    const DeviceGuard guard(blocks.device);
    const gpu::RelaxedCapture allows_allocation(blocks.device.is_gpu());
    if (needs_aside)
      rank.aside = shared<Allocation>(blocks.device, static_cast<std::size_t>(bytes), Pinning::no);
    if (needs_partials)
      rank.partials = shared<Allocation>(blocks.device, tiles * sizeof(std::uint64_t), Pinning::no);
  }

  [[nodiscard]] bool goes_by_blocks(int local) const {
    const auto& fused = halo_.rank(local).fused;
    return writes_aside_ || !fused || !fused->has_short_strides();
  }
  [[nodiscard]] Device device(int local) const { return halo_.context()->device(local); }
  [[nodiscard]] UpdateBlocks blocks_of(int local) const {
    const Decomposition& grid = *halo_.fields.grid;
    const int rank = halo_.context()->rank(local);
    const int own = halo_.fields.planned[0].own.first;
    return {grid, local, grid.first_block(rank) - own, grid.first_block(rank + 1) - own, device(local)};
  }

  HaloEngine& halo_;
  const UpdateWork& work_;
  int ranks_;
  bool writes_aside_ = false;
};

HALOCLINE_DEFINE void run_update(HaloEngine& halo, const Streams& streams, FieldList fields,
                                 std::size_t functions, const UpdateWork& work) {
  const gpu::TraceRange range(halo.prepared().title.c_str());
  const OwnBlocks& own = halo.fields.planned[0].own;
  if (!own.are_listed) expect_per_rank("a function", static_cast<int>(functions), own.count);
  if (functions != static_cast<std::size_t>(own.count))
    misuse("update needs a std::vector with a function for each of the ", own.count,
           " blocks of this process, but got ", functions);
  if (any_of(halo.fields.rules, [](const GhostRules& rules) { return rules.given().push; }))
    misuse("plan '", halo.info().name,
           "' cannot run update, because a push writes ghosts: call for_each, and then exchange");
  bind_outputs(halo, fields);
  UpdateCall(halo, fields, work).run(streams);
}

// Returns the number of blocks.
inline std::uint32_t check_launch_shape(const KernelDescription& kernel, int& threads) {
  constexpr std::int64_t most_threads = 1024;
  constexpr std::int64_t most_rows = 65535;
  constexpr std::int64_t deepest_block = 64;
  const auto product = [](const std::array<std::int64_t, 3>& sides, std::int64_t most) {
    return std::min(std::min(sides[0], most + 1) * std::min(sides[1], most + 1), most + 1) *
           std::min(sides[2], most + 1);
  };
  const std::int64_t in_block = product(kernel.threads, most_threads);
  const std::int64_t blocks = product(kernel.blocks, INT32_MAX);
  if (in_block == 0 || in_block > most_threads || kernel.threads[2] > deepest_block || blocks == 0 ||
      blocks > INT32_MAX || std::max(kernel.blocks[1], kernel.blocks[2]) > most_rows) {
    misuse("a HaloKernel cannot have ", text_of(kernel.blocks, 3), " blocks of ", text_of(kernel.threads, 3),
           " threads");
  }
  threads = static_cast<int>(in_block);
  return static_cast<std::uint32_t>(blocks);
}

inline HaloLinks plan_kernel(HaloEngine& halo, const KernelDescription& kernel) {
  const Context& context = *halo.context();
  if (!halo.why_not_plain.empty())
    misuse("plan '", halo.info().name, "' cannot run a HaloKernel, because ", halo.why_not_plain,
           ": call update, or launch your kernel and then exchange");
  const HaloEngine::Rank& rank = halo.rank(0);
  const PlannedFields& fields = halo.fields.planned;
  if (context.local_size() > 1) misuse("a HaloKernel needs a process for each rank; Halo::update does not");
  if (!rank.fused) misuse("a HaloKernel needs a GPU, and rank ", context.rank(0), " runs on the CPU");
  const auto handle = [](int axes, const Vector<ElementType>& types) {
    std::string text = cat("DeviceHalo<", axes);
    for (const ElementType& type : types) text += cat(", ", type.name);
    return text + ">";
  };
  Vector<ElementType> planned;
  for (std::size_t i = 0; i < fields.size(); ++i) planned.push_back(*fields[i].type);
  if (kernel.axes != fields[0].axes || kernel.types != planned) {
    misuse("the kernel takes a ", handle(kernel.axes, kernel.types), ", but plan '", halo.info().name,
           "' has a ", handle(fields[0].axes, planned));
  }

  int threads = 0;
  const std::uint32_t blocks = check_launch_shape(kernel, threads);
  const int resident =
      FusedHalo::resident_blocks(context.device(0), kernel.kernel, threads, kernel.shared_bytes);
  if (resident == 0) {
    misuse("a block of ", threads, " threads and ", kernel.shared_bytes,
           " bytes of shared memory does not fit on the GPU of rank ", context.rank(0));
  }
  const std::string obstacle = kernel.is_deliverable
                                   ? rank.fused->why_not()
                                   : "a kernel delivers only elements that are aligned to 4, 8 or 16 bytes";
  if (!obstacle.empty()) {
    if (kernel.reads_ghosts)
      misuse("a HaloKernel on rank ", context.rank(0),
             " cannot read the ghosts that it waits for: ", obstacle);
    return rank.fused->without_links();
  }
  if (kernel.reads_ghosts && blocks > rank.fused->waiting_blocks(resident)) {
    misuse("a HaloKernel of ", blocks, " blocks that reads ghosts could deadlock: on the GPU of rank ",
           context.rank(0), " at most ", rank.fused->waiting_blocks(resident),
           " such blocks may wait. Let fewer blocks loop over the cells");
  }
  return rank.fused->with_links(resident, blocks, kernel.reads_ghosts);
}

HALOCLINE_DEFINE KernelPlan::KernelPlan(const HaloBase& halo, const KernelDescription& kernel)
    : halo_(engine_of(halo).weak_from_this()),
      title_(engine_of(halo).prepared().title),
      device_(halo.comm().device(0)),
      set_up_(engine_of(halo).set_ups()) {
  collectively(halo.comm(), "making a HaloKernel", [&] { links_ = plan_kernel(halo.halo_engine(), kernel); });
  PreparedPlan& plan = engine_of(halo).prepared();
  if (!plan.shortcut) return;
  // Links belong to the other way, and a rank may have them although its neighbour has none. So either all
  // ranks leave the shortcut, or no kernel keeps its links.
  const bool needs_links = plan.way.route.is_by_kernel() || kernel.reads_ghosts;
  if (plan.context->group.reduce(needs_links ? 1 : 0, MPI_MAX) != 0)
    plan.close_shortcut("a HaloKernel can drive it");
  if (plan.takes_shortcut()) links_ = halo.halo_engine().rank(0).fused->without_links();
}

HALOCLINE_DEFINE HaloEngine& KernelPlan::halo() const {
  const std::shared_ptr<Engine> engine = halo_.lock();
  if (!engine) misuse("the Halo of this HaloKernel has been destroyed, or the HaloKernel moved from");
  if (engine->set_ups() != set_up_)
    misuse(title_, " has been planned again since this HaloKernel was made: make it anew");
  return static_cast<HaloEngine&>(*engine);
}

HALOCLINE_DEFINE Stream KernelPlan::begin(Stream stream, FieldList fields) const {
  HaloEngine& engine = halo();
  bind_outputs(engine, fields);
  engine.enter(stream);
  return links_.links.counters != nullptr ? engine.hand_over(stream)[0] : stream;
}

HALOCLINE_DEFINE void KernelPlan::end(Stream stream) const {
  links_.links.counters != nullptr ? halo().leave(stream) : halo().exchange(stream, {});
}

}  // namespace halocline::detail
