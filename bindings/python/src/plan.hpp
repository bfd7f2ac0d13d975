// Runs a plan on Python's arrays.
#pragma once

#include "kept_arrays.hpp"

namespace halocline::python {

class Plan {
 public:
  // -1 is the CPU. `fixed` has the arrays of a plan that takes none when it runs.
  explicit Plan(int gpu, std::vector<nb::object> fixed = {}) : gpu_(gpu), fixed_(std::move(fixed)) {}

  hc_plan* result() { return &plan_.handle; }
  [[nodiscard]] hc_plan handle() const { return plan_.handle; }

  // With `op` it accumulates.
  void run(const nb::tuple& given, nb::handle stream, bool split, std::optional<int> op) {
    const Turn turn(is_busy_);
    std::vector<Array> arrays;
    arrays.reserve(given.size());
    described_.clear();
    for (const nb::handle each : given) {
      arrays.emplace_back(each).expect_place(gpu_);
      described_.push_back(arrays.back().described());
    }
    hc_stream on = choose_stream(stream, arrays);
    const int count = static_cast<int>(arrays.size());
    if (op) {
      call(split ? hc_start_accumulate : hc_accumulate, handle(), on, static_cast<hc_op>(*op), count,
           described_.data());
    } else {
      call(split ? hc_start : hc_exchange, handle(), on, count, described_.data());
    }
    if (gpu_ >= 0 && count > 0)
      kept_.keep(arrays, Device::gpu(gpu_), static_cast<detail::gpu::StreamHandle>(on));
    if (split) started_ = std::move(arrays);
  }

  void finish(nb::handle stream) {
    const Turn turn(is_busy_);
    std::vector<Array> now;
    for (const Array& array : started_) add_if_new_kind(array.owner(), stream, now);
    call(hc_finish, handle(), choose_stream(stream, now));
    started_.clear();
  }

  void close() {
    const Turn turn(is_busy_);
    call(hc_plan_free, result());
    started_.clear();
    fixed_.clear();
    kept_ = {};
  }

 private:
  // Another thread can get here while one waits inside the library.
  class Turn {
   public:
    explicit Turn(bool& is_busy) : is_busy_(is_busy) {
      if (is_busy) fail(HC_USAGE_ERROR, "another thread is using this plan");
      is_busy = true;
    }
    ~Turn() { is_busy_ = false; }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    bool& is_busy_;
  };

  // One array of each type is enough to learn the current streams.
  void add_if_new_kind(nb::handle object, nb::handle stream, std::vector<Array>& arrays) const {
    const auto is_alike = [&](const Array& each) { return each.owner().type().is(object.type()); };
    if (gpu_ >= 0 && stream.is_none() && std::none_of(arrays.begin(), arrays.end(), is_alike))
      arrays.emplace_back(object);
  }

  [[nodiscard]] hc_stream choose_stream(nb::handle stream, const std::vector<Array>& arrays) const {
    if (!stream.is_none()) return as_pointer<hc_stream>(read_stream(stream));
    if (gpu_ < 0) return nullptr;
    std::vector<Array> of_messages;
    for (const nb::object& each : fixed_)
      add_if_new_kind(nb::cast<const Array&>(each).owner(), stream, of_messages);
    const std::vector<Array>& asked = arrays.empty() ? of_messages : arrays;
    for (const Array& array : asked) {
      if (!array.stream())
        fail(HC_USAGE_ERROR, "an array does not say which stream is current: give stream=");
      if (array.stream() != asked.front().stream())
        fail(HC_USAGE_ERROR, "the arrays have different current streams: give stream=");
    }
    return as_pointer<hc_stream>(asked.empty() ? 0 : *asked.front().stream());
  }

  int gpu_;
  bool is_busy_ = false;
  std::vector<nb::object> fixed_;  // each an Array
  std::vector<Array> started_;
  std::vector<hc_array> described_;
  KeptArrays kept_;
  // Last, so that it goes first: freeing it waits for all its work.
  Owned<hc_plan, hc_plan_free> plan_;
};

}  // namespace halocline::python
