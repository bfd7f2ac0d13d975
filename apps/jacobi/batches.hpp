// Runs iterations in batches, and brings their norms to the host while the next batch is running.
#pragma once

#include <cmath>
#include <deque>

#include "common/cuda_calls.hpp"
#include "jacobi/rounding.hpp"
#include "jacobi/stepper.hpp"

namespace jacobi {

template <class T>
class Batches {
 public:
  /// Collective. A run of at most one batch of `iterations` would not use a graph, so none is made for it.
  Batches(const hc::Communicator& comm, const Problem& problem, Stepper<T>& stepper, std::int64_t iterations)
      : comm_(comm),
        stepper_(stepper),
        size_(static_cast<int>(round_up(wanted_size(comm, problem), stepper.depth()))),
        reduce_(comm, size_, hc::Op::sum, {.name = "norms"}),
        arrived_{hc::PinnedBuffer<double>(comm.device(0), size_),
                 hc::PinnedBuffer<double>(comm.device(0), size_)},
        copied_{hc::Event(comm.device(0)), hc::Event(comm.device(0))} {
    for (int local = 0; local < comm.local_size(); ++local) {
      parts_.emplace_back(comm.device(local), size_);
      totals_.emplace_back(comm.device(local), size_);
      waiting_.emplace_back(comm.device(local));
    }
    const bool capturable =
        has_one_gpu(comm) && stepper.plan().info().capturable && reduce_.info().capturable;
    if (!capturable || iterations <= size_) return;
    for (int from = 0; from < 2; ++from) {
      graphs_.push_back(
          hc::Graph::capture(comm.device(0), stepper.streams()[0], [&] { queue(from, size_); }));
    }
  }

  /// The iterations of a full batch.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool uses_graphs() const { return !graphs_.empty(); }
  [[nodiscard]] bool idle() const { return running_.empty(); }
  [[nodiscard]] bool full() const { return running_.size() == arrived_.size(); }
  /// The array that holds the result of the last batch started.
  [[nodiscard]] int array() const { return array_; }

  void start(int iterations) {
    const hc::Stream stream = stepper_.streams()[0];
    if (iterations == size_ && uses_graphs()) {
      graphs_[array_].launch(stream);
    } else {
      queue(array_, iterations);
    }
    array_ = stepper_.array_after(array_, iterations);
    hc::copy(comm_.device(0), stream, totals_[0], arrived_[next_slot_]);
    copied_[next_slot_].record(stream);
    running_.push_back({next_slot_, iterations});
    next_slot_ = 1 - next_slot_;
  }

  /// Waits for the oldest batch, and returns its norms: the same on every process.
  std::vector<double> finish() {
    const auto [slot, iterations] = running_.front();
    running_.pop_front();
    // Through a stream, because the watchdog looks after that wait.
    copied_[slot].wait(waiting_[0]);
    comm_.synchronize(waiting_);
    std::vector<double> norms(arrived_[slot].data(), arrived_[slot].data() + iterations);
    for (double& norm : norms) norm = std::sqrt(norm);
    return norms;
  }

  /// Waits for all batches and forgets them. The next starts from array 0.
  void reset() {
    comm_.synchronize(stepper_.streams());
    running_.clear();
    array_ = 0;
  }

 private:
  struct Running {
    int slot;
    int iterations;
  };

  // A signal is answered between batches, so one should take no more than about a tenth of a second.
  static std::int64_t wanted_size(const hc::Communicator& comm, const Problem& problem) {
    const bool on_gpu = comm.gather_rank_info()[0].device.is_gpu();
    const std::int64_t updates = std::int64_t{1} << (on_gpu ? 36 : 26);
    return std::clamp<std::int64_t>(updates / divide_up(problem.nx * problem.ny, comm.size()), 1,
                                    batch_iterations);
  }

  void queue(int from, int iterations) {
    for (int local = 0; local < comm_.local_size(); ++local) {
      common::set_to_zero(comm_.device(local), stepper_.streams()[local], parts_[local].span());
    }
    stepper_.queue(from, iterations, parts_);
    reduce_.run(stepper_.streams(), parts_, totals_);
  }

  const hc::Communicator& comm_;
  Stepper<T>& stepper_;
  int size_;
  std::vector<hc::Buffer<double>> parts_;
  std::vector<hc::Buffer<double>> totals_;
  hc::AllReduce<double> reduce_;
  std::array<hc::PinnedBuffer<double>, 2> arrived_;
  std::array<hc::Event, 2> copied_;
  std::vector<hc::OwnedStream> waiting_;
  std::vector<hc::Graph> graphs_;  // a full batch, from either array
  std::deque<Running> running_;
  int next_slot_ = 0;
  int array_ = 0;
};

}  // namespace jacobi
