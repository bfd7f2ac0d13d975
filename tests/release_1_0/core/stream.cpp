// Copies on two streams that an event orders.
#include <halocline/core/stream.hpp>

#include "support/check.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

static_assert(hc::Stream().get() == nullptr);

void run() {
  const auto device = chosen_device<hc::Device>();
  hc::OwnedStream made(device);
  const hc::OwnedStream first = std::move(made);
  const hc::OwnedStream second(device, hc::Priority::high);
  const hc::OwnedStream third(device, hc::Priority::normal);
  const hc::Stream view = first;
  const hc::Stream of_handle = third.get();
  CHECK(view.get() == first.get() && of_handle.get() == third.get());
  CHECK((first.get() != nullptr) == device.is_gpu());

  const std::vector<double> values = data_of<double>(2, 100, 1);
  std::vector<double> back(100);
  DeviceArray<double> middle(back);
  hc::Event copied(device);
  hc::copy(device, first, values, hc::Span(middle));
  copied.record(first);
  copied.wait(second);
  hc::copy(device, second, middle, back);
  hc::synchronize(device, second);
  CHECK(back == values && copied.ready() && (copied.get() != nullptr) == device.is_gpu());
  CHECK(throws<hc::UsageError>([&] { hc::copy(device, view, values, hc::Span(back).subspan(0, 3)); }));

#if HALOCLINE_HAS_CUDA
  cudaStream_t from_owner = first;
  cudaStream_t from_view = view;
  cudaEvent_t event = copied.get();
  CHECK(from_owner == from_view);
  if (device.is_gpu())
    CHECK(cudaStreamSynchronize(view) == cudaSuccess && cudaEventQuery(event) == cudaSuccess);
#endif
}

const Program program("core/stream.hpp", run);

}  // namespace
}  // namespace release
