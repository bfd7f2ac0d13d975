// The fields of CommunicatorOptions and RankInfo, by name and by position.
#include <halocline/comm/communicator_options.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

void expect_given(const hc::CommunicatorOptions& options) {
  CHECK(options.devices.size() == 2 && options.devices[1] == hc::Device::gpu(3));
  CHECK(options.transport == hc::Transport::staged && options.timeout == 2.5 &&
        options.gpu_aware_mpi == false);
  CHECK(options.node == "left" && options.nccl == std::vector<ncclComm*>(2));
}

void expect_given(const hc::RankInfo& info) {
  CHECK(info.rank == 5 && info.process == 3 && info.node == 2 && info.host == "host");
  CHECK(info.device == hc::Device::gpu(1) && info.uuid == "GPU-1" && info.mps);
}

void run() {
  const hc::CommunicatorOptions plain;
  CHECK(plain.devices.empty() && plain.transport == hc::Transport::automatic && !plain.timeout);
  CHECK(!plain.gpu_aware_mpi.has_value() && plain.node.empty() && plain.nccl.empty());
  const std::vector<hc::Device> devices{hc::Device::cpu(), hc::Device::gpu(3)};
  expect_given(
      hc::CommunicatorOptions{devices, hc::Transport::staged, 2.5, false, "left", {nullptr, nullptr}});
  expect_given(hc::CommunicatorOptions{.devices = devices,
                                       .transport = hc::Transport::staged,
                                       .timeout = 2.5,
                                       .gpu_aware_mpi = false,
                                       .node = "left",
                                       .nccl = {nullptr, nullptr}});
  expect_given(hc::RankInfo{5, 3, 2, "host", hc::Device::gpu(1), "GPU-1", true});
  expect_given(hc::RankInfo{.rank = 5,
                            .process = 3,
                            .node = 2,
                            .host = "host",
                            .device = hc::Device::gpu(1),
                            .uuid = "GPU-1",
                            .mps = true});
}

const Program program("comm/communicator_options.hpp", run);

}  // namespace
}  // namespace release
