// What all plans have in common.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/detail/plan/spec.hpp>
#include <halocline/plan/options.hpp>

namespace halocline {

class Plan;

namespace detail {
class Engine;
inline Engine& engine_of(const Plan& plan);
}  // namespace detail

/// Communication that is checked, connected and given its memory once, and then run many times. Making a plan
/// is collective, and throws SetupError on all ranks if it is wrong on any. Ranks must run their plans in
/// one order. A plan can be moved but not copied. Destroying it is not collective, but completes an exchange
/// that has been started.
class Plan {
 public:
  /// What carries the messages inside a node; info() has the rest.
  [[nodiscard]] Transport transport() const { return info().transport; }
  /// What the plan chose, and why.
  [[nodiscard]] const PlanInfo& info() const;
  /// What this process has done with the plan.
  [[nodiscard]] const PlanCounters& counters() const;

  /// The ranks that the plan was made on.
  [[nodiscard]] const Communicator& comm() const {
    static_cast<void>(engine());
    return comm_;
  }

  /// Ends what `start` began: work queued on `streams` afterwards sees the result.
  /// @throws UsageError if nothing has been started.
  void finish(const Streams& streams);

  /// Takes over `other`.
  Plan(Plan&& other) noexcept = default;
  /// Takes over `other`.
  Plan& operator=(Plan&& other) noexcept {
    if (this != &other) {
      release();
      comm_ = std::move(other.comm_);
      engine_ = std::move(other.engine_);
    }
    return *this;
  }

 protected:
  /// @cond
  // `describe` must not communicate. If it throws on any rank, all throw.
  Plan(const Communicator& comm, std::string_view kind, const PlanOptions& options,
       detail::FunctionRef<detail::PlanSpec()> describe);
  Plan(Communicator comm, std::shared_ptr<detail::Engine> prepared)
      : comm_(std::move(comm)), engine_(std::move(prepared)) {}
  ~Plan();

  void remake(detail::FunctionRef<detail::PlanSpec()> describe);

  // Gives the next exchange the arrays of a local rank. Until then it has those of the set-up.
  void bind(int local, Span<const detail::Array> arrays);

  // The same, with one span of each kind for each local rank.
  template <class... T>
  void bind_spans(const PerRank<Span<T>>&... spans) {
    const int ranks = comm().local_size();
    (detail::expect_per_rank("an array", spans.size(), ranks), ...);
    for (int local = 0; local < ranks; ++local) bind(local, std::array{detail::array_of(spans[local])...});
  }

  // Throws if one of the bound arrays from `first_written` on shares memory with another.
  void expect_apart(std::size_t first_written) const;

  void execute(const Streams& streams, const detail::Request& request);

  [[nodiscard]] detail::Engine& engine() const {
    if (!engine_) detail::misuse("this plan has been moved from");
    return *engine_;
  }
  /// @endcond

 private:
  friend detail::Engine& detail::engine_of(const Plan& plan);

  void release() noexcept;

  Communicator comm_;
  std::shared_ptr<detail::Engine> engine_;
};

inline detail::Engine& detail::engine_of(const Plan& plan) { return plan.engine(); }

}  // namespace halocline
