// One rank's end of the nccl-device transport: its inboxes and outboxes in a window, and its kernel.
//
// Where the rank can store into a neighbour's window, their link is laid out as on `peer`. Elsewhere it goes
// in parcels. Both kinds have tokens in place of announcements: see link/parcel.hpp.
#pragma once

#include <halocline/detail/link/parcel.hpp>
#include <halocline/detail/transport/by_kernel/split_launch.hpp>
#include <halocline/detail/transport/nccl/device/parcels.hpp>
#include <halocline/detail/transport/nccl/device/window_pool.hpp>

namespace halocline::detail {

// Set-up goes through propose, lay_out, offer, accept, send_test and check_test, with all ranks in step.
class WindowEndpoint : Immovable {
 public:
  WindowEndpoint(const PlanResources& plan, int local, WindowPool& pool)
      : plan_(plan),
        pool_(pool),
        local_(local),
        rank_(plan.context.rank(local)),
        device_(plan.context.device(local)),
        stream_(plan.streams[local]),
        launch_(plan, local),
        test_launch_(plan, local) {}

  // Tells each receiver how the stores to it are cut.
  void propose(ChannelWork work, Vector<SetupMessage>& messages) {
    work_ = std::move(work);
    links_.clear();
    if (work_.links.empty()) return launch_.clear();
    const SlotChooser chooser(work_, launch_.allowed_blocks());
    for (const LinkCopies& copies : work_.links) {
      const bool stores = pool_.network.can_store(local_, copies.peer.gpu_rank);
      links_.push_back({.stores = stores});
      messages.push_back(SetupMessage{.from = rank_, .to = copies.peer.rank})
          .put_all(stores && bytes_sent(copies) > 0 ? chooser.slots_for(copies) : Vector<InboxSlot>());
    }
  }

  // Returns the bytes that it needs in a window. `proposals` has a message for each link.
  std::int64_t lay_out(SetupMessage* proposals) {
    std::int64_t size = 0;
    const auto take = [&](std::int64_t bytes) { return std::exchange(size, size + bytes); };
    const ParcelLayout test = test_layout();
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const LinkCopies& copies = work_.links[i];
      End& link = links_[i];
      link.test = {take(test.inbox_bytes()), take(test.outbox_bytes())};
      link.pattern = take(Inbox::line);
      link.slots = proposals[i].take_all<InboxSlot>();
      for (std::size_t k = 0; k < link.slots.size(); ++k) place(link.slots[k], copies.receives[k].end, size);
      if (link.slots.empty()) link.data.inbox = take(ParcelLayout(copies.receives).inbox_bytes());
      if (!link.stores) link.data.outbox = take(ParcelLayout(copies.sends).outbox_bytes());
    }
    return size_ = size;
  }

