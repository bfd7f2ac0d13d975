// Where work runs, and sums that many threads add to.
#pragma once

#include <halocline/core/buffer.hpp>

#include <bit>

#include "common/cuda_calls.hpp"
#include "pp_pme/atomics.hpp"
#include "vec.hpp"

namespace md {

namespace hc = halocline;

struct Queue {
  hc::Device device;
  hc::Stream stream;
};

template <class T>
void clear(Queue queue, hc::Buffer<T>& buffer) {
  common::set_to_zero(queue.device, queue.stream, buffer.span());
}

// Shares each task of a for_each out among a few neighbouring threads of a GPU, its *lanes*.
class Team {
 public:
  // The lanes are a power of two, up to 32. The CPU has one.
  Team(hc::Device device, unsigned lanes) : bits_(device.is_gpu() ? std::countr_zero(lanes) : 0) {}

  std::size_t items(std::size_t tasks) const { return tasks << bits_; }
  HALOCLINE_HOST_DEVICE int lanes() const { return 1 << bits_; }
  HALOCLINE_HOST_DEVICE std::int64_t task(std::int64_t item) const { return item >> bits_; }
  HALOCLINE_HOST_DEVICE int lane(std::int64_t item) const { return static_cast<int>(item & (lanes() - 1)); }

 private:
  int bits_;
};

// Sums of a few terms in double precision. Each has many slots, so that threads seldom meet.
class Tally {
 public:
  static constexpr int slots = 256;

  struct Adder {
    double* values;
    // All `lanes` of a Team call it with one item.
    HALOCLINE_HOST_DEVICE void add(int term, std::int64_t item, double value, int lanes = 1) const {
      add_together(lanes, values[std::int64_t{term} * slots + item % slots], value);
    }
  };

  Tally(hc::Device device, std::size_t terms)
      : values_(device, terms * slots), host_(device, terms * slots) {}

  Adder restart(Queue queue) {
    clear(queue, values_);
    return {values_.data()};
  }
  // sum() is valid once the stream has finished this.
  void download(Queue queue) { hc::copy(queue.device, queue.stream, values_, host_); }
  double sum(int term) const {
    double total = 0;
    for (int slot = 0; slot < slots; ++slot) total += host_.data()[term * slots + slot];
    return total;
  }

 private:
  hc::Buffer<double> values_;
  hc::PinnedBuffer<double> host_;
};

}  // namespace md
