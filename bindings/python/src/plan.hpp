// Runs a plan on Python's arrays.
#pragma once

#include "copies.hpp"
#include "kept_arrays.hpp"

#include <halocline/detail/watchdog/exit_status.hpp>

#include <tuple>

namespace halocline::python {

// What a plan does with its arrays.
struct Usage {
  int gpu = -1;              // -1 is the CPU
  int axes = 1;              // of its grid
  bool has_sources = false;  // the first half of a call's arrays, rounded down, is only read
  // Those of a plan that takes none when it runs.
  std::vector<Array> sent{};
  std::vector<Array> received{};
  // The references to them. Those of the messages count as the plan's, since the caller cannot use them.
  nb::object messages{};
  Holdings holdings{};

  [[nodiscard]] std::size_t first_written(std::size_t count) const { return has_sources ? count / 2 : 0; }
};

class Plan {
 public:
  explicit Plan(Usage usage) : usage_(std::move(usage)) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  // A process that is exiting with an error keeps the plan and its arrays. Freeing it would wait for the
  // other ranks to do their part of what has been started.
  ~Plan() {
    if (detail::ExitStatus::get() == 0) return;
    plan_.handle = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the process is ending with an error anyway
    static auto* const abandoned = new std::deque<std::tuple<Usage, std::vector<Array>, KeptArrays>>;
    abandoned->emplace_back(std::move(usage_), std::move(started_), std::move(kept_));
  }

  hc_plan* result() { return &plan_.handle; }
  [[nodiscard]] hc_plan handle() const { return plan_.handle; }

  // With `op` it accumulates. The caller keeps no other reference to the arrays, so that copies show.
  void run(const nb::tuple& given, nb::handle stream, bool split, std::optional<int> op) {
    const Turn turn(is_busy_);
    std::vector<Array> arrays;
    arrays.reserve(given.size());
    described_.clear();
    for (const nb::handle each : given) {
      const std::size_t number = arrays.size();
      const bool is_lost = number >= usage_.first_written(given.size()) && is_lost_copy(each);
      arrays.emplace_back(each).expect_place(usage_.gpu);
      if (is_lost) refuse_lost_copy(number);
      if (!each.is(arrays.back().owner())) check_options(each, number);
      described_.push_back(arrays.back().described());
    }
    expect_messages_unchanged();
    expect_reachable(usage_.received, "receives into an array", "the data would be lost");
    // Until it has been sent, an array that nobody else holds may well have the values that are meant.
    if (has_run_) expect_reachable(usage_.sent, "sends an array", "it would send the same old values again");
    hc_stream on = choose_stream(stream, arrays);
    const int count = static_cast<int>(arrays.size());
    if (op) {
      call(split ? hc_start_accumulate : hc_accumulate, handle(), on, static_cast<hc_op>(*op), count,
           described_.data());
    } else {
      call(split ? hc_start : hc_exchange, handle(), on, count, described_.data());
    }
    has_run_ = true;
    mark_written(arrays);
    if (usage_.gpu >= 0 && count > 0)
      kept_.keep(arrays, Device::gpu(usage_.gpu), static_cast<detail::gpu::StreamHandle>(on));
    if (split) started_ = std::move(arrays);
  }

  void finish(nb::handle stream) {
    const Turn turn(is_busy_);
    std::vector<Array> now;
    for (const Array& array : started_) {
      array.expect_unchanged();
      add_if_new_kind(array.owner(), stream, now);
    }
    expect_messages_unchanged();
    call(hc_finish, handle(), choose_stream(stream, now));
    mark_written(started_);
    now.clear();  // its references would count as the caller's
    // Last, so that the other ranks get their data and the plan can run again.
    const std::optional<std::size_t> lost = lost_since_start();
    started_.clear();
    if (lost)
      refuse_unreachable("has written to an array (number " + std::to_string(*lost) + ")",
                         "the result is lost");
    expect_reachable(usage_.received, "has received into an array", "the data is lost");
  }

