// The work of a plain step, which is captured once and launched in each.
#pragma once

#include <halocline/core/graph.hpp>

#include <optional>

#include "stopwatch.hpp"

namespace md {

class StepGraph {
 public:
  StepGraph(Queue queue, Stopwatch& stopwatch) : queue_(queue), stopwatch_(stopwatch) {}

  // After the arrays or the plans of the work have changed.
  void renew(bool is_capturable) {
    graph_.reset();
    is_capturable_ = is_capturable;
  }

  bool is_used() const { return is_capturable_ && queue_.device.is_gpu(); }

  // `work` is the same in each call until the next renew().
  template <class Work>
  void run(Work work) {
    if (!is_capturable_) return work();
    if (!graph_) {
      stopwatch_.ignore_laps(true);
      graph_ = hc::Graph::capture(queue_.device, queue_.stream, work);
      stopwatch_.ignore_laps(false);
    }
    graph_->launch(queue_.stream);
    stopwatch_.lap(Stage::graph);
  }

 private:
  Queue queue_;
  Stopwatch& stopwatch_;
  std::optional<hc::Graph> graph_;
  bool is_capturable_ = false;
};

}  // namespace md
