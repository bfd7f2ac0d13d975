// NCCL's device communicators of this process, and the windows that are registered with them.
#pragma once

#include <halocline/core/stream.hpp>
#include <halocline/detail/tasks/executor.hpp>
#include <halocline/detail/transport/by_kernel/arguments.hpp>
#include <halocline/detail/transport/nccl/communicators.hpp>
#include <halocline/detail/transport/nccl/device/window_range.hpp>

#include <nccl_device.h>

namespace halocline::detail {

class NcclNetwork : Immovable {
 public:
  struct Window {
    int number = 0;
    std::int64_t bytes = 0;
    void* memory = nullptr;
    ncclWindow_t handle = nullptr;
  };

  NcclNetwork(Context& context, std::shared_ptr<NcclCommunicators> nccl)
      : context_(context), nccl_(std::move(nccl)), ranks_(static_cast<std::size_t>(context.local_size())) {}

  ~NcclNetwork() {
    if (job_has_failed()) return;
    for (int local = 0; local < context_.local_size(); ++local) {
      Rank& own = ranks_[local];
      if (own.on_gpu.data() == nullptr) continue;
      const gpu::ScopedDevice scope(context_.device(local).ordinal(), std::nothrow);
      if (!has_sent_all(local)) {
        nccl_->end(true);
        return;
      }
      for (const Window& window : own.windows) release(local, window);
      const auto inside = nccl_->lock();
      ncclDevCommDestroy((*nccl_)[local], &own.communicator);
    }
  }

  // Collective. Throws SetupError with the reason if NCCL cannot serve.
  void start() {
    ncclDevCommRequirements wanted = NCCL_DEV_COMM_REQUIREMENTS_INITIALIZER;
    context_.group.collectively([&] { for_each_gpu([&](int local) { check_support(local); }); });
    wanted.ginConnectionType = has_teams_ ? NCCL_GIN_CONNECTION_FULL : NCCL_GIN_CONNECTION_NONE;
    wanted.ginContextCount = 1;
    together([&](int local) {
      HALOCLINE_NCCL(ncclDevCommCreate((*nccl_)[local], &wanted, &ranks_[local].communicator));
    });
    context_.group.collectively([&] {
      for_each_gpu([&](int local) {
        Rank& own = ranks_[local];
        load_kernel(flush_kernel_slot);
        own.stream.emplace(context_.device(local));
        own.on_gpu.upload(context_.device(local), own.stream->get(), Vector<ncclDevComm>{own.communicator});
      });
    });
  }

  // Whether a local rank can store into the windows of the rank with that number in NCCL.
  [[nodiscard]] bool can_store(int local, int gpu_rank) const {
    const ncclDevComm& own = ranks_[local].communicator;
    return ncclTeamRankIsMember(ncclTeamLsa(own), ncclTeamWorld(own), gpu_rank);
  }

  // For a Parcel.
  [[nodiscard]] const void* on_gpu(int local) const { return ranks_[local].on_gpu.data(); }

  [[nodiscard]] const Vector<Window>& windows(int local) const { return ranks_[local].windows; }
  [[nodiscard]] const Window& window(int local, int number) const {
    return *find_if(windows(local), [&](const Window& each) { return each.number == number; });
  }

  // Where a local rank finds the start of a window of a rank into which it can_store().
  [[nodiscard]] std::byte* address(int local, int number, int gpu_rank) const {
    void* start = nullptr;
    const auto inside = nccl_->lock();
    HALOCLINE_NCCL(ncclGetPeerDevicePointer(window(local, number).handle, 0, gpu_rank, &start));
    return static_cast<std::byte*>(start);
  }

  // Collective. Each local rank gets a window of its own size. It begins where its allocation does: with
  // offsets that differ between ranks, NCCL would put data in the wrong place.
  void add_window(int number, const Vector<std::int64_t>& bytes) {
    try {
      context_.group.collectively([&] {
        for_each_gpu([&](int local) {
          Window& made = ranks_[local].windows.push_back({number, bytes[local]});
          HALOCLINE_NCCL(ncclMemAlloc(&made.memory, static_cast<std::size_t>(made.bytes)));
        });
      });
      together([&](int local) {
        Window& made = ranks_[local].windows.back();
        HALOCLINE_NCCL(ncclCommWindowRegister((*nccl_)[local], made.memory,
                                              static_cast<std::size_t>(made.bytes), &made.handle,
                                              NCCL_WIN_DEFAULT));
      });
    } catch (const SetupError&) {
      remove_window(number);
      throw;
    }
  }

  // All ranks call it, once none uses that window. It waits for no other.
  void remove_window(int number) {
    for_each_gpu([&](int local) {
      ranks_[local].windows.erase_if(
          [&](const Window& each) { return each.number == number && (release(local, each), true); });
    });
  }

 private:
  struct Rank {
    ncclDevComm communicator{};
    Scratch on_gpu;  // a copy of that
    std::optional<OwnedStream> stream;
    Vector<Window> windows;
  };

  void for_each_gpu(FunctionRef<void(int)> action) const {
    for (int local = 0; local < context_.local_size(); ++local) {
      if (!context_.device(local).is_gpu()) continue;
      const DeviceGuard guard(context_.device(local));
      action(local);
    }
  }

  // Collective. For a collective call of NCCL.
  void together(FunctionRef<void(int)> call) const {
    context_.group.call_collective([&] {
      if (context_.first_gpu().is_gpu()) nccl_->group(context_.first_gpu(), [&] { for_each_gpu(call); });
    });
  }

  void check_support(int local) {
    ncclCommProperties_t properties = NCCL_COMM_PROPERTIES_INITIALIZER;
    const auto inside = nccl_->lock();
    HALOCLINE_NCCL(ncclCommQueryProperties((*nccl_)[local], &properties));
    has_teams_ = properties.nLsaTeams > 1;
    if (has_teams_ && properties.ginType == NCCL_GIN_TYPE_NONE) {
      throw SetupError(
          "NCCL finds no network on which a kernel can reach all other nodes. That takes an RDMA card with "
          "GPUDirect, and NCCL_DEBUG=INFO shows what NCCL has tried");
    }
    if (!properties.deviceApiSupport) {
      throw SetupError(
          "NCCL offers no device API here. The GPUs of a node must reach each other's memory, and neither "
          "NCCL_CUMEM_ENABLE nor NCCL_WIN_ENABLE may be 0");
    }
  }

  void release(int local, const Window& window) const noexcept {
    const auto inside = nccl_->lock();
    ncclCommWindowDeregister((*nccl_)[local], window.handle);
    ncclMemFree(window.memory);
  }

  // A kernel may end before its last puts have left. NCCL's wait for them ends only when NCCL is aborted.
  [[nodiscard]] bool has_sent_all(int local) const noexcept try {
    constexpr double patience = 10;
    if (!has_teams_) return true;
    const Stream stream = ranks_[local].stream->get();
    launch(flush_kernel_slot.get(), {}, stream, on_gpu(local));
    for (RunningClock clock; !gpu::idle(stream); usleep(100)) {
      if (clock.seconds() > patience) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }

  Context& context_;
  std::shared_ptr<NcclCommunicators> nccl_;
  Vector<Rank> ranks_;
  bool has_teams_ = false;  // not all ranks can store into each other's windows
};

}  // namespace halocline::detail
