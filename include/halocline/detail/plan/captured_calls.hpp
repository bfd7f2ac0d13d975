// The exchanges of one plan in one Graph. A launch is checked and ordered as those calls would be.
#pragma once

#include <halocline/core/per_rank.hpp>
#include <halocline/detail/core/recording.hpp>
#include <halocline/detail/plan/spec.hpp>

namespace halocline::detail {

// `Runner` is the Engine, or a pattern that is made of several. CUDA's graph keeps it alive.
template <class Runner>
class CapturedCalls final : public CapturedPlan {
 public:
  explicit CapturedCalls(Runner& engine) : engine_(engine), set_up_(engine.set_ups()) {}

  // The entry of `engine` in `recording`, which is added if there is none.
  static CapturedCalls& in(Recording& recording, Runner& engine) {
    for (const std::shared_ptr<CapturedPlan>& plan : recording.plans) {
      if (plan->runner() == &engine) return static_cast<CapturedCalls&>(*plan);
    }
    return static_cast<CapturedCalls&>(*recording.plans.push_back(shared<CapturedCalls>(engine)));
  }

  // The ranks of a process with several may be in different graphs, which must be free to run side by side.
  // So only those on the graph's own stream are ordered by it.
  void add(const Request& request, const Streams& streams, Recording& recording) {
    recording.calls.push_back({this, requests_.size()});
    requests_.push_back(request);
    for (int local = 0; local < streams.size(); ++local) {
      if (streams.size() == 1 || streams[local].get() == recording.stream)
        ranks_ |= 1U << static_cast<unsigned>(local);
    }
  }

  [[nodiscard]] const void* runner() const override { return &engine_; }
  void check() const override { engine_.expect_launchable(set_up_); }

  void count_call(std::size_t number) const override { engine_.count_launch(requests_[number]); }

  void enter(gpu::StreamHandle stream, gpu::StreamId id) const override {
    for_each_rank([&](int local) { engine_.ordering(local).follow_last(stream, id); });
  }

  void leave(gpu::StreamHandle stream, gpu::StreamId id) const override {
    for_each_rank([&](int local) { engine_.ordering(local).set_last(stream, id); });
    engine_.end_launch(stream, id);
  }

 private:
  template <class Visit>
  void for_each_rank(Visit visit) const {
    for (unsigned left = ranks_; left != 0; left &= left - 1) visit(__builtin_ctz(left));
  }

  Runner& engine_;
  std::uint64_t set_up_;
  Vector<Request> requests_;
  unsigned ranks_ = 0;  // a bit for each local one
};

}  // namespace halocline::detail
