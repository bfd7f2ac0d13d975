// Queues iterations: an exchange of `depth` cells, and then up to `depth` iterations without one.
#pragma once

#include <halocline/halocline.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "jacobi/block.hpp"

namespace halocline::jacobi {

/// The cells of `outer` that are not in `inner`, which lies within it.
inline std::array<Box<2>, max_regions> frame(const Box<2>& outer, const Box<2>& inner) {
  if (inner.empty()) return {outer};
  return {Box<2>{outer.begin, {inner.begin[0], outer.end[1]}},
          Box<2>{{inner.end[0], outer.begin[1]}, outer.end},
          Box<2>{{inner.begin[0], outer.begin[1]}, {inner.end[0], inner.begin[1]}},
          Box<2>{{inner.begin[0], inner.end[1]}, {inner.end[0], outer.end[1]}}};
}

template <class T>
class Stepper {
 public:
  /// Collective. `ghosts` is `depth` along each axis that has neighbours, and 0 along the others.
  Stepper(const Communicator& comm, const Problem& problem, const Grid<2>& grid, const Index<2>& ghosts,
          int depth)
      : grid_(grid), ghosts_(ghosts), depth_(depth) {
    comm.collectively([&] {
      for (int local = 0; local < comm.local_size(); ++local) {
        ranks_.emplace_back(problem, comm.device(local), grid.owned(local), ghosts);
        streams_.push_back(ranks_.back().stream);
        edge_streams_.push_back(ranks_.back().edge_stream);
      }
    });
    for (int array = 0; array < problem.arrays(); ++array) {
      PerRank<FieldMemory<T, 2>> memory;
      for (Rank& rank : ranks_) {
        const View<T, 2> view = rank.block.view(array);
        memory.push_back({view.data(), view.strides()});
      }
      fields_.emplace_back(grid, memory);
    }
    halo_.emplace(grid, fields_[0], PlanOptions{.name = "jacobi"});
  }

  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] const Plan& plan() const { return *halo_; }
  [[nodiscard]] const Streams& streams() const { return streams_; }
  [[nodiscard]] Block<T>& block(int local) { return ranks_[local].block; }

  /// Queues an exchange of one array, outside the iterations.
  void fill_ghosts(int array) { halo_->exchange(streams_, fields_[array]); }

  /// Queues `iterations` iterations that start from the array `from`.
  /// Iteration i adds this rank's part of the squared norm to `sums[i]`.
  void queue(int from, int iterations, const PerRank<Span<double>>& sums) {
    for (int done = 0; done < iterations;) {
      const int round = std::min(depth_, iterations - done);
      for (int left = round; left > 0; from = 1 - from) {
        const Step step{
            .from = from, .iterations = std::min(left, max_pass_depth), .left = left, .first_sum = done};
        if (left == round && ghosts_ != Index<2>{}) {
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
    Rank(const Problem& problem, Device device, const Box<2>& owned, const Index<2>& ghosts)
        : block(problem, device, owned, ghosts),
          stream(device),
          edge_stream(device, Priority::high),
          fork(device),
          join(device) {}

    Block<T> block;
    OwnedStream stream;
    OwnedStream edge_stream;
    Event fork;
    Event join;
  };

  struct Step {
    int from;
    int iterations;
    int left;  // in this round, with those of this step
    int first_sum;
  };

  // A short round starts as if its first iterations were done, so that every round ends on the owned cells.
  [[nodiscard]] Box<2> valid_after(const Step& step, int local) const {
    if (ghosts_ == Index<2>{}) return grid_.local_box(local);
    return grid_.valid(depth_ - 1 - (step.left - step.iterations), 1, local);
  }

  // The cells whose new values do not depend on a ghost cell.
  [[nodiscard]] Box<2> interior(const Step& step, int local) const {
    const Box<2> owned = grid_.owned(local);
    Box<2> box = grid_.local_box(local);
    for (int axis = 0; axis < 2; ++axis) {
      const bool periodic = grid_.options().periodic[axis];
      if (periodic || owned.begin[axis] > 0) box.begin[axis] += step.iterations;
      if (periodic || owned.end[axis] < grid_.options().cells[axis]) box.end[axis] -= step.iterations;
    }
    return box;
  }

  // The exchange and then the edges on one stream, and the interior beside them on the other.
  void exchange_and_pass(const Step& step, const PerRank<Span<double>>& sums) {
    for (Rank& rank : ranks_) {
      rank.fork.record(rank.stream);
      rank.fork.wait(rank.edge_stream);
    }
    halo_->start(edge_streams_, fields_[step.from]);
    for (int local = 0; local < streams_.size(); ++local) {
      run(step, local, streams_[local], std::array{interior(step, local)}, sums);
    }
    halo_->finish(edge_streams_);
    for (int local = 0; local < streams_.size(); ++local) {
      Rank& rank = ranks_[local];
      run(step, local, rank.edge_stream, frame(valid_after(step, local), interior(step, local)), sums);
      rank.join.record(rank.edge_stream);
      rank.join.wait(rank.stream);
    }
  }

  void run(const Step& step, int local, Stream stream, std::span<const Box<2>> regions,
           const PerRank<Span<double>>& sums) {
    ranks_[local].block.run_pass(stream, step.from, step.iterations, regions,
                                 sums[local].data() + step.first_sum);
  }

  const Grid<2>& grid_;
  Index<2> ghosts_;
  int depth_;
  std::vector<Rank> ranks_;
  Streams streams_;
  Streams edge_streams_;
  std::vector<Field<T, 2>> fields_;
  std::optional<Halo> halo_;
};

}  // namespace halocline::jacobi
