// A network card in software, between processes that share /dev/shm. It takes every liberty that NCCL leaves
// a real one: it may read a put's source late, send the put's bytes in any order, and let it overtake others.
// Only a strong signal waits, for the puts before it.
#pragma once

#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <thread>
#include <utility>
#include <vector>

namespace card {

constexpr std::size_t frame_bytes = 256 << 10;
constexpr std::size_t most_ranks = 8;

// Registered memory. All ranks register in one order, so it has the same number on each.
struct Region {
  std::uint64_t number;
  std::byte* start;
  std::size_t bytes;
  bool on_gpu;
};

struct Place {
  std::uint64_t region = 0;  // 0 is none
  std::uint64_t offset = 0;
};

// Bytes to write, or without any a number to add.
struct Frame {
  Place to;
  std::uint64_t bytes;
  std::uint64_t addend;
  std::array<std::byte, frame_bytes> data;
};

// What a rank receives, in shared memory: a queue for each sender.
struct Port {
  struct Queue {
    alignas(128) std::atomic<std::uint64_t> filled;
    alignas(128) std::atomic<std::uint64_t> emptied;
    std::array<Frame, 4> frames;
  };
  std::atomic<std::size_t> connected;
  std::array<Queue, most_ranks> from;
};

struct Request {
  std::uint32_t peer = 0;
  Place from{};
  Place to{};
  std::size_t bytes = 0;  // that are still to be sent
  Place signal{};
  std::uint64_t addend = 0;
  bool is_strong = false;
  std::chrono::steady_clock::time_point due{};
  std::atomic<bool> is_done{false};
};

struct Manner {
  long most_delay_us = 0;  // each request waits for a random time up to this
  bool loses_all = false;
  bool has_weak_signals = false;  // breaks NCCL's promise
};

class Card {
 public:
  Card(std::vector<std::shared_ptr<Port>> ports, std::size_t rank, Manner manner)
      : ports_(std::move(ports)), rank_(rank), manner_(manner), random_(rank + 1) {
    CUdevice device{};
    check(cuCtxGetDevice(&device));
    std::promise<void> ready;
    const std::future<void> has_started = ready.get_future();
    thread_ = std::thread(&Card::run, this, device, std::move(ready));
    has_started.wait();
  }
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  ~Card() {
    is_closing_ = true;
    thread_.join();
  }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

  Region* add_region(void* start, std::size_t bytes, bool on_gpu) {
    const std::lock_guard lock(regions_mutex_);
    ++regions_made_;
    return &(regions_[regions_made_] = {regions_made_, static_cast<std::byte*>(start), bytes, on_gpu});
  }

  void remove_region(std::uint64_t number) {
    const std::lock_guard lock(regions_mutex_);
    regions_.erase(number);
  }

  // The caller keeps `request` until it is done.
  void post(Request& request) {
    const std::lock_guard lock(posted_mutex_);
    // Most delays are short, so that a long run gets on.
    const double share = std::uniform_real_distribution<>()(random_);
    const auto delay = static_cast<long>(share * share * share * static_cast<double>(manner_.most_delay_us));
    request.due = std::chrono::steady_clock::now() + std::chrono::microseconds(delay);
    posted_.push_back(&request);
  }

 private:
  void check(CUresult result) {
    if (result != CUDA_SUCCESS) has_failed_ = true;
  }

  // In the application's context a copy would wait whenever that frees memory or loads a kernel.
  CUcontext own_context(CUdevice device) {
    CUcontext made = nullptr;
    check(cuCtxCreate(&made, nullptr, CU_CTX_SCHED_SPIN, device));
    return made;
  }

  void run(CUdevice device, std::promise<void> ready) {
    static auto* const context = own_context(device);
    CUstreamCaptureMode spares_captures = CU_STREAM_CAPTURE_MODE_RELAXED;
    check(cuCtxSetCurrent(context));
    check(cuThreadExchangeStreamCaptureMode(&spares_captures));
    check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
    check(cuMemHostAlloc(&pinned_, frame_bytes, 0));
    ready.set_value();
    constexpr int rounds_awake = 50'000;
    for (int idle = 0; !is_closing_;) {
      const bool has_sent = send();
      idle = receive() || has_sent ? 0 : std::min(idle + 1, rounds_awake);
      if (idle > 0) idle < rounds_awake ? std::this_thread::yield() : std::this_thread::sleep_for(nap);
    }
    cuMemFreeHost(pinned_);
    cuStreamDestroy(stream_);
  }

