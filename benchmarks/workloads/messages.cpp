// The patterns that are made of contiguous messages.
#include <halocline/plan/transfer.hpp>

#include "workloads/plan_exchange.hpp"
#include "workloads/workload.hpp"

namespace halocline::bench {
namespace {

// Send i of a leg meets receive i of that leg on its peer.
struct Leg {
  std::vector<int> to;
  std::vector<int> from;
};

class Messages final : public Workload {
 public:
  Messages(Rig rig, std::int64_t bytes, std::vector<Leg> legs)
      : rig_(std::move(rig)),
        words_(static_cast<std::size_t>(bytes) / sizeof(std::uint64_t)),
        legs_(std::move(legs)) {
    for (const Leg& leg : legs_) {
      outboxes_.push_back(rig_.allocate<std::uint64_t>(leg.to.size() * words_));
      inboxes_.push_back(rig_.allocate<std::uint64_t>(leg.from.size() * words_));
    }
  }

  std::unique_ptr<Exchange> connect() override {
    auto there = connect_leg(0);
    if (legs_.size() == 1) return there;
    return std::make_unique<RoundTrip>(std::move(there), connect_leg(1));
  }

  void fill(int round) override {
    for (std::size_t leg = 0; leg < legs_.size(); ++leg) {
      for (std::size_t i = 0; i < legs_[leg].to.size(); ++i) {
        fill_words(rig_.job(), slot(outboxes_[leg], i),
                   data_seed(round, rig_.job().rank, static_cast<int>(i)));
      }
    }
  }

  void check(Checker& checker, int round) override {
    for (std::size_t leg = 0; leg < legs_.size(); ++leg) {
      for (std::size_t i = 0; i < legs_[leg].from.size(); ++i) {
        checker.expect_words(slot(inboxes_[leg], i),
                             data_seed(round, legs_[leg].from[i], static_cast<int>(i)));
      }
    }
  }

  [[nodiscard]] std::int64_t bytes_sent() const override {
    return static_cast<std::int64_t>(outboxes_.front().size() * sizeof(std::uint64_t));
  }

 private:
  [[nodiscard]] Span<std::uint64_t> slot(Span<std::uint64_t> box, std::size_t i) const {
    return box.subspan(i * words_, words_);
  }

  [[nodiscard]] std::vector<RawMessage> raw_messages(Span<std::uint64_t> box,
                                                     const std::vector<int>& peers) const {
    std::vector<RawMessage> messages;
    messages.reserve(peers.size());
    for (const int peer : peers) {
      messages.push_back({slot(box, messages.size()).data(), words_ * sizeof(std::uint64_t), peer});
    }
    return rig_.variant().twist == Twist::split ? messages : merged(messages);
  }

  std::unique_ptr<Exchange> connect_leg(std::size_t leg) {
    const auto& [to, from] = legs_[leg];
    if (rig_.variant().by_hand) {
      return rig_.by_hand(
          {.sends = raw_messages(outboxes_[leg], to), .receives = raw_messages(inboxes_[leg], from)});
    }
    std::vector<Message> messages;
    messages.reserve(to.size() + from.size());
    for (std::size_t i = 0; i < to.size(); ++i)
      messages.push_back(send(slot(outboxes_[leg], i), {.to = to[i]}));
    for (std::size_t i = 0; i < from.size(); ++i)
      messages.push_back(receive(slot(inboxes_[leg], i), {.from = from[i]}));
    return plan_exchange(Transfer(rig_.comm(), messages, rig_.options()));
  }

  Rig rig_;
  std::size_t words_;
  std::vector<Leg> legs_;
  std::vector<Span<std::uint64_t>> outboxes_;
  std::vector<Span<std::uint64_t>> inboxes_;
};

Leg one_message(const Job& job, int from, int to) {
  Leg leg;
  if (job.rank == from) leg.to.push_back(to);
  if (job.rank == to) leg.from.push_back(from);
  return leg;
}

}  // namespace

// Between the first rank and the last, which are on different nodes if any are.
std::unique_ptr<Workload> make_ping_pong(Rig rig, std::int64_t bytes) {
  const Job job = rig.job();
  return std::make_unique<Messages>(
      std::move(rig), bytes,
      std::vector{one_message(job, 0, job.size - 1), one_message(job, job.size - 1, 0)});
}

std::unique_ptr<Workload> make_one_way(Rig rig, std::int64_t bytes) {
  const Job job = rig.job();
  return std::make_unique<Messages>(std::move(rig), bytes, std::vector{one_message(job, 0, job.size - 1)});
}

std::unique_ptr<Workload> make_ring(Rig rig, std::int64_t bytes) {
  if (rig.variant().is_rival_kernel()) return make_kernel_ring(std::move(rig), bytes);
  const Job job = rig.job();
  const int left = (job.rank + job.size - 1) % job.size;
  const int right = (job.rank + 1) % job.size;
  return std::make_unique<Messages>(std::move(rig), bytes, std::vector{Leg{{left, right}, {right, left}}});
}

}  // namespace halocline::bench
