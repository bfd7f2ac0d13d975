// The fields of MpiProbe, by name and by position.
#include <halocline/comm/mpi_probe_result.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

using enum hc::Answer;

std::vector<hc::Answer> answers(const hc::MpiProbe& probe) {
  return {probe.gpu_aware, probe.vendor_claim, probe.ucx_claim, probe.within_node, probe.between_nodes};
}

void run() {
  CHECK(answers({}) == std::vector(5, unknown));
  const hc::MpiProbe listed{no, "seen", yes, no, unknown, yes};
  CHECK(answers(listed) == std::vector{no, yes, no, unknown, yes} && listed.evidence == "seen");
  const hc::MpiProbe named{.gpu_aware = yes,
                           .evidence = "told",
                           .vendor_claim = no,
                           .ucx_claim = yes,
                           .within_node = yes,
                           .between_nodes = no};
  CHECK(answers(named) == std::vector{yes, no, yes, yes, no} && named.evidence == "told");
}

const Program program("comm/mpi_probe_result.hpp", run);

}  // namespace
}  // namespace release
