// The functions that plan.hpp declares.
#pragma once

#include <halocline/detail/plan/engine.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline {

HALOCLINE_DEFINE std::string PlanInfo::route() const {
  return between_nodes == transport ? to_string(transport)
                                    : detail::cat(to_string(transport), " + ", to_string(between_nodes));
}

HALOCLINE_DEFINE Plan::Plan(const Communicator& comm, std::string_view kind, const PlanOptions& options,
                            detail::FunctionRef<detail::PlanSpec()> describe)
    : comm_(comm), engine_(std::make_shared<detail::Engine>(detail::context_of(comm), kind, options)) {
  engine_->prepare(describe);
}

HALOCLINE_DEFINE Plan::~Plan() { release(); }
HALOCLINE_DEFINE const PlanInfo& Plan::info() const { return engine().info(); }
HALOCLINE_DEFINE const PlanCounters& Plan::counters() const { return engine().counters(); }
HALOCLINE_DEFINE void Plan::bind(int local, Span<const detail::Array> arrays) {
  engine().bind(local, arrays);
}
HALOCLINE_DEFINE void Plan::expect_apart(std::size_t first_written) const {
  engine().expect_apart(first_written);
}
HALOCLINE_DEFINE void Plan::finish(const Streams& streams) { engine().finish(streams); }

HALOCLINE_DEFINE void Plan::execute(const Streams& streams, const detail::Request& request) {
  engine().run(streams, request);
}

HALOCLINE_DEFINE void Plan::remake(detail::FunctionRef<detail::PlanSpec()> describe) {
  engine().prepare(describe);
}

HALOCLINE_DEFINE void Plan::release() noexcept {
  if (!engine_) return;
  try {
    engine_->abandon(std::uncaught_exceptions() > 0);
    const bool was_captured = engine_->was_captured();
    detail::let_go(std::move(engine_), was_captured);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call reports what is wrong
  }
}

}  // namespace halocline
