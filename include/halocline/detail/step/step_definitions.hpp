// The functions of halo_base.hpp that run the user's computation with the exchange.
#pragma once

#include <halocline/detail/halo/halo_base.hpp>
#include <halocline/detail/halo/halo_engine.hpp>

namespace halocline::detail {

inline HaloState& state_for_step(const Engine& halo) {
  HaloState& state = HaloState::of(halo);
  if (!state.why_no_step.empty()) {
    misuse("plan '", halo.info().name, "' cannot run update or a HaloKernel, because ", state.why_no_step,
           ": call for_each, and then exchange");
  }
  return state;
}

HALOCLINE_DEFINE void check_result(Engine& halo, int local, const Array& result) {
  if (result.bytes != result.type.size)
    misuse("a Reduction needs one element for its result, but was given ", result.bytes / result.type.size);
  Recording::note(result.data);
  CheckedMemory& known = state_for_step(halo).rank(local).result;
  if (!known.holds(result)) known = check_memory(*halo.context(), local, result, "the result of a Reduction");
}

// Gives the next step its fields.
inline void bind_outputs(Engine& halo, FieldList fields) {
  const PlannedFields& planned = state_for_step(halo).fields.planned;
  bind_fields(halo, fields, Direction::forward);
  planned.expect_apart(fields, 0, "a step cannot write the same memory twice");
}

// One call of Halo::update.
class UpdateCall {
 public:
  UpdateCall(Engine& halo, FieldList fields, const UpdateWork& work)
      : halo_(halo), state_(HaloState::of(halo)), work_(work), kernels_(work.fused_kernels(state_.order())) {
    for (int local = 0; local < halo.context()->local_size(); ++local)
      writes_aside_ = state_.rank(local).in_place.may_read(halo, local, fields, work) || writes_aside_;
    for (int local = 0; writes_aside_ && local < halo.context()->local_size(); ++local) {
      HaloState::Rank& rank = state_.rank(local);
      rank.in_place.make_room(halo.context()->device(local), work.bytes_aside(rank.cells.size()));
    }
  }

  void run(const Streams& streams) {
    // A smaller interior is done sooner than the streams could part and join.
    constexpr std::uint32_t least_tiles_to_overlap = 128;
    bool fused = kernels_.update != nullptr && !writes_aside_;
    for (const HaloState::Rank& rank : state_.ranks) {
      fused = fused && rank.fused && rank.fused->why_not().empty();
      if (!rank.fused) continue;
      const UpdateTiling& tiling = rank.fused->tiling();
      overlaps_ = overlaps_ || tiling.tiles.size() - tiling.shell_tiles >= least_tiles_to_overlap;
    }
    overlaps_ = overlaps_ && !fused && !writes_aside_;
    const StepWork queue = [this](Stage stage, const Streams& on) {
      for (int local = 0; local < on.size(); ++local) queue_stage(stage, local, on[local]);
    };
    fused ? halo_.run_fused(streams, queue) : halo_.run_amid(streams, overlaps_, queue);
  }

 private:
  void queue_stage(Stage stage, int local, Stream stream) {
    const HaloState::Rank& rank = state_.rank(local);
    const UpdateTarget target{local, rank.cells, state_.order(),
                              writes_aside_ ? rank.in_place.room() : nullptr};
    const Device device = halo_.context()->device(local);
    const bool copies = stage == Stage::before && writes_aside_;
    if (copies) work_.copy_aside(target, device, stream);
    if (rank.fused) {
      queue_on_gpu(stage, target, stream);
    } else if (stage == Stage::before) {
      work_.run_on_cpu(target);
    }
    if (copies) work_.copy_back(target, device, stream);
  }

  void queue_on_gpu(Stage stage, const UpdateTarget& target, Stream stream) {
    const int local = target.local;
    const HaloState::Rank& rank = state_.rank(local);
    const DeviceGuard guard(halo_.context()->device(local));
    const std::uint32_t all = rank.fused->tiling().tiles.size();
    if (stage == Stage::after) {
      // The exchange has filled these too, but before the interior's cells were there.
      if (overlaps_) rank.fused->copy_own_ghosts(stream, halo_.bases(local));
      return work_.reduce(local, stream, rank.fused->partials(), all);
    }
    if (stage == Stage::instead) {
      const UpdateLaunch& launch = rank.fused->fused_update(kernels_);
      return work_.launch(target, stream, launch, launch.leaders + all + launch.halo.links.receivers);
    }
    const std::uint32_t early = overlaps_ ? rank.fused->tiling().shell_tiles : all;
    const std::uint32_t first = stage == Stage::before ? 0 : early;
    const std::uint32_t end = stage == Stage::before ? early : all;
    if (first < end) work_.launch(target, stream, rank.fused->plain_update(first), end - first);
  }

  Engine& halo_;
  HaloState& state_;
  const UpdateWork& work_;
  FusedKernels kernels_;
  bool writes_aside_ = false;
  bool overlaps_ = false;
};

HALOCLINE_DEFINE void run_update(Engine& halo, const Streams& streams, FieldList fields,
                                 const UpdateWork& work) {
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

inline HaloLinks plan_kernel(const Engine& halo, const KernelDescription& kernel) {
  const Context& context = *halo.context();
  const HaloState::Rank& rank = state_for_step(halo).rank(0);
  const PlannedFields& fields = HaloState::of(halo).fields.planned;
  if (context.local_size() > 1) misuse("a HaloKernel needs a process for each rank; Halo::update does not");
  if (!rank.fused) misuse("a HaloKernel needs a GPU, and rank ", context.rank(0), " runs on the CPU");
  const auto handle = [](int axes, const std::vector<ElementType>& types) {
    std::string text = cat("DeviceHalo<", axes);
    for (const ElementType& type : types) text += cat(", ", type.name);
    return text + ">";
  };
  std::vector<ElementType> planned;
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
    : halo_(engine_of(halo).weak_from_this()) {
  collectively(halo.comm(), "making a HaloKernel", [&] { links_ = plan_kernel(engine_of(halo), kernel); });
}

HALOCLINE_DEFINE void KernelPlan::run(Stream stream, FieldList fields,
                                         const std::function<void(Stream)>& launch) const {
  const std::shared_ptr<Engine> halo = halo_.lock();
  if (!halo) misuse("the Halo of this HaloKernel has been destroyed, or the HaloKernel moved from");
  bind_outputs(*halo, fields);
  const StepWork queue = [&](Stage stage, const Streams& on) {
    if (stage == Stage::after) return;
    const DeviceGuard guard(halo->context()->device(0));
    launch(on[0]);
  };
  links_.links.counters != nullptr ? halo->run_fused(stream, queue) : halo->run_amid(stream, false, queue);
}

}  // namespace halocline::detail
