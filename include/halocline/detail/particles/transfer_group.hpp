// The device side of a PmeChannel: the plans that carry coordinates, charges and forces.
#pragma once

#include <halocline/exchange/transfer.hpp>

namespace halocline::detail {

// Transfers that run as one. A process skips those in which it has no message.
class TransferGroup {
 public:
  TransferGroup(PlanOptions options, std::size_t count) : options_(std::move(options)), lanes_(count) {}

  [[nodiscard]] std::size_t size() const { return lanes_.size(); }
  [[nodiscard]] const PlanInfo& info() const { return lanes_.front().plan.value().info(); }

  // Collective. Gives each lane its messages.
  void plan(const Communicator& comm, const std::vector<std::vector<Message>>& messages) {
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      Lane& lane = lanes_[i];
      PlanOptions options = options_;
      if (lanes_.size() > 1) options.name += cat(" of slice ", i);
      if (lane.plan) {
        lane.plan->replan(messages[i]);
      } else {
        lane.plan.emplace(comm, messages[i], options);
      }
      lane.used = !messages[i].empty();
    }
  }

  // Where one lane does it all, it runs on the caller's stream, with no events.
  void exchange(const Streams& streams) {
    expect_idle();
    if (std::count_if(lanes_.begin(), lanes_.end(), [](const Lane& lane) { return lane.used; }) > 1) {
      start(streams);
      finish(streams);
      return;
    }
    for (Lane& lane : lanes_) {
      if (lane.used) lane.plan->exchange(streams);
    }
  }

  void start(const Streams& streams) {
    expect_idle();
    for (Lane& lane : lanes_) {
      if (lane.used) lane.plan->start(streams);
      lane.open = true;
    }
    started_ = true;
  }

  void finish_one(std::size_t index, const Streams& streams) {
    if (index >= lanes_.size() || !lanes_[index].open)
      misuse("slice ", index, " of '", options_.name, "' is not on its way");
    Lane& lane = lanes_[index];
    lane.open = false;
    if (lane.used) lane.plan->finish(streams);
  }

  void finish(const Streams& streams) {
    if (!started_) misuse("'", options_.name, "' cannot be finished, because it has not been started");
    started_ = false;
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      if (lanes_[i].open) finish_one(i, streams);
    }
  }

  void expect_idle() const {
    for (const Lane& lane : lanes_) {
      if (lane.open) misuse("'", options_.name, "' has been started and not finished");
    }
  }

 private:
  struct Lane {
    std::optional<Transfer> plan;
    bool used = false;
    bool open = false;
  };

  PlanOptions options_;
  std::vector<Lane> lanes_;
  bool started_ = false;
};

}  // namespace halocline::detail
