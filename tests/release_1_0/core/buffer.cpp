// Arrays that own their memory.
#include <halocline/core/buffer.hpp>

#include "support/check.hpp"
#include "support/memory.hpp"

#include <span>

namespace hc = halocline;

namespace release {
namespace {

template <class Buffer>
void use(hc::Device device, hc::Stream stream) {
  const Buffer none;
  CHECK(none.to_host(stream).empty() && none.device() == hc::Device::cpu());
  Buffer buffer(device, 5);
  CHECK(buffer.device() == device && buffer.capacity() >= 5);
  CHECK(buffer.to_host(stream) == std::vector<int>(5));

  buffer.assign(stream, std::vector{3, 1, 4});
  const int* address = buffer.data();
  buffer.resize(stream, 2);
  CHECK(buffer.data() == address && buffer.to_host(stream) == std::vector{3, 1});
  buffer.resize(stream, 1000);
  CHECK(buffer.size() == 1000 && buffer.to_host(stream)[1] == 1);

  const std::vector<int> values = data_of<int>(1, 9, 2);
  buffer.assign(stream, std::span(values));
  Buffer moved = std::move(buffer);
  Buffer other(device);
  other.assign(stream, moved);
  CHECK(other.to_host(stream) == values);
  other.assign(stream, {values.data(), 4});
  std::swap(other, moved);
  buffer = std::move(other);
  const hc::Span<int> writable = buffer.span();
  const hc::Span<const int> readable = std::as_const(buffer).span();
  CHECK(writable.data() == std::as_const(buffer).data() && readable.size() == 9 && moved.size() == 4);
  CHECK(buffer.to_host(stream) == values);
}

void run() {
  const auto device = chosen_device<hc::Device>();
  const hc::OwnedStream stream(device);
  use<hc::Buffer<int>>(device, stream);
  use<hc::PinnedBuffer<int>>(device, stream);
  hc::PinnedBuffer<int> pinned(device, 3);
  pinned.data()[2] = 8;
  CHECK(pinned.to_host(stream) == std::vector{0, 0, 8});
}

const Program program("core/buffer.hpp", run);

}  // namespace
}  // namespace release
