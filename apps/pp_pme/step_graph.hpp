// The work of a plain step, which is captured once and launched in each.
#pragma once

#include <halocline/core/graph.hpp>

#include <optional>

#include "queue.hpp"

namespace md {

class StepGraph {
 public:
  explicit StepGraph(Queue queue) : queue_(queue) {}

  // After the arrays or the plans of the work have changed.
  void renew(bool is_capturable) {
    graph_.reset();
    is_capturable_ = is_capturable;
  }

  bool is_used() const { return is_capturable_ && queue_.device.is_gpu(); }

  // Only where is_used(). `work` is the same in each call until the next renew().
  template <class Work>
  void run(Work work) {
    if (!graph_) graph_ = hc::Graph::capture(queue_.device, queue_.stream, work);
    graph_->launch(queue_.stream);
  }

 private:
  Queue queue_;

  std::optional<hc::Graph> graph_;
  bool is_capturable_ = false;
};

}  // namespace md
