// How the watchdog learns that an exchange kernel is waiting, and ends the wait.
#pragma once

#include <halocline/detail/core/allocation.hpp>
#include <halocline/detail/watchdog/watch.hpp>

namespace halocline::detail {

// In place of a link's rank: the link waits for all of them.
inline constexpr int any_rank = -1;

// The words in host memory through which a waiting kernel and the watchdog talk.
class KernelAlarm final : public ProgressSource {
 public:
  // With a `mistake`, the last link stands for that, and a wait on it is an error.
  KernelAlarm(Device device, Vector<int> peers, std::string mistake = {})
      : peers_(std::move(peers)),
        mistake_(std::move(mistake)),
        memory_(Allocation::make(device, (1 + peers_.size()) * sizeof(std::uint32_t), Pinning::yes)) {}

  [[nodiscard]] std::uint32_t* words() const { return reinterpret_cast<std::uint32_t*>(memory_->data()); }
  [[nodiscard]] const Vector<int>& peers() const { return peers_; }

  std::optional<Stall> poll() override {
    Stall stall{.owed = true};
    for (std::size_t link = 0; link < peers_.size(); ++link) {
      const std::uint32_t epoch = std::atomic_ref(words()[1 + link]).load();
      if (epoch == 0) continue;
      if (!mistake_.empty() && link + 1 == peers_.size())
        return Stall{.token = epoch, .peers = {peers_[link]}, .error = mistake_};
      if (peers_[link] == any_rank) return Stall{.token = epoch};
      stall.token = epoch;
      stall.peers.push_back(peers_[link]);
    }
    return stall.peers.empty() ? std::nullopt : std::optional(stall);
  }

  void cancel() override { std::atomic_ref(words()[0]).store(1); }

 private:
  Vector<int> peers_;
  std::string mistake_;
  std::shared_ptr<Allocation> memory_;
};

}  // namespace halocline::detail
