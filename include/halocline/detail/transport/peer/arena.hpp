// Memory that the plans of one rank share, and that its neighbours keep open.
//
// Allocating memory and opening it in another process take longer than all else in the set-up of a plan. So
// inboxes and buffers are cut from one allocation while there is room, which a neighbour opens once.
#pragma once

#include <halocline/detail/core/deferred_frees.hpp>
#include <halocline/detail/transport/peer/mapper_counts.hpp>
#include <halocline/detail/transport/peer/mapping.hpp>

namespace halocline::detail {

// Frees `memory` once no neighbour is counted in `mappers`.
inline void free_when_unmapped(std::shared_ptr<MapperCounts::Counter> mappers,
                               Vector<std::shared_ptr<Allocation>> memory) {
  struct Left {
    std::shared_ptr<MapperCounts::Counter> mappers;
    Vector<std::shared_ptr<Allocation>> memory;
  };
  DeferredFrees::add(shared<Left>(Left{std::move(mappers), std::move(memory)}),
                     [](const void* left) { return *static_cast<const Left*>(left)->mappers == 0; });
}

// Members are destroyed last to first, so the neighbours hear only after the mappings are closed.
struct Mappings {
  Vector<std::shared_ptr<MapperCounts::Counter>> joined;
  Vector<std::shared_ptr<std::byte>> open;
};

// One rank's, for as long as its communicator lives.
class PeerArena : Immovable {
 public:
  // What a neighbour needs to keep it open.
  struct Offer {
    std::size_t counter;
    ExportedMemory memory;
  };

  PeerArena(Device device, std::shared_ptr<MapperCounts> counts)
      : device_(device), counts_(std::move(counts)) {}
  ~PeerArena() {
    std::exchange(kept_, {});
    if (mappers_) free_when_unmapped(mappers_, std::move(all_spaces_));
  }

  [[nodiscard]] MapperCounts& counts() const { return *counts_; }

  // Makes `memory` hold at least `bytes`, of any content. It grows with room to spare.
  void reserve(std::shared_ptr<Allocation>& memory, std::size_t bytes) {
    constexpr std::int64_t page = 2 << 20;
    if (bytes <= (memory ? memory->bytes() : 0)) return;
    const std::int64_t wanted =
        round_up(static_cast<std::int64_t>(bytes + (memory ? bytes / 4 : 0)), Allocation::alignment);
    memory.reset();
    memory = cut(wanted);
    // IPC shares whole pages, so other memory gets its own.
    if (!memory) memory = Allocation::make(device_, static_cast<std::size_t>(round_up(wanted, page)));
  }

  // Later memory comes from a new allocation.
  void retire_space() { space_.reset(); }

  [[nodiscard]] Offer offer(bool same_process) {
    const Allocation& memory = *space().memory;
    return {counts_->number_of(*mappers_), export_memory(memory, same_process)};
  }

  // Keeps the arena of `peer` open. `map` opens it.
  void keep(int peer, const Offer& offer,
            FunctionRef<std::shared_ptr<std::byte>(const ExportedMemory&)> map) {
    if (kept_spaces_.contains({peer, offer.memory.address})) return;
    const std::shared_ptr<MapperCounts::Counter> joined = counts_->join(offer.counter);
    kept_.open.push_back(map(offer.memory));
    kept_.joined.push_back(joined);
    kept_spaces_.emplace_back(peer, offer.memory.address);
  }

  // The ranks whose test pattern has arrived here.
  Vector<int> tested;

 private:
  static constexpr std::int64_t size = 32 << 20;

  // Plans may be destroyed on any thread, and their memory may outlive the arena.
  struct Space {
    std::shared_ptr<Allocation> memory;
    std::mutex mutex;
    Map<std::int64_t, std::int64_t> taken;  // the end for each beginning
  };

  Space& space() {
    if (space_) return *space_;
    const std::shared_ptr<Allocation> memory = Allocation::make(device_, size);
    if (!mappers_) mappers_ = counts_->take();
    all_spaces_.push_back(memory);
    space_ = shared<Space>();
    space_->memory = memory;
    return *space_;
  }

  // The first gap that is large enough, or null.
  std::shared_ptr<Allocation> cut(std::int64_t bytes) {
    Space& all = space();
    std::int64_t begin = 0;
    {
      const std::lock_guard lock(all.mutex);
      for (const auto& [first, end] : all.taken) {
        if (first - begin >= bytes) break;
        begin = end;
      }
      if (size - begin < bytes) return nullptr;
      all.taken[begin] = begin + bytes;
    }
    std::shared_ptr<std::byte> piece(all.memory->data() + begin, [space = space_, begin](std::byte*) {
      const std::lock_guard lock(space->mutex);
      space->taken.erase(begin);
    });
    return shared<Allocation>(device_, static_cast<std::size_t>(bytes), std::move(piece),
                              all.memory->block());
  }

  Device device_;
  std::shared_ptr<MapperCounts> counts_;
  std::shared_ptr<MapperCounts::Counter> mappers_;  // of all spaces
  Vector<std::shared_ptr<Allocation>> all_spaces_;
  std::shared_ptr<Space> space_;
  Mappings kept_;
  Vector<std::pair<int, std::byte*>> kept_spaces_;  // by rank, and its address there
};

}  // namespace halocline::detail
