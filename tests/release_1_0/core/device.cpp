// Naming a device, and making it current.
#include <halocline/core/device.hpp>

#include "support/check.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

static_assert(hc::Device() == hc::Device::cpu() && !hc::Device().is_gpu() && hc::Device().ordinal() == -1);

void run() {
  const hc::Device third = hc::Device::gpu(2);
  CHECK(third.is_gpu() && third.ordinal() == 2 && third != hc::Device::gpu(1) && third != hc::Device::cpu());
  CHECK(hc::to_string(third) == "GPU 2" && to_string(hc::Device::cpu()) == "CPU");
  CHECK(throws<hc::UsageError>([] { static_cast<void>(hc::Device::gpu(-1)); }));

  const auto device = chosen_device<hc::Device>();
  const hc::DeviceGuard guard(device);
  const hc::DeviceGuard does_nothing(hc::Device::cpu());
#if HALOCLINE_HAS_CUDA
  int current = -1;
  if (device.is_gpu()) CHECK(cudaGetDevice(&current) == cudaSuccess && current == device.ordinal());
#endif
}

const Program program("core/device.hpp", run);

}  // namespace
}  // namespace release
