// One rank's end of the peer transport: its inbox, its way into its neighbours' memory, and its kernel.
#pragma once

#include <halocline/detail/transport/by_kernel/launch.hpp>
#include <halocline/detail/transport/by_kernel/layout.hpp>
#include <halocline/detail/transport/peer/arena.hpp>

namespace halocline::detail {

// The start of a rank's inbox has one for each link. The rank at the other end writes to it.
struct alignas(128) LinkHeader {
  std::uint32_t announcement;

  alignas(64) std::uint64_t test_in[8];
  std::uint64_t test_out[8];
};

// Set-up goes through take, propose, offer, accept, send_test and check_test, with all ranks in step.
class PeerEndpoint : Immovable {
 public:
  PeerEndpoint(const PlanResources& plan, int local, PeerArena& arena)
      : plan_(plan),
        arena_(arena),
        local_(local),
        device_(plan.context.device(local)),
        stream_(plan.streams[local]),
        launch_(plan, local) {}

  // The plan has drained this rank's streams. A neighbour's kernel may still be about to announce itself in
  // this inbox, so the memory is kept until every neighbour has closed its mappings.
  ~PeerEndpoint() {
    unmap();
    if (!mappers_) return;
    exported_.append(previous_);
    free_when_unmapped(mappers_, std::move(exported_));
  }

  // See Channel. Neighbours write to it only while this rank's kernel waits for them.
  std::byte* reserve_buffer(std::size_t bytes) {
    arena_.reserve(buffer_, bytes);
    return buffer_ ? buffer_->data() : nullptr;
  }

  void take(ChannelWork work) {
    work_ = std::move(work);
    may_go_direct_ = !work_.is_short_lived;
  }

  // For another attempt. The old inbox stays until commit(), so that the new one gets another address.
  void forgo_direct() { may_go_direct_ = false; }
  void move_inbox() {
    inbox_.reset();
    arena_.retire_space();
  }

  // Tells each receiver how the sends to it are cut.
  void propose(Vector<SetupMessage>& messages) {
    if (work_.links.empty()) return launch_.clear();
    const SlotChooser chooser(work_, launch_.allowed_blocks());
    for (const LinkCopies& link : work_.links)
      messages.push_back(SetupMessage{.from = rank(), .to = link.peer.rank}).put_all(chooser.slots_for(link));
  }

  // Lays out the inbox, and tells each neighbour where to write. `proposals` has a message for each link.
  void offer(SetupMessage* proposals, const Bases& bases, Vector<SetupMessage>& messages) {
    previous_.append(exported_);
    exported_.clear();
    slots_.clear();
    direct_arrays_.clear();
    if (work_.links.empty()) return;
    if (!mappers_) mappers_ = arena_.counts().take();
    auto size = static_cast<std::int64_t>(work_.links.size() * sizeof(LinkHeader));
    Vector<Vector<Target>> targets;
    for (const LinkCopies& link : work_.links) {
      Vector<InboxSlot>& slots = slots_.emplace_back((proposals++)->take_all<InboxSlot>());
      targets.emplace_back();
      for (std::size_t i = 0; i < slots.size(); ++i) {
        targets.back().push_back(try_direct(link, link.receives[i].to, bases, slots[i]));
        place(slots[i], link.receives[i].end, size);
      }
    }
    arena_.reserve(inbox_, static_cast<std::size_t>(size));
    exported_.push_back(inbox_);
    zero_bytes(device_, stream_, inbox_->data(), static_cast<std::size_t>(size));
    synchronize(device_, stream_);
    for (std::size_t i = 0; i < work_.links.size(); ++i) {
      SetupMessage& message =
          messages.push_back(SetupMessage{.from = rank(), .to = work_.links[i].peer.rank});
      message.put(arena_.counts().number_of(*mappers_));
      message.put(arena_.offer(same_process(work_.links[i])));
      message.put(export_memory(*inbox_, same_process(work_.links[i])));
      message.put(inbox_->data() - inbox_->block());
      message.put(i);
      message.put(has_tested(work_.links[i].peer.rank));
      message.put_all(slots_[i]);
      message.put_all(targets[i]);
    }
  }