  // Between `host` and registered memory. Anything outside that is a failure.
  void copy(Place place, void* host, std::size_t bytes, bool writes) {
    const std::lock_guard lock(regions_mutex_);
    const auto found = regions_.find(place.region);
    if (found == regions_.end() || place.offset + bytes > found->second.bytes)
      return check(CUDA_ERROR_INVALID_VALUE);
    std::byte* const memory = found->second.start + place.offset;
    if (!found->second.on_gpu) {
      std::memcpy(writes ? memory : host, writes ? host : memory, bytes);
      return;
    }
    const auto address = reinterpret_cast<CUdeviceptr>(memory);
    if (writes) std::memcpy(pinned_, host, bytes);
    check(writes ? cuMemcpyHtoDAsync(address, pinned_, bytes, stream_)
                 : cuMemcpyDtoHAsync(pinned_, address, bytes, stream_));
    check(cuStreamSynchronize(stream_));
    if (!writes) std::memcpy(host, pinned_, bytes);
  }

  // Each request that is due sends one frame. Returns whether any is left or was.
  bool send() {
    if (const std::unique_lock lock(posted_mutex_, std::try_to_lock); lock)
      active_.splice(active_.end(), posted_);
    const bool is_busy = !active_.empty();
    const auto now = std::chrono::steady_clock::now();
    std::array<bool, most_ranks> has_earlier_put{};
    for (auto each = active_.begin(); each != active_.end();) {
      Request& request = **each;
      const bool is_held = request.bytes == 0 && request.is_strong && !manner_.has_weak_signals &&
                           has_earlier_put.at(request.peer);
      if (now >= request.due && !is_held) send_frame(request);
      if (request.bytes > 0) has_earlier_put.at(request.peer) = true;
      if (request.bytes > 0 || request.signal.region != 0) {
        ++each;
        continue;
      }
      each = active_.erase(each);
      request.is_done = true;
    }
    return is_busy;
  }

  // A put goes from its end to its start.
  void send_frame(Request& request) {
    Port::Queue& queue = ports_.at(request.peer)->from.at(rank_);
    if (queue.filled - queue.emptied == queue.frames.size()) return;
    Frame& frame = queue.frames.at(queue.filled % queue.frames.size());
    frame.bytes = std::min(request.bytes, frame_bytes);
    request.bytes -= frame.bytes;
    if (frame.bytes > 0) {
      frame.to = {request.to.region, request.to.offset + request.bytes};
      copy({request.from.region, request.from.offset + request.bytes}, frame.data.data(), frame.bytes, false);
    } else {
      frame.to = std::exchange(request.signal, {});
      frame.addend = request.addend;
    }
    if (frame.to.region != 0 && !manner_.loses_all) ++queue.filled;
  }

  bool receive() {
    bool has_received = false;
    for (Port::Queue& queue : ports_.at(rank_)->from) {
      if (queue.emptied == queue.filled) continue;
      Frame& frame = queue.frames.at(queue.emptied % queue.frames.size());
      if (frame.bytes > 0) {
        copy(frame.to, frame.data.data(), frame.bytes, true);
      } else {
        std::uint64_t count = 0;
        copy(frame.to, &count, sizeof count, false);
        count += frame.addend;
        copy(frame.to, &count, sizeof count, true);
      }
      ++queue.emptied;
      has_received = true;
    }
    return has_received;
  }

  static constexpr std::chrono::microseconds nap{50};

  std::vector<std::shared_ptr<Port>> ports_;  // by rank
  std::size_t rank_;
  Manner manner_;
  std::mutex regions_mutex_;
  std::map<std::uint64_t, Region> regions_;
  std::uint64_t regions_made_ = 0;
  std::mutex posted_mutex_;
  std::mt19937 random_;
  std::list<Request*> posted_;
  std::list<Request*> active_;  // the thread's own
  CUstream stream_ = nullptr;
  void* pinned_ = nullptr;
  std::atomic<bool> has_failed_{false};
  std::atomic<bool> is_closing_{false};
  std::thread thread_;
};

}  // namespace card
