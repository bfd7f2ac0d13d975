// One case, set up and ready to be timed. All of it is collective.
#pragma once

#include <halocline/core/graph.hpp>

#include "cases.hpp"

#include <functional>

namespace halocline::bench {

/// Seconds for one exchange, on the slowest rank. What was not measured is 0.
struct Times {
  double total = 0;
  double host = 0;  ///< Until the call returns.
  double pack = 0;
  double unpack = 0;
  double kernel_alone = 0;
  double exchange_alone = 0;
};

struct Sample {
  Times times;
  bool arrived = false;  ///< Whether every rank received the right data.
};

class Trial {
 public:
  Trial(Session& session, const Case& which);

  /// Empty if the case can be timed.
  [[nodiscard]] const std::string& why_skipped() const { return why_skipped_; }
  [[nodiscard]] const std::string& path() const { return description_.path; }
  /// These two are the largest among the ranks.
  [[nodiscard]] std::int64_t buffer_bytes() const { return description_.buffer_bytes; }
  [[nodiscard]] std::int64_t bytes_sent() const { return bytes_sent_; }
  /// The exchanges in one batch, which is one launch of a graph.
  [[nodiscard]] std::int64_t batch_size() const { return runs_ * legs_; }

  /// Times `batches` batches back to back on fresh data, and then checks the data.
  Sample sample(std::int64_t batches);

 private:
  struct Lap {
    double total = 0;
    double host = 0;
  };

  void queue_batch();
  Lap time(std::int64_t batches, const std::function<void()>& batch) const;
  double time_repeated(std::int64_t batches, const std::function<void()>& step) const;
  double time_phase(std::int64_t batches, Phase phase) const;

  Session& session_;
  const Job& job_;
  Mode mode_;
  int legs_;
  int runs_ = 0;
  int round_ = 0;
  std::int64_t bytes_sent_ = 0;
  std::string why_skipped_;
  Description description_;
  Buffer<double> swept_;
  std::optional<Checker> checker_;
  std::unique_ptr<Workload> workload_;
  std::unique_ptr<Exchange> exchange_;
  std::optional<Graph> graph_;
};

}  // namespace halocline::bench
