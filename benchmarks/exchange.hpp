// The operation that is timed. Halocline's plans and the hand-written versions share this interface, so
// that one loop times them all.
#pragma once

#include <halocline/core/stream.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace halocline::bench {

enum class Phase : std::uint8_t { pack, unpack };

struct Description {
  std::string path;  ///< What really carries the data.
  bool capturable = false;
  std::int64_t buffer_bytes = 0;
};

class Exchange {
 public:
  Exchange() = default;
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  virtual ~Exchange() = default;

  /// The part of an exchange that only the host can do. It comes before each run, also of those in a graph.
  virtual void announce() {}
  virtual void run(Stream stream) = 0;
  /// The two halves of run(), for work to go between them.
  virtual void start(Stream stream) { run(stream); }
  virtual void finish(Stream /*stream*/) {}
  /// Queues one phase alone, without communication. False if there is no such launch.
  virtual bool run_only(Phase /*phase*/, Stream /*stream*/) { return false; }
  [[nodiscard]] virtual Description describe() const = 0;
};

/// There, and then back.
class RoundTrip final : public Exchange {
 public:
  RoundTrip(std::unique_ptr<Exchange> there, std::unique_ptr<Exchange> back)
      : there_(std::move(there)), back_(std::move(back)) {}

  void run(Stream stream) override {
    there_->run(stream);
    back_->run(stream);
  }

  bool run_only(Phase phase, Stream stream) override {
    const bool there = there_->run_only(phase, stream);
    return back_->run_only(phase, stream) || there;
  }

  [[nodiscard]] Description describe() const override {
    const Description there = there_->describe();
    const Description back = back_->describe();
    return {there.path == back.path ? there.path : there.path + ", then " + back.path,
            there.capturable && back.capturable, there.buffer_bytes + back.buffer_bytes};
  }

 private:
  std::unique_ptr<Exchange> there_;
  std::unique_ptr<Exchange> back_;
};

}  // namespace halocline::bench