  // Tells each neighbour where to write.
  void offer(const WindowRange& range, Vector<SetupMessage>& messages) {
    if (links_.empty()) return;
    range_ = range;
    memory_ = static_cast<std::byte*>(pool_.network.window(local_, range.window).memory) + range.offset;
    zero_bytes(device_, stream_, memory_, static_cast<std::size_t>(size_));
    synchronize(device_, stream_);
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const int peer = work_.links[i].peer.rank;
      links_[i].is_tested = pool_.tested.find({rank_, peer}) != nullptr;
      SetupMessage& message = messages.push_back(SetupMessage{.from = rank_, .to = peer});
      message.put(Offer{range, links_[i].test.inbox, links_[i].data.inbox, links_[i].is_tested});
      message.put_all(links_[i].slots);
    }
  }

  // Lists the kernel's tasks. `offers` has a message for each link.
  void accept(SetupMessage* offers) {
    tests_ = {};
    if (links_.empty()) return;
    KernelLinks all{.one_gpu = true};
    std::int64_t parcels = 0;
    for (const LinkCopies& copies : work_.links) parcels += ParcelLayout(copies.sends).parcels() + 1;
    parcels_.clear();
    parcels_on_gpu_.reserve(device_, static_cast<std::size_t>(parcels) * sizeof(Parcel));
    for (std::size_t i = 0; i < links_.size(); ++i) {
      add_tasks_of(static_cast<int>(i), offers[i], all);
      all.peers.push_back(work_.links[i].peer.rank);
      all.one_gpu =
          all.one_gpu && links_[i].stores && is_on_own_gpu(plan_.context, local_, work_.links[i].peer);
    }
    parcels_on_gpu_.upload(device_, stream_, parcels_);
    tests_.peers = all.peers;
    one_gpu_ = all.one_gpu;
    launch_.assign({all, work_.local, cheapest_first(all.outgoing)}, work_.is_interrupted);
  }

  [[nodiscard]] bool awaits_test() const {
    return any_of(links_, [](const End& link) { return !link.is_tested; });
  }

  // The exchange kernel sends a pattern over each new link. It waits for nothing, and so cannot hang.
  void send_test() {
    if (tests_.outgoing.empty()) return;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      const TestPattern pattern = test_pattern(rank_, work_.links[i].peer.rank, plan_.watch.number);
      copy_bytes(device_, stream_, pattern.data(), memory_ + links_[i].pattern, sizeof pattern);
      synchronize(device_, stream_);
    }
    test_launch_.assign({tests_});
    test_launch_.run(stream_, {}, {});
    synchronize(device_, stream_);
    test_launch_.clear();
  }

  // A kernel's first epoch is odd.
  void check_test() {
    constexpr double patience = 5;
    const ParcelLayout test = test_layout();
    RunningClock clock;
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (links_[i].is_tested) continue;
      const int peer = work_.links[i].peer.rank;
      const std::int64_t inbox = links_[i].test.inbox;
      while (read<std::uint32_t>(inbox + ParcelLayout::flag_at(0)) == 0 && clock.seconds() < patience)
        continue;
      if (read<std::uint32_t>(inbox + ParcelLayout::flag_at(0)) != 1 ||
          read<TestPattern>(inbox + test.data_at() + test.half_bytes()) !=
              test_pattern(peer, rank_, plan_.watch.number)) {
        throw Error(cat("what the kernel of rank ", peer,
                        links_[i].stores ? " stored" : " put on the network", " for rank ", rank_,
                        " did not arrive"));
      }
      pool_.tested[{rank_, peer}] = true;
    }
  }

  void start(const Call& call) { launch_.start(call, call.overlapped && !one_gpu_); }
  void finish(const Call& call) { launch_.finish(call, call.overlapped && !one_gpu_); }
  void list_launches(Vector<KernelLinks>& launches) const { launch_.list(launches); }

 private:
  // These count from the start of the rank's range.
  struct Boxes {
    std::int64_t inbox = 0;
    std::int64_t outbox = 0;
  };
  struct End {
    bool stores = false;
    bool is_tested = false;     // what the neighbour sends
    Vector<InboxSlot> slots{};  // for what the neighbour stores; without them, `data` has the inbox
    Boxes data{};
    Boxes test{};
    std::int64_t pattern = 0;
  };
  struct Offer {
    WindowRange range;
    std::int64_t test_inbox = 0;
    std::int64_t data_inbox = 0;
    bool is_tested = false;
  };

  static ParcelLayout test_layout(const std::byte* pattern = nullptr) {
    return ParcelLayout({whole_copy(Region::at(pattern), {}, sizeof(TestPattern))});
  }

  template <class T>
  [[nodiscard]] T read(std::int64_t offset) const {
    T value{};
    copy_bytes(device_, stream_, memory_ + offset, &value, sizeof value);
    synchronize(device_, stream_);
    return value;
  }

  void add_tasks_of(int number, SetupMessage& message, KernelLinks& all) {
    const LinkCopies& copies = work_.links[number];
    const End& link = links_[number];
    const auto offer = message.take<Offer>();
    const auto slots = message.take_all<InboxSlot>();
    std::byte* const remote =
        link.stores
            ? pool_.network.address(local_, offer.range.window, copies.peer.gpu_rank) + offer.range.offset
            : nullptr;
    const auto send = [&](const ParcelLayout& layout, Boxes boxes, Vector<LinkTask>& tasks) {
      link.stores ? layout.add_tasks(number, remote + boxes.inbox, tasks)
                  : add_parcels(number, layout, offer.range, boxes, tasks);
    };
    LinkTask like{};
    like.link = number;
    for (std::size_t k = 0; k < slots.size(); ++k)
      add_tasks(copies.sends[k], slots[k], remote, like, all.outgoing);
    if (slots.empty()) send(ParcelLayout(copies.sends), {offer.data_inbox, link.data.outbox}, all.outgoing);
    for (std::size_t k = 0; k < link.slots.size(); ++k)
      add_tasks(copies.receives[k], link.slots[k], memory_, like, all.incoming);
    if (link.slots.empty())
      ParcelLayout(copies.receives).add_tasks(number, memory_ + link.data.inbox, all.incoming);
    if (!offer.is_tested)
      send(test_layout(memory_ + link.pattern), {offer.test_inbox, link.test.outbox}, tests_.outgoing);
  }

  // The inbox of `boxes` lies in the neighbour's range, `remote`.
  void add_parcels(int link, const ParcelLayout& layout, const WindowRange& remote, Boxes boxes,
                   Vector<LinkTask>& tasks) {
    const NcclNetwork& network = pool_.network;
    const auto first = static_cast<std::int64_t>(parcels_.size());
    const std::int64_t inbox = remote.offset + boxes.inbox;
    for (std::int64_t parcel = 0; parcel < layout.parcels(); ++parcel) {
      parcels_.push_back({.committed = 0,
                          .tasks = 0,
                          .receiver = work_.links[link].peer.gpu_rank,
                          .network = network.on_gpu(local_),
                          .own_window = network.window(local_, range_.window).handle,
                          .remote_window = network.window(local_, remote.window).handle,
                          .from = range_.offset + boxes.outbox + layout.begin_of(parcel),
                          .to = inbox + layout.data_at() + layout.begin_of(parcel),
                          .flag = inbox + ParcelLayout::flag_at(parcel),
                          .odd_offset = layout.half_bytes(),
                          .bytes = layout.bytes_of(parcel)});
    }
    for (const ParcelLayout::Piece& piece : layout.pieces()) ++parcels_.data()[first + piece.parcel].tasks;
    const auto flag_of = [&](std::int64_t parcel) -> void* {
      return reinterpret_cast<Parcel*>(parcels_on_gpu_.data()) + first + parcel;
    };
    layout.add_tasks(link, memory_ + boxes.outbox, Delivery::put, flag_of, tasks);
  }

  const PlanResources& plan_;
  WindowPool& pool_;
  int local_;
  int rank_;
  Device device_;
  Stream stream_;
  ChannelWork work_;
  Vector<End> links_;  // as in the work
  std::int64_t size_ = 0;
  WindowRange range_;
  std::byte* memory_ = nullptr;  // of that range
  Vector<Parcel> parcels_;
  Scratch parcels_on_gpu_;
  bool one_gpu_ = false;
  SplitLaunch launch_;
  KernelLinks tests_;
  ExchangeLaunch test_launch_;
};

}  // namespace halocline::detail
