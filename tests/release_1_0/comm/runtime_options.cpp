// The fields of RuntimeOptions, by name and by position.
#include <halocline/comm/runtime_options.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

std::vector<int> switches(const hc::RuntimeOptions& options) {
  return {options.coordinator, options.bind_before_mpi, options.pin_to_numa, options.check_launcher};
}

void run() {
  const hc::RuntimeOptions plain;
  CHECK(plain.device == hc::DeviceKind::automatic && plain.gpus_per_process == 1);
  CHECK(switches(plain) == std::vector{0, 0, 0, 1});
  const hc::RuntimeOptions listed{hc::DeviceKind::gpu, 3, true, false, true, false};
  CHECK(listed.device == hc::DeviceKind::gpu && listed.gpus_per_process == 3);
  CHECK(switches(listed) == std::vector{1, 0, 1, 0});
  CHECK(switches({hc::DeviceKind::cpu, 1, true, true, false, false}) == std::vector{1, 1, 0, 0});
  CHECK(switches({.device = hc::DeviceKind::cpu,
                  .gpus_per_process = 2,
                  .coordinator = false,
                  .bind_before_mpi = true,
                  .pin_to_numa = true,
                  .check_launcher = false}) == std::vector{0, 1, 1, 0});
}

const Program program("comm/runtime_options.hpp", run);

}  // namespace
}  // namespace release
