// The choices, and their names.
#include <halocline/core/settings.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

void use(hc::Transport transport, const std::string& name) {
  CHECK(hc::to_string(transport) == name && hc::parse_transport(name) == transport);
  int listed = 0;
  for (const hc::Transport other : hc::transports) listed += other == transport ? 1 : 0;
  CHECK(listed == (transport == hc::Transport::automatic ? 0 : 1));
}

void use(hc::DeviceKind kind, const char* name) {
  CHECK(to_string(kind) == name && hc::parse_device_kind(name) == kind);
}

void run() {
  use(hc::Transport::automatic, "auto");
  use(hc::Transport::nccl, "nccl");
  use(hc::Transport::mpi, "mpi");
  use(hc::Transport::staged, "staged");
  use(hc::Transport::peer, "peer");
  constexpr std::size_t count = hc::transports.size();
  CHECK(hc::parse_transport(to_string(hc::transports[count - 1])) == hc::transports.back());
  use(hc::DeviceKind::automatic, "auto");
  use(hc::DeviceKind::gpu, "gpu");
  use(hc::DeviceKind::cpu, "cpu");
  CHECK(to_string(hc::Answer::no) == "no" && to_string(hc::Answer::yes) == "yes");
  CHECK(to_string(hc::Answer::unknown) == "unknown");
  CHECK(to_string(hc::Op::sum) == "sum" && to_string(hc::Op::min) == "min" &&
        to_string(hc::Op::max) == "max");
  CHECK(throws<hc::UsageError>([] { static_cast<void>(hc::parse_transport("pigeon")); }));
  CHECK(throws<hc::UsageError>([] { static_cast<void>(hc::parse_device_kind("abacus")); }));
}

const Program program("core/settings.hpp", run);

}  // namespace
}  // namespace release
