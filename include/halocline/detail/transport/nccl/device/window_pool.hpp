// Shares a few windows among the plans of a communicator. Registering one is collective, and takes
// milliseconds.
#pragma once

#include <halocline/detail/transport/nccl/device/network.hpp>

namespace halocline::detail {

class WindowPool : Immovable {
 public:
  // A range for each local rank. Its holder lets go of it once its own kernels have ended. The network may
  // still be reading it then, so it is used again only when all ranks have let go of theirs.
  using Lease = std::shared_ptr<Vector<WindowRange>>;

  WindowPool(Context& context, std::shared_ptr<NcclCommunicators> nccl)
      : network(context, std::move(nccl)), context_(context) {}

  // Collective. Gives `lease` the `bytes` that each local rank needs, once the ranks that used it have
  // finished. Among neighbours it can grow into any gap of the rank's own windows.
  void renew(Lease& lease, const Vector<std::int64_t>& bytes) {
    const ProcessGroup& group = context_.group;
    // A plan that has grown once is likely to grow again.
    Vector<std::int64_t> wanted;
    for (const std::int64_t least : bytes)
      wanted.push_back(round_up(least + (lease ? least / 4 : 0), Allocation::alignment));
    bool fits = lease != nullptr;
    for (std::size_t local = 0; fits && local < bytes.size(); ++local)
      fits = (*lease)[local].bytes >= bytes[local];
    if (lease && !fits) {
      lease->assign(bytes.size(), {});
      Vector<WindowRange> ranges = find_room(wanted);
      fits = ranges.size() == bytes.size();
      if (fits) *lease = std::move(ranges);
    }
    if (fits && group.is_among_neighbours()) return;
    group.expect_all_processes();
    if (group.reduce(fits ? 0 : 1, MPI_MAX) == 0) return;

    lease.reset();
    forget_unheld();
    Vector<WindowRange> ranges = find_room(wanted);
    if (group.reduce(ranges.size() == wanted.size() ? 0 : 1, MPI_MAX) != 0) {
      grow(wanted);
      ranges = find_room(wanted);
    }
    lease = leases_.push_back(shared<Vector<WindowRange>>(std::move(ranges)));
  }

  // For ranges that something may yet arrive in. They are never used again.
  void retire(const Lease& lease) {
    retired_.push_back(shared<Vector<WindowRange>>(*lease));
    lease->assign(lease->size(), {});
  }

  NcclNetwork network;
  // The links that have carried a test pattern since the last window came, by rank and peer.
  Map<std::pair<int, int>, bool> tested;
  // After a failed test, something may yet arrive anywhere in the windows. So they serve no further plan.
  std::string fault;

 private:
  // Collective.
  void forget_unheld() {
    Vector<std::int64_t> is_held;
    for (const Lease& each : leases_) is_held.push_back(each.use_count() > 1 ? 1 : 0);
    if (!is_held.empty()) context_.group.take_maxima({is_held.data(), is_held.size()});
    Vector<Lease> held;
    for (std::size_t i = 0; i < leases_.size(); ++i) {
      if (is_held[i] != 0) held.push_back(leases_[i]);
    }
    leases_ = std::move(held);
  }

  [[nodiscard]] Vector<Lease> all_leases() const {
    Vector<Lease> all = leases_;
    all.append(retired_);
    return all;
  }

  // It ends before the first local rank that has no room.
  [[nodiscard]] Vector<WindowRange> find_room(const Vector<std::int64_t>& bytes) const {
    Vector<WindowRange> ranges;
    for (int local = 0; local < context_.local_size(); ++local) {
      Vector<WindowRange> whole;
      Vector<WindowRange> taken;
      for (const NcclNetwork::Window& window : network.windows(local))
        whole.push_back({window.number, 0, window.bytes});
      for (const Lease& each : all_leases()) taken.push_back((*each)[local]);
      const std::optional<WindowRange> gap = find_gap(whole, taken, bytes[local]);
      if (!gap) break;
      ranges.push_back(*gap);
    }
    return ranges;
  }

  // Collective. Windows that no rank uses make way for a new one, which adds at least half to the rest.
  void grow(const Vector<std::int64_t>& wanted) {
    constexpr std::int64_t least_window = 16 << 20;
    constexpr std::int64_t page = 2 << 20;
    Vector<std::int64_t> is_used(static_cast<std::size_t>(windows_made_) + 1);
    for (const Lease& each : all_leases()) {
      for (const WindowRange& range : *each) is_used[range.window] = 1;
    }
    context_.group.take_maxima({is_used.data(), is_used.size()});
    context_.group.collectively([&] {
      for (int number = 1; number <= windows_made_; ++number) {
        if (is_used[number] == 0) network.remove_window(number);
      }
    });
    Vector<std::int64_t> bytes;
    for (int local = 0; local < context_.local_size(); ++local) {
      std::int64_t total = 0;
      for (const NcclNetwork::Window& window : network.windows(local)) total += window.bytes;
      bytes.push_back(round_up(std::max({wanted[local], least_window, total / 2}), page));
    }
    tested = {};
    network.add_window(++windows_made_, bytes);
  }

  Context& context_;
  Vector<Lease> leases_;  // in one order on all ranks
  Vector<Lease> retired_;
  int windows_made_ = 0;
};

}  // namespace halocline::detail
