// Shares out the GPUs of one node among its processes.
#pragma once

#include <halocline/core/config.hpp>
#include <halocline/detail/core/vector.hpp>

#include <cstddef>
#include <string>

namespace halocline::detail {

// The UUIDs that one process may use, in its own order. Empty for a process that takes no GPU.
using Candidates = Vector<std::string>;

// For a process that knows only its place on the node: positions in its candidates.
inline Vector<int> deal_gpus(int place, int gpus_per_process, int candidates) {
  Vector<int> picks;
  for (long long k = 0; k < gpus_per_process; ++k) {
    picks.push_back(static_cast<int>((k + (static_cast<long long>(place) * gpus_per_process)) % candidates));
  }
  return picks;
}

// Spreads the ranks as evenly as the candidates allow. Where all processes have the same candidates this is
// deal_gpus(); otherwise an earlier rank moves aside if that frees a GPU for a later one.
class GpuAssignment {
 public:
  GpuAssignment(const Vector<Candidates>& processes, const Vector<int>& gpus_wanted) {
    for (const Candidates& candidates : processes) {
      Vector<int>& gpus = gpus_of_.emplace_back();
      for (const std::string& uuid : candidates) gpus.push_back(number_of(uuid));
    }
    load_.resize(uuids_.size());
    for (std::size_t process = 0; process < processes.size(); ++process) {
      if (processes[process].empty()) continue;
      for (int k = 0; k < gpus_wanted[process]; ++k) add_rank(process);
    }
  }

  // Positions in that process's candidates, one for each of its ranks.
  Vector<int> picks(std::size_t process) const {
    Vector<int> out;
    for (const Choice& choice : choices_) {
      if (choice.process == process) out.push_back(choice.pick);
    }
    return out;
  }

  int ranks_on(std::size_t process, int pick) const { return load_[gpus_of_[process][pick]]; }

 private:
  struct Choice {
    std::size_t process;
    int pick;  // -1 until it is placed
  };

  int number_of(const std::string& uuid) {
    std::size_t number = 0;
    while (number < uuids_.size() && uuids_[number] != uuid) ++number;
    if (number == uuids_.size()) uuids_.push_back(uuid);
    return static_cast<int>(number);
  }

  void add_rank(std::size_t process) {
    choices_.push_back({process, -1});
    for (int limit = 1;; ++limit) {
      Vector<char> tried(uuids_.size());
      if (place(choices_.size() - 1, limit, tried)) return;
    }
  }

  // An augmenting path, as in bipartite matching, to a GPU with fewer than `limit` ranks.
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than the node has GPUs
  bool place(std::size_t rank, int limit, Vector<char>& tried) {
    const Vector<int>& gpus = gpus_of_[choices_[rank].process];
    const int count = static_cast<int>(gpus.size());
    for (int pick = 0; pick < count; ++pick) {
      if (tried[gpus[pick]] == 0 && load_[gpus[pick]] < limit) return move(rank, pick);
    }
    for (int pick = 0; pick < count; ++pick) {
      if (tried[gpus[pick]] != 0) continue;
      tried[gpus[pick]] = 1;
      for (std::size_t other = 0; other < choices_.size(); ++other) {
        if (gpu_of(other) == gpus[pick] && place(other, limit, tried)) return move(rank, pick);
      }
    }
    return false;
  }

  int gpu_of(std::size_t rank) const {
    const Choice& choice = choices_[rank];
    return choice.pick < 0 ? -1 : gpus_of_[choice.process][choice.pick];
  }

  bool move(std::size_t rank, int pick) {
    if (gpu_of(rank) >= 0) --load_[gpu_of(rank)];
    choices_[rank].pick = pick;
    ++load_[gpu_of(rank)];
    return true;
  }

  Vector<std::string> uuids_;
  Vector<Vector<int>> gpus_of_;  // each process's candidates, as positions in uuids_
  Vector<int> load_;
  Vector<Choice> choices_;
};

}  // namespace halocline::detail
