// Launches a kernel of your own that also does a Halo's exchange. It is empty unless nvcc compiles it.
#pragma once

#include <halocline/detail/step/kernel_arguments.hpp>
#include <halocline/grid/device_halo.hpp>
#include <halocline/grid/halo.hpp>

#ifdef __CUDACC__

namespace halocline {

/// How a HaloKernel is launched. It may differ between ranks.
struct KernelShape {
  dim3 blocks{};                 ///< The grid.
  dim3 threads{};                ///< Of one block.
  std::size_t shared_bytes = 0;  ///< Dynamic shared memory.
  /// The kernel reads the new ghosts after DeviceHalo::wait. All its blocks then wait, so they must be few,
  /// and the Halo must be on `peer`, `proxy` or `nccl-device`.
  bool reads_ghosts = false;
};

/// A kernel whose first parameter is a DeviceHalo, with its Halo and its launch shape. Where a kernel cannot
/// drive the Halo's transport, the handle does nothing and an exchange follows the kernel.
template <int N, class... T, class... Parameters>
class HaloKernel<DeviceHalo<N, T...>, Parameters...> {
 public:
  /// Collective. Binds a kernel to a Halo.
  /// @param halo It may be moved, but must exist at each launch.
  /// @param kernel Its DeviceHalo has the Halo's number of axes, and its element types in their order.
  /// @param shape The blocks and threads of each launch.
  /// @throws SetupError for a shape that cannot be launched or could deadlock, for a rank on the CPU, and for
  ///   a process with several ranks.
  HaloKernel(const Halo& halo, void (*kernel)(DeviceHalo<N, T...>, Parameters...), const KernelShape& shape)
      : plan_(halo, {reinterpret_cast<const void*>(kernel),
                     {shape.blocks.x, shape.blocks.y, shape.blocks.z},
                     {shape.threads.x, shape.threads.y, shape.threads.z},
                     shape.shared_bytes,
                     shape.reads_ghosts,
                     N,
                     {detail::element_type<T>()...},
                     detail::are_deliverable<T...>}),
        kernel_(kernel),
        shape_(shape) {}

  /// Queues the kernel. It counts as one exchange of the Halo, and can be captured where that can. A kernel
  /// of one thread follows the first launch, to check that wait() was called.
  /// @param fields Those whose ghosts are to be filled. Work queued next sees the ghosts.
  /// @param arguments The kernel's arguments after its handle.
  /// @throws UsageError if the kernel's writable views are of other fields, as after a forgotten swap.
  void launch(Stream stream, Field<T, N>&... fields, const Parameters&... arguments) const {
    using Targets = detail::FieldTargets<sizeof...(T)>;
    (detail::expect_written(fields.view(), arguments...), ...);
    detail::Recording::note(arguments...);
    const detail::HaloLinks& halo = plan_.links();
    const detail::gpu::TraceRange range(plan_.title().c_str());
    const Stream on = plan_.begin(stream, std::array{&detail::description_of(fields)...});
    const DeviceGuard guard(plan_.device());
    const Targets targets{{Targets::target_of(fields.view(), halo.deliveries.order)...}};
    const bool is_checked = !std::exchange(was_launched_, true) && halo.links.counters != nullptr;
    detail::launch_fused(halo.links, kernel_, {shape_.blocks, shape_.threads, shape_.shared_bytes}, on,
                         DeviceHalo<N, T...>(halo, targets, shape_.reads_ghosts, is_checked), arguments...);
    if (is_checked)
      detail::launch_kernel(detail::check_waited_kernel<detail::FusedLinks>, {1, 1}, on, halo.links);
    plan_.end(stream);
  }

 private:
  detail::KernelPlan plan_;
  void (*kernel_)(DeviceHalo<N, T...>, Parameters...);
  KernelShape shape_;
  mutable bool was_launched_ = false;
};

/// Takes the types from the kernel.
template <class Handle, class... Parameters>
HaloKernel(const Halo&, void (*)(Handle, Parameters...), const KernelShape&)
    -> HaloKernel<Handle, Parameters...>;

}  // namespace halocline

#endif
