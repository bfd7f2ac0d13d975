// Keeps the exchanges of a plan in order with the caller's streams and with each other.
#pragma once

#include <halocline/detail/context/context.hpp>

namespace halocline::detail {

// A stream of the library's own, for work that runs beside that of another.
class SideStream {
 public:
  explicit SideStream(Device device)
      : own_(make_stream(device, Priority::high, true)), forked_(device), joined_(device) {}

  [[nodiscard]] Stream get() const { return static_cast<gpu::StreamHandle>(own_.get()); }

  void fork(Stream stream) {
    forked_.record(stream);
    forked_.wait(get());
  }

  void join(Stream stream) {
    joined_.record(get());
    joined_.wait(stream);
  }

 private:
  gpu::Owned own_;
  Event forked_;
  Event joined_;
};

// Each rank of a plan has one, with a stream of its own for split exchanges.
class Ordering : public SideStream {
 public:
  explicit Ordering(Device device) : SideStream(device), device_(device), done_(device) {}

  // Nothing for a stream that is being captured.
  [[nodiscard]] std::optional<gpu::StreamId> identify(Stream stream) const {
    return device_.is_gpu() ? gpu::identify(device_.ordinal(), stream) : 0;
  }

  // An exchange shares its buffers with the last one, which another stream may not have finished. Marking
  // every exchange costs time, so that begins only once the caller has changed streams.
  void follow_last(Stream stream, gpu::StreamId id) {
    if (!last_ || *last_ == id) return;
    if (changes_streams_) {
      done_.wait(stream);
    } else {
      drain(device_);
      changes_streams_ = true;
    }
  }

  void set_last(Stream stream, gpu::StreamId id) {
    last_ = id;
    if (changes_streams_) done_.record(stream);
  }

 private:
  Device device_;
  Event done_;
  std::optional<gpu::StreamId> last_;
  bool changes_streams_ = false;
};

}  // namespace halocline::detail
