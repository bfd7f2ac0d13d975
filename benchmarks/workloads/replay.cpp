// The plans of an application, read from a file.
#include <halocline/plan/broadcast.hpp>
#include "workloads/plan_reader.hpp"

#include <map>
#include <set>

#include "common/file.hpp"
#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

using detail::SavedPlan;
using detail::SavedPlans;
using detail::SavedRank;

class RebuiltPlan : public Plan {
 public:
  RebuiltPlan(const Communicator& comm, const detail::RankSpec& spec, const PlanOptions& options)
      : Plan(comm, "replay", options, [&] { return detail::PlanSpec{.ranks = {spec}, .fixed = true}; }) {}

  void exchange(Stream stream) { execute(stream, {}); }
  void start(Stream stream) { execute(stream, {.split = true}); }
};

std::int64_t bytes_of(const detail::Vector<detail::Part>& parts) {
  std::int64_t bytes = 0;
  for (const detail::Part& part : parts) bytes += part.bytes;
  return bytes;
}

// In the order in which they meet the parts of `peer`.
std::multimap<std::uint64_t, const detail::Part*> parts_for(const detail::Vector<detail::Part>& parts,
                                                            int peer) {
  std::multimap<std::uint64_t, const detail::Part*> by_key;
  for (const detail::Part& part : parts) {
    if (part.peer == peer) by_key.emplace(part.key, &part);
  }
  return by_key;
}

class Replay final : public Workload {
 public:
  Replay(Rig rig, std::shared_ptr<const SavedPlan> plan)
      : rig_(std::move(rig)), plan_(std::move(plan)), spec_(saved(rig_.job().rank).spec) {
    const std::vector<std::int64_t> starts = layout(saved(rig_.job().rank));
    memory_ = rig_.allocate<std::uint64_t>(static_cast<std::size_t>(starts.back()) / sizeof(std::uint64_t));
    for (std::size_t i = 0; i < spec_.arrays.size(); ++i) {
      spec_.arrays[i].data = reinterpret_cast<std::byte*>(memory_.data()) + starts[i];
    }
  }

  std::unique_ptr<Exchange> connect() override {
    PlanOptions options = rig_.options();
    options.name = plan_->name;
    return plan_exchange(RebuiltPlan(rig_.comm(), spec_, options));
  }

  void fill(int round) override { fill_words(rig_.job(), memory_, data_seed(round, rig_.job().rank, 0)); }

  void check(Checker& checker, int round) override {
    const Job& job = rig_.job();
    std::vector<std::uint64_t> words(memory_.size());
    copy(job.device, job.stream, memory_, words);
    synchronize(job.device, job.stream);
    std::set<int> senders;
    for (const detail::Part& part : spec_.receives) senders.insert(part.peer);
    for (const int sender : senders) {
      checker.expect(arrived_from(sender, reinterpret_cast<const unsigned char*>(words.data()), round));
    }
  }

  [[nodiscard]] std::int64_t bytes_sent() const override { return bytes_of(spec_.sends); }

 private:
  [[nodiscard]] const SavedRank& saved(int rank) const {
    return plan_->ranks[static_cast<std::size_t>(rank)];
  }

  // Where each array starts in one allocation, and then that allocation's size.
  static std::vector<std::int64_t> layout(const SavedRank& rank) {
    std::vector<std::int64_t> starts;
    std::int64_t end = 0;
    for (std::size_t i = 0; i < rank.spec.arrays.size(); ++i) {
      starts.push_back(end + rank.misalignments[i]);
      // The gap keeps arrays apart that were apart in the application.
      end = detail::round_up(starts.back() + rank.spec.arrays[i].bytes + 1, 256);
    }
    starts.push_back(end);
    return starts;
  }

  // Every rank has the whole file, so the receiver can work out each byte that the sender had.
  bool arrived_from(int sender, const unsigned char* memory, int round) const {
    const int rank = rig_.job().rank;
    const auto place = [](const std::vector<std::int64_t>& starts, const detail::Region& region,
                          std::int64_t byte) {
      return starts[static_cast<std::size_t>(region.array)] + region.offset + region.locate(byte);
    };
    const std::vector<std::int64_t> mine = layout(saved(rank));
    const std::vector<std::int64_t> theirs = layout(saved(sender));
    const auto sends = parts_for(saved(sender).spec.sends, rank);
    auto sent = sends.begin();
    for (const auto& [key, received] : parts_for(spec_.receives, sender)) {
      const detail::Region& source = (sent++)->second->region;
      for (std::int64_t byte = 0; byte < received->bytes; ++byte) {
        const std::int64_t from = place(theirs, source, byte);
        const std::uint64_t word = word_at(data_seed(round, sender, 0), from / 8);
        if (memory[place(mine, received->region, byte)] !=
            reinterpret_cast<const unsigned char*>(&word)[from % 8])
          return false;
      }
    }
    return true;
  }

