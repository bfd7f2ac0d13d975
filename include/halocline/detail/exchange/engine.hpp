// A plan's state, and the running of its exchanges. planner.hpp sets it up.
#pragma once

#include <halocline/detail/core/deferred_frees.hpp>
#include <halocline/detail/core/trace.hpp>
#include <halocline/detail/exchange/binding.hpp>
#include <halocline/detail/exchange/ordering.hpp>

namespace halocline::detail {

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  explicit Engine(std::shared_ptr<Context> context)
      : context_(std::move(context)),
        watch_(context_->control.watch().group, context_->next_watch(), "the set-up of a plan"),
        resources_{*context_, *watch_, {}} {}

  // Kernels in flight use the plan's memory, and other ranks' through its mappings.
  ~Engine() {
    try {
      if (!job_failed) drain_all();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): CUDA has failed or is unloaded, so nothing runs
    }
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] const std::shared_ptr<Context>& context() const { return context_; }
  [[nodiscard]] const PlanSpec& spec() const { return plan_.spec; }
  [[nodiscard]] const PlanInfo& info() const { return info_; }
  [[nodiscard]] const PlanCounters& counters() const { return counters_; }
  [[nodiscard]] bool was_captured() const { return was_captured_; }

  // Gives the next exchange the arrays of a local rank. Until then it has those of the set-up.
  void bind(int local, Span<const Array> arrays) {
    expect_idle();
    ArraySlots& binding = bindings_[static_cast<std::size_t>(local)];
    if (arrays.size() != binding.size())
      misuse(title_, " was made for ", binding.size(), " arrays, but was given ", arrays.size());
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const bool mpi_can_take = binding.check(*context_, local, i, arrays[i], title_);
      if (!mpi_can_take && (forward_.gives_to_mpi(local, static_cast<int>(i)) ||
                            reverse_.gives_to_mpi(local, static_cast<int>(i)))) {
        misuse(title_, " hands array ", i,
               " to MPI, which is not safe with managed, pool or VMM memory: make the plan with this array");
      }
      bases_[static_cast<std::size_t>(local)].of[i] = arrays[i].data;
    }
  }

  void run(const Streams& streams, const Request& request) {
    const TraceRange range(title_.c_str());
    Watchdog::throw_if_failed();
    expect_idle();
    expect_per_rank("a stream", streams.size(), context_->local_size());
    if (request.direction == Direction::reverse && !options_.reverse)
      misuse(title_, " cannot accumulate: make it with {.reverse = true}");
    Schedule& schedule = request.direction == Direction::forward ? forward_ : reverse_;
    // Ranks of one process wait for each other, so they need streams that are known to differ.
    const bool forked = request.split || streams.size() > 1;
    call_ = {forked ? resources_.streams : streams, bases_.data(), request.op, enter(streams)};
    for (int local = 0; forked && local < streams.size(); ++local) ordering(local).fork(streams[local]);
    Watch::bump(watch_->begun);
    add(counters_, schedule.traffic());
    schedule.start(call_);
    if (request.split && route_.blocks_host()) {
      unfinished_ = &schedule;
    } else {
      schedule.finish(call_);
    }
    in_flight_ = request.split;
    if (!request.split) leave(streams, forked);
  }

  void finish(const Streams& streams) {
    const TraceRange range(title_.c_str());
    Watchdog::throw_if_failed();
    if (!in_flight_) misuse("finish() was called on ", title_, ", which has not been started");
    expect_per_rank("a stream", streams.size(), context_->local_size());
    in_flight_ = false;
    if (unfinished_ != nullptr) std::exchange(unfinished_, nullptr)->finish(call_);
    leave(streams, true);
  }

  // Completes an exchange that was started and not finished, which MPI would go on writing to.
  void abandon() {
    if (unfinished_ == nullptr || job_failed || !mpi_running()) return;
    std::exchange(unfinished_, nullptr)->finish(call_);
  }

  // For timing one launch of a forward exchange alone.
  void run_pack(const Streams& streams) { forward_.pack({streams, bases_.data()}); }
  void run_unpack(const Streams& streams) { forward_.unpack({streams, bases_.data()}); }

 private:
  friend class Planner;

  Ordering& ordering(int local) { return orderings_[static_cast<std::size_t>(local)]; }

  void expect_idle() const {
    if (in_flight_) misuse(title_, " has been started and not finished: call finish() first");
    if (bindings_.empty()) misuse(title_, " cannot be used, because making it again failed");
  }

  void drain_all() const {
    for (const Device device : context_->settings.devices) drain(device);
  }

  // Returns whether the exchange is being captured.
  bool enter(const Streams& streams) {
    bool capturing = false;
    for (int local = 0; local < streams.size(); ++local) {
      if (!ordering(local).is_capturing(streams[local])) {
        ordering(local).follow_last(streams[local]);
        continue;
      }
      if (route_.blocks_host()) {
        misuse(title_, " cannot be captured in a CUDA graph: the ", to_string(route_.wire),
               " transport blocks the host. Only nccl and peer can; ask for one with {.capturable = true}");
      }
      keep_with_graph(streams[local], shared_from_this());
      capturing = was_captured_ = true;
    }
    return capturing;
  }

  void leave(const Streams& streams, bool forked) {
    for (int local = 0; local < streams.size(); ++local) {
      if (forked) ordering(local).join(streams[local]);
      if (!call_.capturing) ordering(local).set_last(streams[local]);
    }
  }

  std::shared_ptr<Context> context_;
  Watched watch_;
  std::vector<Ordering> orderings_;
  PlanResources resources_;
  Schedule forward_{resources_, Direction::forward};
  Schedule reverse_{resources_, Direction::reverse};

  PlanOptions options_;
  std::string title_;
  CheckedPlan plan_;
  Route route_;
  PlanInfo info_;
  std::vector<ArraySlots> bindings_;
  std::vector<Bases> bases_;

  Call call_;
  bool in_flight_ = false;
  Schedule* unfinished_ = nullptr;
  bool was_captured_ = false;
  PlanCounters counters_;
};

}  // namespace halocline::detail
