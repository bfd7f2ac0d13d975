// The messages of a hand-written exchange, whichever library carries them. Nothing in this folder uses
// Halocline's plans or transports.
#pragma once

#include <halocline/core/stream.hpp>

#include <functional>
#include <vector>

#include "exchange.hpp"

namespace halocline::bench {

struct RawMessage {
  void* data = nullptr;
  std::size_t bytes = 0;
  int peer = 0;
};

/// The k-th send to a peer meets that peer's k-th receive.
struct Traffic {
  std::vector<RawMessage> sends;
  std::vector<RawMessage> receives;
  std::function<void(Stream)> pack{};    ///< Empty if the data is sent from where it lies.
  std::function<void(Stream)> unpack{};  ///< Likewise.
  std::int64_t buffer_bytes = 0;

  bool run(Phase phase, Stream stream) const {
    const auto& launch = phase == Phase::pack ? pack : unpack;
    if (launch) launch(stream);
    return static_cast<bool>(launch);
  }
};

/// Joins consecutive messages to one peer that also follow each other in memory.
inline std::vector<RawMessage> merged(const std::vector<RawMessage>& messages) {
  std::vector<RawMessage> result;
  for (const RawMessage& message : messages) {
    if (!result.empty() && result.back().peer == message.peer &&
        static_cast<char*>(result.back().data) + result.back().bytes == message.data) {
      result.back().bytes += message.bytes;
    } else {
      result.push_back(message);
    }
  }
  return result;
}

/// A high-priority stream that branches off the caller's and joins it again.
class SideStream {
 public:
  explicit SideStream(Device device) : stream_(device, Priority::high), event_(device) {}

  Stream fork(Stream from) {
    event_.record(from);
    event_.wait(stream_);
    return stream_;
  }
  void join(Stream to) {
    event_.record(stream_);
    event_.wait(to);
  }
  [[nodiscard]] Stream get() const { return stream_; }

 private:
  OwnedStream stream_;
  Event event_;
};

}  // namespace halocline::bench
