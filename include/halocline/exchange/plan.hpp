// What all plans have in common.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/exchange/planner.hpp>

namespace halocline {

class Plan;

namespace detail {
inline Engine& engine_of(const Plan& plan);
}

/// Communication that is checked, connected and given its memory once, and then run many times. Making a plan
/// is collective, and throws SetupError on all ranks if it is wrong on any. Ranks must run their plans in
/// one order. A plan can be moved but not copied, and destroying it is not collective.
class Plan {
 public:
  /// What carries the messages inside a node; info() has the rest.
  [[nodiscard]] Transport transport() const { return info().transport; }
  /// What the plan chose, and why.
  [[nodiscard]] const PlanInfo& info() const { return engine().info(); }
  /// What this process has done with the plan.
  [[nodiscard]] const PlanCounters& counters() const { return engine().counters(); }

  /// Ends what `start` began: work queued on `streams` afterwards sees the result.
  void finish(const Streams& streams) { engine().finish(streams); }

  /// Takes over `other`.
  Plan(Plan&& other) noexcept = default;
  /// Takes over `other`.
  Plan& operator=(Plan&& other) noexcept {
    if (this != &other) {
      release();
      engine_ = std::move(other.engine_);
    }
    return *this;
  }

 protected:
  /// @cond
  // `describe` must not communicate. If it throws on any rank, all throw.
  Plan(const Communicator& comm, std::string_view kind, const PlanOptions& options,
       const std::function<detail::PlanSpec()>& describe)
      : engine_(detail::Planner::make(detail::context_of(comm), kind, options, describe)) {}
  ~Plan() { release(); }

  void remake(const std::function<detail::PlanSpec()>& describe) {
    detail::Planner::remake(engine(), describe);
  }

  [[nodiscard]] detail::Engine& engine() const {
    if (!engine_) detail::misuse("this plan has been moved from");
    return *engine_;
  }

  // Gives the next exchange one span of each kind for each local rank.
  template <class... T>
  void bind(const PerRank<Span<T>>&... spans) {
    const int ranks = engine().context()->local_size();
    (detail::expect_per_rank("an array", spans.size(), ranks), ...);
    for (int local = 0; local < ranks; ++local)
      engine().bind(local, std::array{detail::array_of(spans[local])...});
  }
  /// @endcond

 private:
  friend detail::Engine& detail::engine_of(const Plan& plan);

  void release() noexcept {
    if (!engine_) return;
    try {
      if (std::uncaught_exceptions() == 0) engine_->abandon();
      // A graph that was destroyed just now lets go of the plan a moment later, on a thread of CUDA's.
      for (int tries = 0; tries < 20 && engine_->was_captured() && engine_.use_count() > 1; ++tries) {
        if (tries > 0) usleep(1000);
        detail::Retired::sweep();
      }
      engine_.reset();
      if (!detail::job_failed) detail::Retired::sweep();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call reports what is wrong
    }
  }

  std::shared_ptr<detail::Engine> engine_;
};

inline detail::Engine& detail::engine_of(const Plan& plan) { return plan.engine(); }

}  // namespace halocline
