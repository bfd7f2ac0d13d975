// Keeps alive the arrays on which a plan's kernels may still work. Their libraries would otherwise give the
// memory to the next array, whose stream may know nothing of ours.
#pragma once

#include "array.hpp"

#include <halocline/core/stream.hpp>

#include <algorithm>
#include <deque>
#include <vector>

namespace halocline::python {

class KeptArrays {
 public:
  // After each call that was queued on `stream`. A plan's calls run in order, whatever their streams.
  void keep(const std::vector<Array>& arrays, Device device, Stream stream) {
    if (is_capturing(device, stream)) return add(arrays, in_graphs_);
    while (!retired_.empty() && retired_.front().unused.ready()) retired_.pop_front();
    add(arrays, recent_);
    // A program that takes turns with three sets of arrays needs no event.
    if (recent_.size() <= 3 * arrays.size()) return;
    retired_.push_back({Event(device), std::move(recent_)});
    retired_.back().unused.record(stream);
    recent_.clear();
    add(arrays, recent_);
  }

  // Calls `visit(object)` for each reference that this has.
  template <class Visit>
  void for_each(const Visit& visit) const {
    std::ranges::for_each(in_graphs_, visit);
    std::ranges::for_each(recent_, visit);
    for (const Retired& retired : retired_) std::ranges::for_each(retired.arrays, visit);
  }

 private:
  struct Retired {
    Event unused;
    std::vector<nb::object> arrays;
  };

  static bool is_capturing(Device device, Stream stream) {
    const DeviceGuard guard(device);
    return detail::gpu::capturing(stream);
  }

  static void add(const std::vector<Array>& arrays, std::vector<nb::object>& kept) {
    for (const Array& array : arrays) {
      const auto is_it = [&](const nb::object& each) { return each.is(array.owner()); };
      if (std::none_of(kept.begin(), kept.end(), is_it)) kept.push_back(array.owner());
    }
  }

  std::vector<nb::object> in_graphs_;
  std::vector<nb::object> recent_;
  std::deque<Retired> retired_;
};

}  // namespace halocline::python