  Rig rig_;
  std::shared_ptr<const SavedPlan> plan_;
  detail::RankSpec spec_;
  Span<std::uint64_t> memory_;
};

class ReplayedBroadcast final : public Workload {
 public:
  ReplayedBroadcast(Rig rig, std::int64_t bytes, int root)
      : rig_(std::move(rig)),
        words_(rig_.allocate<std::uint64_t>(static_cast<std::size_t>(detail::divide_up(bytes, 8)))),
        root_(root) {}

  std::unique_ptr<Exchange> connect() override {
    using Words = Broadcast<std::uint64_t>;
    return plan_exchange(
        Words(rig_.comm(), words_.size(), root_, rig_.options()),
        [this](Words& plan, Stream stream) { plan.run(stream, words_); },
        [this](Words& plan, Stream stream) { plan.start(stream, words_); });
  }

  void fill(int round) override { fill_words(rig_.job(), words_, data_seed(round, rig_.job().rank, 0)); }
  void check(Checker& checker, int round) override {
    checker.expect_words(words_, data_seed(round, root_, 0));
  }
  [[nodiscard]] std::int64_t bytes_sent() const override {
    return static_cast<std::int64_t>(words_.size()) * 8;
  }

 private:
  Rig rig_;
  Span<std::uint64_t> words_;
  int root_;
};

SavedPlans read_everywhere(const Session& session) {
  const std::string& path = session.settings().replay;
  std::string text;
  session.comm().collectively([&] {
    if (session.job().rank != 0) return;
    const common::File file(path, common::File::Mode::read);
    if (file.size() > std::int64_t{1} << 30)
      detail::misuse("cannot replay ", path, ": it is larger than 1 GiB");
    text.resize(static_cast<std::size_t>(file.size()));
    file.read(0, text.data(), text.size());
  });
  text = detail::context_of(session.comm())->group.broadcast(std::move(text), 0);
  SavedPlans saved;
  session.comm().collectively([&] {
    try {
      saved = detail::PlanFileReader::read(text);
    } catch (const UsageError& error) {
      detail::misuse("cannot replay ", path, ": ", error.what());
    }
  });
  if (saved.ranks != session.job().size) {
    throw SetupError(detail::cat("cannot replay ", path, ": it was written for ", saved.ranks,
                                 " ranks, but this job has ", session.job().size));
  }
  return saved;
}

ReplayedPlan replayed(const Session& session, SavedPlan plan) {
  if (const auto collective = plan.collective) {
    return {plan.name, collective->bytes, [kind = *collective](Rig rig) -> std::unique_ptr<Workload> {
              if (kind.kind == detail::Collective::Kind::all_reduce)
                return make_all_reduce(std::move(rig), kind.bytes);
              return std::make_unique<ReplayedBroadcast>(std::move(rig), kind.bytes, kind.root);
            }};
  }
  // Sends and receives that do not match are one error now, not one in every case.
  const detail::PlanSpec own{.ranks = {plan.ranks[static_cast<std::size_t>(session.job().rank)].spec}};
  detail::link_up(*detail::context_of(session.comm()), own,
                  detail::cat("cannot replay ", session.settings().replay, ": plan '", plan.name, "'"));
  std::int64_t most = 0;
  for (const SavedRank& rank : plan.ranks) most = std::max(most, bytes_of(rank.spec.sends));
  const auto shared = std::make_shared<const SavedPlan>(std::move(plan));
  return {shared->name, most, [shared](Rig rig) { return std::make_unique<Replay>(std::move(rig), shared); }};
}

}  // namespace

std::vector<ReplayedPlan> load_replay(const Session& session) {
  std::vector<ReplayedPlan> plans;
  std::map<std::string, int> uses;
  for (SavedPlan& plan : read_everywhere(session).plans) {
    if (const int use = ++uses[plan.name]; use > 1) plan.name += detail::cat("@", use);
    plans.push_back(replayed(session, std::move(plan)));
  }
  return plans;
}

}  // namespace halocline::bench
