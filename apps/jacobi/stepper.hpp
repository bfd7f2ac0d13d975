// Queues iterations: an exchange of `depth` cells, and then up to `depth` iterations without one.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "jacobi/slabs.hpp"
#include "jacobi/system.hpp"

namespace jacobi {

template <class T>
class Stepper {
 public:
  /// Collective. The ghosts are `depth` wide along each axis that has neighbours, and 0 along the others.
  Stepper(System<T>& system, int depth)
      : system_(system),
        grid_(system.grid()),
        streams_(system.streams()),
        has_ghosts_(grid_.options().halo.lower != hc::Index<2>{}),
        depth_(depth) {
    const hc::Communicator& comm = system.comm();
    comm.collectively([&] {
      for (int local = 0; local < comm.local_size(); ++local)
        edge_streams_.push_back(ranks_.emplace_back(comm.device(local)).edge_stream);
    });
  }

  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] const hc::Plan& plan() const { return system_.halo(); }
  [[nodiscard]] const hc::Streams& streams() const { return streams_; }

  /// Queues `iterations` iterations that start from the array `from`.
  /// Iteration i adds this rank's part of the squared norm to `sums[i]`.
  void queue(int from, int iterations, const hc::PerRank<hc::Span<double>>& sums) {
    for (int done = 0; done < iterations;) {
      const int round = std::min(depth_, iterations - done);
      for (int left = round; left > 0; from = 1 - from) {
        const Step step{
            .from = from, .iterations = std::min(left, max_pass_depth), .left = left, .first_sum = done};
        if (left == round && has_ghosts_) {
          exchange_and_pass(step, sums);
        } else {
          for (int local = 0; local < streams_.size(); ++local) {
            run(step, local, streams_[local], std::array{valid_after(step, local)}, sums);
          }
        }
        left -= step.iterations;
        done += step.iterations;
      }
    }
  }

  /// The array that holds the result of queue().
  [[nodiscard]] int array_after(int from, int iterations) const {
    const auto passes = [](int round) { return (round + max_pass_depth - 1) / max_pass_depth; };
    return (from + iterations / depth_ * passes(depth_) + passes(iterations % depth_)) % 2;
  }

 private:
  struct Rank {
    explicit Rank(hc::Device device) : edge_stream(device, hc::Priority::high), fork(device), join(device) {}

    hc::OwnedStream edge_stream;
    hc::Event fork;
    hc::Event join;
  };

  struct Step {
    int from;
    int iterations;
    int left;  // in this round, with those of this step
    int first_sum;
  };

  // A short round starts as if its first iterations were done, so that every round ends on the owned cells.
  [[nodiscard]] hc::Box<2> valid_after(const Step& step, int local) const {
    if (!has_ghosts_) return grid_.local_box(local);
    return grid_.valid(depth_ - 1 - (step.left - step.iterations), 1, local);
  }

  // The cells whose new values do not depend on a ghost cell.
  [[nodiscard]] hc::Box<2> interior(const Step& step, int local) const {
    const hc::Box<2> owned = grid_.owned(local);
    hc::Box<2> box = grid_.local_box(local);
    for (int axis = 0; axis < 2; ++axis) {
      const bool periodic = grid_.options().periodic[axis];
      if (periodic || owned.begin[axis] > 0) box.begin[axis] += step.iterations;
      if (periodic || owned.end[axis] < grid_.options().cells[axis]) box.end[axis] -= step.iterations;
    }
    return box;
  }

  // The exchange and then the edges on one stream, and the interior beside them on the other.
  void exchange_and_pass(const Step& step, const hc::PerRank<hc::Span<double>>& sums) {
    for (int local = 0; local < streams_.size(); ++local) {
      Rank& rank = ranks_[local];
      rank.fork.record(streams_[local]);
      rank.fork.wait(rank.edge_stream);
    }
    system_.halo().start(edge_streams_, system_.field(step.from));
    for (int local = 0; local < streams_.size(); ++local) {
      run(step, local, streams_[local], std::array{interior(step, local)}, sums);
    }
    system_.halo().finish(edge_streams_);
    for (int local = 0; local < streams_.size(); ++local) {
      Rank& rank = ranks_[local];
      run(step, local, rank.edge_stream, frame(valid_after(step, local), interior(step, local)), sums);
      rank.join.record(rank.edge_stream);
      rank.join.wait(streams_[local]);
    }
  }

  void run(const Step& step, int local, hc::Stream stream, std::span<const hc::Box<2>> regions,
           const hc::PerRank<hc::Span<double>>& sums) {
    system_.block(local).run_pass(stream, step.from, step.iterations, regions,
                                  sums[local].data() + step.first_sum);
  }

  System<T>& system_;
  const hc::Grid<2>& grid_;
  const hc::Streams& streams_;
  bool has_ghosts_;
  int depth_;
  std::vector<Rank> ranks_;
  hc::Streams edge_streams_;
};

}  // namespace jacobi