  // Maps the neighbours' memory and lists the kernel's tasks. `offers` has a message for each link.
  void accept(SetupMessage* offers) {
    const auto still_open = std::exchange(mappings_, {});
    remote_headers_.clear();
    tests_.clear();
    if (work_.links.empty()) return;
    KernelLinks all{.one_gpu = true};
    for (std::size_t i = 0; i < work_.links.size(); ++i) {
      LinkTask pattern{};
      pattern.link = static_cast<std::int32_t>(i);
      pattern.announcement = {&headers()[i].announcement};
      add_sends(work_.links[i], offers[i], pattern, all.outgoing);
      for (std::size_t k = 0; k < slots_[i].size(); ++k)
        add_tasks(work_.links[i].receives[k], slots_[i][k], inbox_->data(), pattern, all.incoming);
      if (!slots_[i].empty()) all.announcements.push_back({&remote_headers_[i]->announcement});
      all.peers.push_back(work_.links[i].peer.rank);
      all.one_gpu = all.one_gpu && same_gpu(work_.links[i]);
    }
    one_gpu_ = all.one_gpu;
    launch_.assign({all, work_.local, cheapest_first(all.outgoing)});
  }

  // A kernel writes a pattern over each new link, as the exchange will.
  void send_test() {
    if (tests_.empty()) return;
    Vector<Copy> copies;
    for (const std::size_t i : tests_) {
      const TestPattern pattern = test_pattern(rank(), work_.links[i].peer.rank, plan_.watch.number);
      copy_bytes(device_, stream_, pattern.data(), headers()[i].test_out, sizeof pattern);
      synchronize(device_, stream_);
      copies.push_back(whole_copy(Region::at(headers()[i].test_out), Region::at(remote_headers_[i]->test_in),
                                  sizeof pattern));
    }
    test_.assign(device_, stream_, copies);
    test_.run(stream_, {});
    synchronize(device_, stream_);
  }

  void check_test() {
    for (std::size_t i = 0; i < work_.links.size(); ++i) {
      const int peer = work_.links[i].peer.rank;
      if (has_tested(peer)) continue;
      TestPattern arrived{};
      copy_bytes(device_, stream_, headers()[i].test_in, arrived.data(), sizeof arrived);
      synchronize(device_, stream_);
      if (arrived != test_pattern(peer, rank(), plan_.watch.number)) {
        throw Error(cat("what rank ", peer, " wrote into the GPU of rank ", rank(),
                        " did not arrive; an IOMMU or PCIe access group may be in the way"));
      }
      arena_.tested.push_back(peer);
    }
  }

  // Called on all ranks alike, once none maps the memory of an earlier set-up any more.
  void commit() { previous_.clear(); }
  void unmap() { std::exchange(mappings_, {}); }

  void list_launches(Vector<KernelLinks>& launches) const { launch_.list(launches); }
  [[nodiscard]] std::size_t buffer_bytes() const {
    return (inbox_ ? inbox_->bytes() : 0) + (buffer_ ? buffer_->bytes() : 0);
  }

  // One launch packs, signals, waits and unpacks, which leaves nothing to finish.
  void start(const Call& call) {
    const Bases& bases = call.bases[local_];
    const bool direct = std::all_of(direct_arrays_.begin(), direct_arrays_.end(),
                                    [&](const auto& array) { return bases.of[array.first] == array.second; });
    launch_.run(call.streams[local_], bases,
                {.direct = direct,
                 .narrow = call.overlapped && !one_gpu_,
                 .admits_next = !call.precedes_early_kernel});
  }
  void finish(const Call& /*call*/) {}

 private:
  using Held = Vector<std::shared_ptr<Allocation>>;

  // The receiver's own array, for a direct delivery. The region's offset counts from the allocation's block.
  struct Target {
    ExportedMemory memory{};
    Region region{};
  };

  [[nodiscard]] bool has_tested(int peer) const { return arena_.tested.contains(peer); }
  [[nodiscard]] int rank() const { return plan_.context.rank(local_); }
  [[nodiscard]] LinkHeader* headers() const { return reinterpret_cast<LinkHeader*>(inbox_->data()); }
  [[nodiscard]] bool same_process(const LinkCopies& link) const {
    return plan_.context.group.process_of(link.peer.rank) == plan_.context.group.process();
  }

