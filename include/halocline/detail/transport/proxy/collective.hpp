// The proxy thread's job for an all-reduce or a broadcast, in two levels. The processes of a node put their
// values into shared memory. The first of them combines those, talks to the first of each other node, and
// leaves the result there.
#pragma once

#include <halocline/detail/transport/over_mpi/rounds.hpp>
#include <halocline/detail/transport/proxy/job.hpp>
#include <halocline/detail/transport/proxy/node_groups.hpp>

namespace halocline::detail {

class ProxyCollective final : public ProxyJob {
 public:
  // What the kernel of `rank` does: it has one link, to all the others.
  static ChannelWork work_of(const Collective& collective, int rank) {
    const bool reduces = collective.kind == Collective::Kind::all_reduce;
    LinkCopies link{.peer = {}, .sends = {}, .receives = {}};
    link.peer.rank = any_rank;
    if (reduces || rank == collective.root)
      link.sends.push_back(whole_copy(Region::contiguous(0, 0), {}, collective.bytes));
    if (reduces || rank != collective.root)
      link.receives.push_back(whole_copy({}, Region::contiguous(reduces ? 1 : 0, 0), collective.bytes));
    return {.links = {link}};
  }

  // Collective.
  ProxyCollective(const PlanResources& plan, const Vector<ProxyEndpoint*>& endpoints,
                  const Collective& collective, const NodeGroups& groups)
      : ProxyJob(plan, endpoints),
        collective_(collective),
        tag_(plan.tag),
        leaders_(groups.leaders.mpi()),
        leader_(groups.leaders.process()),
        ranks_(static_cast<int>(groups.ranks.size())),
        first_(groups.position(plan.context.rank(0))),
        root_(groups.position(collective.root)),
        stride_(round_up(header + collective.bytes, Mailbox::line)),
        shared_(groups.share_memory(plan.context.group, stride_ * (ranks_ + 2))) {
    if (!leads()) return;
    const int nodes = groups.leaders.processes();
    rounds_ = reduces() ? all_reduce_rounds(leader_, nodes)
                        : broadcast_rounds(leader_, nodes,
                                           groups.leaders.reduce(root_ < ranks_ ? leader_ : 0, MPI_MAX));
  }

 private:
  // Shared memory has a slot for each rank of the node, one for the result, and one for what another node
  // sends. A slot starts with the number of the last exchange that has filled it. Nobody runs ahead: a rank
  // fills its slot after it has read the last result, and the result is written after all have done that.
  static constexpr std::int64_t header = 16;

  enum class Stage { handing_in, combining, between_nodes, handing_out };

  [[nodiscard]] bool reduces() const { return collective_.kind == Collective::Kind::all_reduce; }
  [[nodiscard]] bool leads() const { return first_ == 0; }
  [[nodiscard]] int result() const { return ranks_; }
  [[nodiscard]] int received() const { return ranks_ + 1; }

  [[nodiscard]] std::byte* slot(int i) const {
    return static_cast<std::byte*>(shared_.get()) + i * stride_ + header;
  }
  [[nodiscard]] std::atomic_ref<std::uint64_t> stamp(int i) const {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(slot(i) - header));
  }
  [[nodiscard]] bool is_filled(int i) const { return stamp(i).load(std::memory_order_acquire) == exchanges_; }

  // Makes the result out of `count` slots, which begin at `first` and lie `step` apart.
  void combine_slots(int first, int count, int step) const {
    if (count == 1) {
      std::memcpy(slot(result()), slot(first), static_cast<std::size_t>(collective_.bytes));
      return;
    }
    combine_layers(collective_.scalar, collective_.op, collective_.bytes, slot(first), count, step * stride_,
                   slot(result()));
  }

  void begin() override {
    ++exchanges_;
    stage_ = Stage::handing_in;
  }

  bool progress() override {
    if (stage_ == Stage::handing_in && hand_in()) stage_ = leads() ? Stage::combining : Stage::handing_out;
    if (stage_ == Stage::combining && combine_node()) stage_ = Stage::between_nodes;
    if (stage_ == Stage::between_nodes && run_rounds()) stage_ = Stage::handing_out;
    return stage_ == Stage::handing_out && hand_out();
  }

  bool hand_in() {
    int i = first_;
    for (ProxyEndpoint* endpoint : endpoints()) {
      Mailbox& outbox = endpoint->links().front().outbox;
      if (!is_filled(i)) {
        if (outbox.packed() < outbox.bytes()) return false;
        std::copy_n(outbox.data(), outbox.bytes(), slot(i));
        stamp(i).store(exchanges_, std::memory_order_release);
      }
      ++i;
    }
    return true;
  }

  bool combine_node() {
    for (int i = 0; i < ranks_; ++i) {
      if (!is_filled(i)) return false;
    }
    if (reduces()) combine_slots(0, ranks_, 1);
    if (!reduces() && root_ < ranks_) combine_slots(root_, 1, 1);
    round_ = 0;
    return true;
  }

  bool run_rounds() {
    const auto bytes = static_cast<int>(collective_.bytes);
    for (; round_ < rounds_.size(); ++round_) {
      const auto& [to, from, replaces] = rounds_[round_];
      if (!std::exchange(posted_, true)) {
        if (to != Round::nobody)
          HALOCLINE_MPI(MPI_Isend(slot(result()), bytes, MPI_BYTE, to, tag_, leaders_, &requests_[0]));
        if (from != Round::nobody)
          HALOCLINE_MPI(MPI_Irecv(slot(received()), bytes, MPI_BYTE, from, tag_, leaders_, &requests_[1]));
      }
      int done = 0;
      HALOCLINE_MPI(MPI_Testall(2, requests_, &done, MPI_STATUSES_IGNORE));
      if (done == 0) return false;
      posted_ = false;
      if (from == Round::nobody) continue;
      const bool theirs_first = replaces || from < leader_;
      combine_slots(theirs_first ? received() : result(), replaces ? 1 : 2, theirs_first ? -1 : 1);
    }
    stamp(result()).store(exchanges_, std::memory_order_release);
    return true;
  }

  bool hand_out() {
    if (!is_filled(result())) return false;
    for (ProxyEndpoint* endpoint : endpoints()) {
      Mailbox& inbox = endpoint->links().front().inbox;
      std::copy_n(slot(result()), inbox.bytes(), inbox.data());
      inbox.deliver(inbox.bytes(), true);
    }
    return true;
  }

  Collective collective_;
  int tag_;
  MPI_Comm leaders_;
  int leader_;  // this process's number among them
  int ranks_;   // of this node
  int first_;   // the slot of this process's first rank
  int root_;    // the slot of a broadcast's root, if that is below `ranks_`
  std::int64_t stride_;
  std::shared_ptr<void> shared_;
  Vector<Round> rounds_;

  std::uint64_t exchanges_ = 0;
  Stage stage_ = Stage::handing_in;
  std::size_t round_ = 0;
  bool posted_ = false;
  MPI_Request requests_[2]{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
};

}  // namespace halocline::detail
