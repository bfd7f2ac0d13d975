// Keeps the exchanges of a plan in order with the caller's streams and with each other.
#pragma once

#include <halocline/detail/comm/context.hpp>

namespace halocline::detail {

// A stream of the library's own, for work that runs beside that of another.
class SideStream {
 public:
  explicit SideStream(Device device) : own_(device, Priority::high), forked_(device), joined_(device) {}

  [[nodiscard]] Stream get() const { return own_; }

  void fork(Stream stream) {
    forked_.record(stream);
    forked_.wait(own_);
  }

  void join(Stream stream) {
    joined_.record(own_);
    joined_.wait(stream);
  }

 private:
  OwnedStream own_;
  Event forked_;
  Event joined_;
};

// Each rank of a plan has one, with a stream of its own for split exchanges.
class Ordering : public SideStream {
 public:
  explicit Ordering(Device device) : SideStream(device), device_(device), done_(device) {}

  [[nodiscard]] bool is_capturing(Stream stream) const {
    if (!device_.is_gpu()) return false;
    const DeviceGuard guard(device_);
    return gpu::capturing(stream);
  }

  // An exchange shares its buffers with the last one, which another stream may not have finished. Marking
  // every exchange costs time, so that begins only once the caller has changed streams.
  void follow_last(Stream stream) {
    if (!last_ || last_->get() == stream.get()) return;
    if (changes_streams_) {
      done_.wait(stream);
    } else {
      drain(device_);
      changes_streams_ = true;
    }
  }

  void set_last(Stream stream) {
    last_ = stream;
    if (changes_streams_) done_.record(stream);
  }

 private:
  Device device_;
  Event done_;
  std::optional<Stream> last_;
  bool changes_streams_ = false;
};

}  // namespace halocline::detail