  void close() {
    const Turn turn(is_busy_);
    call(hc_plan_free, result());
    started_.clear();
    usage_.sent.clear();
    usage_.received.clear();
    usage_.messages.reset();
    usage_.holdings = {};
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

  [[noreturn]] static void refuse_lost_copy(std::size_t number) {
    fail(HC_USAGE_ERROR,
         "array " + std::to_string(number) +
             " is a temporary copy, such as x[[0, 2]] makes, so the result would be lost: give "
             "a view, such as a slice, or keep the copy in a variable and read it from there");
  }

  [[noreturn]] static void refuse_unreachable(const std::string& use, const char* harm) {
    fail(HC_USAGE_ERROR,
         "the plan " + use + " that nothing else refers to, so " + harm +
             ". It is a temporary copy, such as x[[0, 2]] makes, or its name has got another array, as by "
             "x = x + 1: keep the array in a variable, and change it in place, as x += 1 and x[...] = y do");
  }

  void expect_reachable(const std::vector<Array>& messages, const char* use, const char* harm) const {
    for (const Array& array : messages) {
      if (usage_.holdings.is_lost(array.owner())) refuse_unreachable(use, harm);
    }
  }

  // The first array that was started, is written, and has since been left to the plan.
  [[nodiscard]] std::optional<std::size_t> lost_since_start() const {
    std::optional<Holdings> holdings;
    for (std::size_t i = usage_.first_written(started_.size()); i < started_.size(); ++i) {
      const nb::handle object = started_[i].owner();
      if (!holdings) {
        if (has_other_reference(object)) continue;
        holdings.emplace();
        for_each_reference([&](nb::handle each) { holdings->add(each); });
      }
      if (holdings->is_lost(object)) return i;
    }
    return std::nullopt;
  }

  // An array that has a name shows that at once, without the cost of Holdings.
  [[nodiscard]] bool has_other_reference(nb::handle object) const {
    Py_ssize_t own = 0;
    for_each_reference([&](nb::handle each) { own += each.is(object) ? 1 : 0; });
    return Py_REFCNT(object.ptr()) > own;
  }

  // Those that the plan has to the arrays of its calls.
  template <class Visit>
  void for_each_reference(const Visit& visit) const {
    for (const Array& array : started_) array.for_each_reference(visit);
    kept_.for_each(visit);
  }

  void check_options(nb::handle field, std::size_t number) const {
    static const nb::handle read = interned("_options_for");
    const nb::object options = field.attr(read)(usage_.axes);
    if (!options.is_none())
      call(hc_plan_check_field, handle(), static_cast<int>(number),
           nb::cast<const hc_field_options*>(options));
  }

  void expect_messages_unchanged() const {
    for (const Array& array : usage_.sent) array.expect_unchanged();
    for (const Array& array : usage_.received) array.expect_unchanged();
  }

  void mark_written(const std::vector<Array>& arrays) const {
    for (std::size_t i = usage_.first_written(arrays.size()); i < arrays.size(); ++i)
      arrays[i].mark_written();
    for (const Array& array : usage_.received) array.mark_written();
  }

  // One array of each type is enough to learn the current streams.
  void add_if_new_kind(nb::handle object, nb::handle stream, std::vector<Array>& arrays) const {
    const auto is_alike = [&](const Array& each) { return each.owner().type().is(object.type()); };
    if (usage_.gpu >= 0 && stream.is_none() && std::none_of(arrays.begin(), arrays.end(), is_alike))
      arrays.emplace_back(object);
  }

  [[nodiscard]] hc_stream choose_stream(nb::handle stream, const std::vector<Array>& arrays) const {
    if (!stream.is_none()) return as_pointer<hc_stream>(read_stream(stream));
    if (usage_.gpu < 0) return nullptr;
    std::vector<Array> of_messages;
    for (const Array& array : usage_.sent) add_if_new_kind(array.owner(), stream, of_messages);
    for (const Array& array : usage_.received) add_if_new_kind(array.owner(), stream, of_messages);
    const std::vector<Array>& asked = arrays.empty() ? of_messages : arrays;
    for (const Array& array : asked) {
      if (!array.stream())
        fail(HC_USAGE_ERROR, "an array does not say which stream is current: give stream=");
      if (array.stream() != asked.front().stream())
        fail(HC_USAGE_ERROR, "the arrays have different current streams: give stream=");
    }
    return as_pointer<hc_stream>(asked.empty() ? 0 : *asked.front().stream());
  }

  Usage usage_;
  bool is_busy_ = false;
  bool has_run_ = false;
  std::vector<Array> started_;
  std::vector<hc_array> described_;
  KeptArrays kept_;
  // Last, so that it goes first: freeing it waits for all its work.
  Owned<hc_plan, hc_plan_free> plan_;
};

}  // namespace halocline::python
