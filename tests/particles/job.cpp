#include "job.hpp"

#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

// The communicators must go while MPI still runs.
class EndJobs : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;
  void testRunEnded(const Catch::TestRunStats& stats) override {
    if (stats.totals.assertions.failed > 0) return;
    for (std::optional<Job>& job : Job::all()) job.reset();
  }
};
CATCH_REGISTER_LISTENER(EndJobs)
