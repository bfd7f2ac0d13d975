// Where work runs, and sums that many threads add to.
#pragma once

#include <halocline/core/buffer.hpp>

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

HALOCLINE_HOST_DEVICE inline void add_to(Vec3f& sum, Vec3f value) {
  add_to(sum.x, value.x);
  add_to(sum.y, value.y);
  add_to(sum.z, value.z);
}

// Sums of a few terms in double precision. Each has many slots, so that threads seldom meet.
class Tally {
 public:
  static constexpr int slots = 256;

  struct Adder {
    double* values;
    HALOCLINE_HOST_DEVICE void add(int term, std::int64_t item, double value) const {
      add_to(values[std::int64_t{term} * slots + item % slots], value);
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
