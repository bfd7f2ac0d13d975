// Layouts in which a test transfer could crash a GPU-aware MPI, or would prove nothing.
#pragma once

#include <halocline/detail/group/process_group.hpp>
#include <halocline/detail/transport/mpi/probe_block.hpp>

namespace halocline::detail {

// UCX serves several GPUs of a process only from 1.19 on, and Open MPI's own transports assume one. Whether a
// given MPI copes cannot be tried safely, so MPI gets one GPU in each process, over all communicators.
inline std::string why_several_gpus_are_unsafe(const Vector<Device>& devices) {
  struct GpuGivenToMpi {
    std::atomic<int> ordinal{-1};
  };
  std::atomic<int>& given = process_wide<GpuGivenToMpi>().ordinal;
  int first = given;
  for (const Device device : devices) {
    if (!device.is_gpu()) continue;
    if (first < 0) first = device.ordinal();
    if (first == device.ordinal()) continue;
    return cat("a process would give MPI memory of both GPU ", first, " and GPU ", device.ordinal(),
               ", and many MPIs assume one GPU in a process (UCX serves several from 1.19 on)");
  }
  given = first;
  return {};
}

// Collective over the processes of one node. Under --gpus-per-task a process may be barred from its
// neighbours' GPUs, and Cray MPICH aborts when it cannot open their memory. A mere CUDA_VISIBLE_DEVICES does
// no harm, so each process tries the opening itself. Empty, in this process, if it can open all that it does
// not see.
inline std::string why_neighbours_are_hidden(const ProcessGroup& node, Device device,
                                             [[maybe_unused]] const ProbeBlock& block) {
  struct Offer {
    bool gpu = false;
    gpu::Uuid uuid{};
    gpu::IpcHandle handle{};
  };
  std::string problem;
  const auto attempt = [&](const auto& work) {
    try {
      if (device.is_gpu() && problem.empty() && node.processes() > 1) work();
    } catch (const Error& error) {
      problem = error.what();
    }
  };
  Offer mine;
  attempt([&] {
    mine = {true, gpu::uuid(device.ordinal())};
    HALOCLINE_CUDA_OK(
        cudaIpcGetMemHandle(reinterpret_cast<cudaIpcMemHandle_t*>(mine.handle.data()), block.address()));
  });
  Vector<Offer> offers = node.all_gather(mine);
  attempt([&] {
    offers.erase_if([&](const Offer& offer) { return !offer.gpu || offer.uuid == mine.uuid; });
    for (int ordinal = gpu::count(); !offers.empty() && ordinal-- > 0;) {
      const gpu::Uuid seen = gpu::uuid(ordinal);
      offers.erase_if([&](const Offer& offer) { return offer.uuid == seen; });
    }
    for (const Offer& offer : offers) {
      [[maybe_unused]] void* mapped = nullptr;
      if (HALOCLINE_CUDA_OK(
              cudaIpcOpenMemHandle(&mapped, *reinterpret_cast<const cudaIpcMemHandle_t*>(offer.handle.data()),
                                   cudaIpcMemLazyEnablePeerAccess))) {
        HALOCLINE_CUDA(cudaIpcCloseMemHandle(mapped));
        continue;
      }
      problem = cat(gpu::to_text(offer.uuid), " is hidden from another process on ", host_name(),
                    ", as under --gpus-per-task, and some MPIs abort on that");
    }
  });
  return problem;
}

// With nvidia-peermem a network card finds GPU memory only where the host has no writable pages at its
// address.
inline bool network_cards_try_host_pages_first() {
  return access("/sys/module/nvidia_peermem", F_OK) == 0 || access("/sys/module/nv_peer_mem", F_OK) == 0;
}

}  // namespace halocline::detail
