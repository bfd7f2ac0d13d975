#include "driver.hpp"

#include <benchmark/benchmark.h>

#include "trial.hpp"

#include <map>

namespace halocline::bench {
namespace {

// What rank 0 broadcasts.
struct Order {
  static constexpr std::int64_t stop = -1;
  std::int64_t case_index = stop;
  std::int64_t exchanges = 0;
};

struct Outcome {
  std::string skipped{};
  std::string failed{};
  std::int64_t exchanges = 0;
  Times times{};
};

// Releases before 1.8 can only skip with an error.
template <class State>
void skip(State& state, const std::string& reason) {
  if constexpr (requires { state.SkipWithMessage(reason); }) {
    state.SkipWithMessage(reason);
  } else {
    state.SkipWithError(("skipped: " + reason).c_str());
  }
}

class Driver {
 public:
  Driver(Session& session, const std::vector<Case>& cases, bool same_counters)
      : session_(session), cases_(cases), same_counters_(same_counters) {}

  std::size_t lead() {
    for (std::size_t i = 0; i < cases_.size(); ++i) {
      const auto body = [this, i](benchmark::State& state) { time_case(state, i); };
      // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
      benchmark::RegisterBenchmark(cases_[i].name().c_str(), body)->UseManualTime();
    }
    const std::size_t selected = benchmark::RunSpecifiedBenchmarks();
    benchmark::Shutdown();
    broadcast({});
    return selected;
  }

  void follow() {
    for (Order order = broadcast({}); order.case_index != Order::stop; order = broadcast({})) obey(order);
  }

  [[nodiscard]] int failures() const { return static_cast<int>(failed_.size()); }

 private:
  Order broadcast(Order order) const {
    MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, session_.job().mpi);
    return order;
  }

  // Google Benchmark calls a case many times over, so its set-up is kept until another case comes.
  Outcome obey(Order order) {
    if (const auto found = failed_.find(order.case_index); found != failed_.end())
      return {.failed = found->second};
    if (order.case_index != current_) {
      current_ = Order::stop;
      try {
        trial_.emplace(session_, cases_.at(static_cast<std::size_t>(order.case_index)));
      } catch (const SetupError& error) {
        return {.failed = failed_[order.case_index] = error.what()};
      }
      current_ = order.case_index;
    }
    Trial& trial = trial_.value();
    if (!trial.why_skipped().empty()) return {.skipped = trial.why_skipped()};
    const std::int64_t batches = detail::divide_up(order.exchanges, trial.batch_size());
    const Sample sample = trial.sample(batches);
    if (!sample.arrived) return {.failed = failed_[order.case_index] = "wrong data was received"};
    return {.exchanges = batches * trial.batch_size(), .times = sample.times};
  }

  void time_case(benchmark::State& state, std::size_t index) {
    const Outcome outcome = obey(broadcast({static_cast<std::int64_t>(index), state.max_iterations}));
    add_counters(state, cases_[index].mode, outcome);
    if (!outcome.skipped.empty()) return skip(state, outcome.skipped);
    if (!outcome.failed.empty()) return state.SkipWithError(outcome.failed.c_str());
    while (state.KeepRunningBatch(outcome.exchanges)) {
      state.SetIterationTime(outcome.times.total * static_cast<double>(outcome.exchanges));
    }
    state.SetBytesProcessed(trial_.value().bytes_sent() * outcome.exchanges);
    state.SetLabel(trial_.value().path());
  }

  void add_counters(benchmark::State& state, Mode mode, const Outcome& outcome) const {
    constexpr double microseconds = 1e6;
    const Times& times = outcome.times;
    const bool timed = outcome.exchanges > 0;
    const bool overlapped = timed && mode == Mode::overlap;
    state.counters["host_us"] = times.host * microseconds;
    state.counters["buffer_bytes"] = {timed ? static_cast<double>(trial_.value().buffer_bytes()) : 0,
                                      benchmark::Counter::kDefaults, benchmark::Counter::kIs1024};
    if (overlapped || same_counters_) {
      const double saved = times.kernel_alone + times.exchange_alone - times.total;
      const double most = std::min(times.kernel_alone, times.exchange_alone);
      state.counters["kernel_us"] = times.kernel_alone * microseconds;
      state.counters["exchange_us"] = times.exchange_alone * microseconds;
      state.counters["hidden"] = overlapped ? std::clamp(saved / most, 0.0, 1.0) : 0;
    }
    if (session_.settings().breakdown && (!overlapped || same_counters_)) {
      const double rest = overlapped ? 0 : times.total - times.pack - times.unpack;
      state.counters["pack_us"] = times.pack * microseconds;
      state.counters["transfer_us"] = std::max(rest, 0.0) * microseconds;
      state.counters["unpack_us"] = times.unpack * microseconds;
    }
  }

  Session& session_;
  const std::vector<Case>& cases_;
  bool same_counters_;  // the CSV reporter aborts on a counter that the first case lacked
  std::int64_t current_ = Order::stop;
  std::optional<Trial> trial_;
  std::map<std::int64_t, std::string> failed_;
};

}  // namespace

int run_cases(Session& session, const std::vector<Case>& cases, bool same_counters) {
  Driver driver(session, cases, same_counters);
  bool selected = true;
  if (session.job().rank == 0) {
    selected = driver.lead() > 0;
  } else {
    driver.follow();
  }
  session.comm().agree(selected ? ""
                                : "--benchmark_filter selects no case; --benchmark_list_tests names them");
  return driver.failures();
}

}  // namespace halocline::bench