  [[nodiscard]] bool same_gpu(const LinkCopies& link) const {
    return is_on_own_gpu(plan_.context, local_, link.peer);
  }

  // Only the library's own and registered memory is written directly, because only that can be kept alive.
  // Between GPUs each short run would take a packet of the link to itself, so those go through the inbox.
  Target try_direct(const LinkCopies& link, const Region& to, const Bases& bases, InboxSlot& slot) {
    constexpr std::uint64_t full_packet = 128;
    if (!may_go_direct_ || slot.delivery == Delivery::packets || to.positions != nullptr) return {};
    if (to.dims > 0 && to.run.value < full_packet && !same_gpu(link)) return {};
    if (to.array != fixed_address && bases.of[to.array] == nullptr) return {};
    const std::byte* address = bases.address(to.array, to.offset);
    const auto allocation = Allocation::containing(address);
    if (!allocation || !allocation->on_gpu()) return {};
    if (!exported_.contains(allocation)) exported_.push_back(allocation);
    const auto is_listed = [&](const auto& array) { return array.first == to.array; };
    if (to.array != fixed_address && !any_of(direct_arrays_, is_listed))
      direct_arrays_.emplace_back(to.array, bases.of[to.array]);
    slot.delivery = to.array == fixed_address ? Delivery::direct : Delivery::direct_if_announced;
    Target target{export_memory(*allocation, same_process(link)), to};
    target.region.array = fixed_address;
    target.region.offset = address - allocation->block();
    return target;
  }

  std::byte* map(const LinkCopies& link, const ExportedMemory& memory) {
    return mappings_.open.emplace_back(open(link, memory)).get();
  }

  [[nodiscard]] std::shared_ptr<std::byte> open(const LinkCopies& link, const ExportedMemory& memory) const {
    try {
      return map_memory(device_, memory, same_process(link));
    } catch (const CudaError& error) {
      throw CudaError(
          cat("rank ", rank(), " cannot reach the GPU of rank ", link.peer.rank, ": ", error.what()));
    }
  }

  void add_sends(const LinkCopies& link, SetupMessage& offer, const LinkTask& pattern,
                 Vector<LinkTask>& tasks) {
    mappings_.joined.push_back(arena_.counts().join(offer.take<std::size_t>()));
    arena_.keep(link.peer.rank, offer.take<PeerArena::Offer>(),
                [&](const ExportedMemory& memory) { return open(link, memory); });
    std::byte* inbox = map(link, offer.take<ExportedMemory>());
    inbox += offer.take<std::ptrdiff_t>();
    remote_headers_.push_back(reinterpret_cast<LinkHeader*>(inbox) + offer.take<std::size_t>());
    if (!offer.take<bool>()) tests_.push_back(remote_headers_.size() - 1);
    const auto slots = offer.take_all<InboxSlot>();
    const auto targets = offer.take_all<Target>();
    for (std::size_t i = 0; i < slots.size(); ++i) {
      Copy copy = link.sends[i];
      if (slots[i].delivery < Delivery::buffered) {
        copy.to = targets[i].region;
        copy.to.offset += Region::at(map(link, targets[i].memory)).offset;
      }
      add_tasks(copy, slots[i], inbox, pattern, tasks);
    }
  }

  const PlanResources& plan_;
  PeerArena& arena_;
  int local_;
  Device device_;
  Stream stream_;
  ChannelWork work_;
  bool one_gpu_ = false;
  bool may_go_direct_ = true;

  std::shared_ptr<Allocation> inbox_;
  std::shared_ptr<Allocation> buffer_;
  Vector<Vector<InboxSlot>> slots_;
  Vector<std::pair<int, std::byte*>> direct_arrays_;  // those of the set-up, by their number
  Held exported_;                                     // what neighbours may have mapped
  Held previous_;                                     // the same of earlier set-ups, until commit()
  Mappings mappings_;
  std::shared_ptr<MapperCounts::Counter> mappers_;  // of this rank's memory
  Vector<LinkHeader*> remote_headers_;

  Vector<std::size_t> tests_;  // the links whose other end has yet to see this rank's
  CopyList test_;
  ExchangeLaunch launch_;
};

}  // namespace halocline::detail
