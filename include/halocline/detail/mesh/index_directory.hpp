// Finds the owners of global ids without any rank learning all of them.
#pragma once

#include <halocline/detail/mesh/index_routes.hpp>

namespace halocline::detail {

// Each rank keeps the entries for one block of the ids. Meshes number nearby cells alike, so a rank talks to
// few keepers.
class IdBlocks {
 public:
  using Ids = Vector<Vector<std::int64_t>>;  // for each local rank

  // Collective. Negative ids do not count.
  IdBlocks(const Communicator& comm, const Ids& all) : ranks_(comm.size()) {
    std::array<std::int64_t, 2> ends{-INT64_MAX, 0};
    for (const Vector<std::int64_t>& ids : all) {
      for (const std::int64_t id : ids) {
        if (id >= 0) ends = {std::max(ends[0], -id), std::max(ends[1], id)};
      }
    }
    group_of(comm).take_maxima(ends);
    lowest_ = std::min(-ends[0], ends[1]);
    block_ = static_cast<std::uint64_t>((ends[1] - lowest_) / ranks_) + 1;
  }

  // How many of the ids from `id` on have its keeper.
  [[nodiscard]] std::uint64_t kept_with(std::int64_t id) const {
    return block_ - static_cast<std::uint64_t>(id - lowest_) % block_;
  }

  [[nodiscard]] int keeper_of(std::int64_t id) const {
    const std::uint64_t block = static_cast<std::uint64_t>(std::max<std::int64_t>(id - lowest_, 0)) / block_;
    return static_cast<int>(std::min(block, static_cast<std::uint64_t>(ranks_ - 1)));
  }

 private:
  int ranks_;
  std::int64_t lowest_ = 0;
  std::uint64_t block_ = 1;
};

inline IdBlocks::Ids fetch_ids(const Communicator& comm, const PerRank<Span<const std::int64_t>>& given,
                               std::int64_t least = 0) {
  expect_per_rank("a list of ids", given.size(), comm.local_size());
  IdBlocks::Ids all;
  for (int local = 0; local < comm.local_size(); ++local) {
    for (const std::int64_t id : all.emplace_back(fetch_input(comm.device(local), given[local]))) {
      if (id < least) misuse("rank ", comm.rank(local), " has the id ", id, ", but ids cannot be negative");
    }
  }
  return all;
}

// A rank registers a run of consecutive ids as one entry.
class IndexDirectory {
 public:
  struct Place {
    int rank = 0;
    std::int64_t index = 0;
  };
  using Ids = IdBlocks::Ids;  // none is negative

  struct Run {
    std::int64_t id = 0;
    std::int64_t count = 0;
    Place first;
  };
  using Runs = Vector<Vector<Run>>;  // for each local rank

  static Vector<Run> runs_of(int rank, const Vector<std::int64_t>& ids) {
    Vector<Run> runs;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (i > 0 && ids[i] - 1 == ids[i - 1]) {
        ++runs.back().count;
      } else {
        runs.push_back({ids[i], 1, {rank, static_cast<std::int64_t>(i)}});
      }
    }
    return runs;
  }

  // Collective. No run is empty.
  IndexDirectory(const Communicator& comm, const Runs& owned)
      : comm_(comm), blocks_(comm, ends_of(owned)), entries_(owned.size()) {
    Vector<SetupMessage> messages;
    for (int local = 0; local < comm.local_size(); ++local) {
      for (const auto& [keeper, runs] : by_keeper(owned[local])) {
        messages.push_back(SetupMessage{.from = comm.rank(local), .to = keeper}).put_all(runs);
      }
    }
    messages = group_of(comm_).exchange(std::move(messages));
    comm.collectively([&] {
      for (SetupMessage& message : messages) {
        for (const Run& run : message.take_all<Run>()) entries_[local_of(message.to)].push_back(run);
      }
      for (Vector<Run>& runs : entries_) sort_and_check(runs);
    });
  }

  // Collective. Where each of `wanted` lies.
  [[nodiscard]] Vector<Vector<Place>> find(const Ids& wanted) const {
    Vector<SetupMessage> messages;
    for (int local = 0; local < comm_.local_size(); ++local) {
      Map<int, Vector<std::int64_t>> questions;
      for (const std::int64_t id : wanted[local]) questions[blocks_.keeper_of(id)].push_back(id);
      for (const auto& [keeper, ids] : questions)
        messages.push_back(SetupMessage{.from = comm_.rank(local), .to = keeper}).put_all(ids);
    }
    messages = group_of(comm_).exchange(std::move(messages));
    comm_.collectively([&] {
      for (SetupMessage& message : messages) message = answer(message);
    });
    messages = group_of(comm_).exchange(std::move(messages));

    Map<std::pair<std::size_t, int>, SetupMessage*> answers;
    for (SetupMessage& message : messages) answers[{local_of(message.to), message.from}] = &message;
    Vector<Vector<Place>> places(wanted.size());
    for (std::size_t local = 0; local < wanted.size(); ++local) {
      for (const std::int64_t id : wanted[local])
        places[local].push_back(answers[{local, blocks_.keeper_of(id)}]->take<Place>());
    }
    return places;
  }

 private:
  static Ids ends_of(const Runs& owned) {
    Ids ends(1);
    for (const Vector<Run>& runs : owned) {
      for (const Run& run : runs) ends[0].append({run.id, run.id + (run.count - 1)});
    }
    return ends;
  }

  [[nodiscard]] std::size_t local_of(int rank) const {
    return static_cast<std::size_t>(rank - comm_.rank(0));
  }

  [[nodiscard]] Map<int, Vector<Run>> by_keeper(const Vector<Run>& runs) const {
    Map<int, Vector<Run>> lists;
    for (Run run : runs) {
      while (blocks_.kept_with(run.id) < static_cast<std::uint64_t>(run.count)) {
        const auto count = static_cast<std::int64_t>(blocks_.kept_with(run.id));
        lists[blocks_.keeper_of(run.id)].push_back({run.id, count, run.first});
        run = {run.id + count, run.count - count, {run.first.rank, run.first.index + count}};
      }
      lists[blocks_.keeper_of(run.id)].push_back(run);
    }
    return lists;
  }

  static void sort_and_check(Vector<Run>& runs) {
    std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
      return std::pair(a.id, a.first.rank) < std::pair(b.id, b.first.rank);
    });
    for (std::size_t i = 1; i < runs.size(); ++i) {
      if (runs[i].id - runs[i - 1].id >= runs[i - 1].count) continue;
      misuse("the id ", runs[i].id, " is owned twice: by rank ", runs[i - 1].first.rank, " and by rank ",
             runs[i].first.rank);
    }
  }

  [[nodiscard]] SetupMessage answer(SetupMessage& question) const {
    const Vector<Run>& runs = entries_[local_of(question.to)];
    SetupMessage reply{.from = question.to, .to = question.from};
    for (const std::int64_t id : question.take_all<std::int64_t>()) {
      auto run = std::upper_bound(runs.begin(), runs.end(), id,
                                  [](std::int64_t value, const Run& entry) { return value < entry.id; });
      if (run == runs.begin() || id - (run - 1)->id >= (run - 1)->count) {
        misuse("rank ", question.from, " has a ghost with the id ", id, ", which no rank owns");
      }
      --run;
      reply.put(Place{run->first.rank, run->first.index + (id - run->id)});
    }
    return reply;
  }

  const Communicator& comm_;
  IdBlocks blocks_;
  Vector<Vector<Run>> entries_;
};

}  // namespace halocline::detail
