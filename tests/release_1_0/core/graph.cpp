// Recording a copy once, and launching it with new data.
#include <halocline/core/graph.hpp>

#include "support/check.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

void run() {
  const auto device = chosen_device<hc::Device>();
  const hc::OwnedStream stream(device);
  DeviceArray<int> from(data_of<int>(0, 8, 0));
  DeviceArray<int> to(std::vector<int>(8));
  hc::Graph graph = hc::Graph::capture(device, stream, [&] { hc::copy(device, stream, from, to); });
  hc::synchronize(device, stream);
  CHECK(to.read() == std::vector<int>(8));

  const hc::Graph moved = std::move(graph);
  for (int step = 1; step < 3; ++step) {
    from.write(data_of<int>(0, 8, step));
    moved.launch(stream);
    hc::synchronize(device, stream);
    CHECK(to.read() == data_of<int>(0, 8, step));
  }
}

const Program program("core/graph.hpp", run);

}  // namespace
}  // namespace release
