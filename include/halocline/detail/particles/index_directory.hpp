// Finds the owners of global ids without any rank learning all of them.
#pragma once

#include <halocline/detail/particles/index_routes.hpp>

namespace halocline::detail {

// Each rank keeps the entries for one block of the ids. Meshes number nearby cells alike, so a rank talks to
// few keepers, and it registers a run of consecutive ids as one entry.
class IndexDirectory {
 public:
  struct Place {
    int rank = 0;
    std::int64_t index = 0;
  };
  using Ids = std::vector<std::vector<std::int64_t>>;  // for each local rank; none is negative

  // Collective.
  IndexDirectory(const Communicator& comm, const Ids& owned) : comm_(comm), entries_(owned.size()) {
    divide(owned);
    std::vector<SetupMessage> messages;
    for (int local = 0; local < comm.local_size(); ++local) {
      for (const auto& [keeper, runs] : runs_of(comm.rank(local), owned[static_cast<std::size_t>(local)])) {
        messages.emplace_back(SetupMessage{.from = comm.rank(local), .to = keeper}).put_all(runs);
      }
    }
    messages = exchange_setup_messages(comm_, std::move(messages));
    comm.collectively([&] {
      for (SetupMessage& message : messages) {
        for (const Run& run : message.take_all<Run>()) entries_[local_of(message.to)].push_back(run);
      }
      for (std::vector<Run>& runs : entries_) sort_and_check(runs);
    });
  }

  // Collective. Where each of `wanted` lies.
  [[nodiscard]] std::vector<std::vector<Place>> find(const Ids& wanted) const {
    std::vector<SetupMessage> messages;
    for (int local = 0; local < comm_.local_size(); ++local) {
      std::map<int, std::vector<std::int64_t>> questions;
      for (const std::int64_t id : wanted[static_cast<std::size_t>(local)])
        questions[keeper_of(id)].push_back(id);
      for (const auto& [keeper, ids] : questions)
        messages.emplace_back(SetupMessage{.from = comm_.rank(local), .to = keeper}).put_all(ids);
    }
    messages = exchange_setup_messages(comm_, std::move(messages));
    comm_.collectively([&] {
      for (SetupMessage& message : messages) message = answer(message);
    });
    messages = exchange_setup_messages(comm_, std::move(messages));

    std::map<std::pair<std::size_t, int>, SetupMessage*> answers;
    for (SetupMessage& message : messages) answers[{local_of(message.to), message.from}] = &message;
    std::vector<std::vector<Place>> places(wanted.size());
    for (std::size_t local = 0; local < wanted.size(); ++local) {
      for (const std::int64_t id : wanted[local])
        places[local].push_back(answers.at({local, keeper_of(id)})->take<Place>());
    }
    return places;
  }

 private:
  struct Run {
    std::int64_t id = 0;
    std::int64_t count = 0;
    Place first;
  };

  [[nodiscard]] std::size_t local_of(int rank) const {
    return static_cast<std::size_t>(rank - comm_.rank(0));
  }

  void divide(const Ids& owned) {
    std::array<std::int64_t, 2> ends{-INT64_MAX, 0};
    for (const std::vector<std::int64_t>& ids : owned) {
      for (const std::int64_t id : ids) ends = {std::max(ends[0], -id), std::max(ends[1], id)};
    }
    take_maxima(comm_, ends);
    lowest_ = std::min(-ends[0], ends[1]);
    block_ = static_cast<std::uint64_t>((ends[1] - lowest_) / comm_.size()) + 1;
  }

  [[nodiscard]] int keeper_of(std::int64_t id) const {
    const std::uint64_t block = static_cast<std::uint64_t>(std::max<std::int64_t>(id - lowest_, 0)) / block_;
    return static_cast<int>(std::min(block, static_cast<std::uint64_t>(comm_.size() - 1)));
  }

  [[nodiscard]] std::map<int, std::vector<Run>> runs_of(int rank,
                                                        const std::vector<std::int64_t>& ids) const {
    std::map<int, std::vector<Run>> by_keeper;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      std::vector<Run>& runs = by_keeper[keeper_of(ids[i])];
      if (i > 0 && ids[i] - 1 == ids[i - 1] && keeper_of(ids[i - 1]) == keeper_of(ids[i])) {
        ++runs.back().count;
      } else {
        runs.push_back({ids[i], 1, {rank, static_cast<std::int64_t>(i)}});
      }
    }
    return by_keeper;
  }

  static void sort_and_check(std::vector<Run>& runs) {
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
    const std::vector<Run>& runs = entries_[local_of(question.to)];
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
  std::int64_t lowest_ = 0;
  std::uint64_t block_ = 1;
  std::vector<std::vector<Run>> entries_;
};

}  // namespace halocline::detail
