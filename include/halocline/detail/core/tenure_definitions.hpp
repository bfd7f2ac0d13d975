// The functions that tenure.hpp and recording.hpp declare.
#pragma once

#include <halocline/detail/core/process_state.hpp>
#include <halocline/detail/core/recording.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

namespace halocline::detail {

struct Tenure {
  std::atomic<std::uint64_t> holder{0};  // a name for the variable, which no other has
  std::atomic<std::uint64_t> size{0};    // of a Buffer
  std::atomic<bool> ended{false};
  std::uint64_t first_holder = 0;
  bool owns = false;  // the memory goes when the tenure ends
  Vector<AddressRange> ranges{};
  // The variables that the holder's own claims were on when it was made. They go with its name.
  HolderNames claimed{};
};

inline constexpr auto is_before = [](const auto& claim, const Tenure* other) {
  return std::less<>()(claim.tenure.get(), other);
};

// Ranges may overlap, as when a Field views a Buffer. They are sorted by the bits of their length first, so
// that a search need look back only as far as a range of that length can reach.
struct TenureList {
  using Key = std::pair<int, std::uintptr_t>;
  struct Entry {
    std::uintptr_t end;
    std::shared_ptr<const Tenure> tenure;
  };

  static Key key_of(const AddressRange& range) {
    return {static_cast<int>(std::bit_width(range.end - range.begin)), range.begin};
  }

  std::mutex mutex;
  std::multimap<Key, Entry> entries;
};

// Also a new name for a variable.
inline std::uint64_t count_tenure_change() {
  return process_state.tenure_changes.fetch_add(1, std::memory_order_relaxed) + 1;
}

inline void pass_on(const std::shared_ptr<Tenure>& tenure, std::uint64_t holder) {
  if (Recording* recording = Recording::current()) recording->swapped.add(tenure);
  tenure->holder.store(holder, std::memory_order_relaxed);
}

HALOCLINE_DEFINE void Recording::note_addresses(Span<const std::byte> object) {
  for_each_address(object, [&](const void* address) { used.add_at(address); });
}

HALOCLINE_DEFINE Holder::~Holder() { end(); }
HALOCLINE_DEFINE Holder& Holder::operator=(Holder&& other) noexcept {
  if (this != &other) take(std::move(other.held_), &other);
  return *this;
}

HALOCLINE_DEFINE void Holder::take(std::shared_ptr<Tenure> tenure, Holder* from) noexcept {
  const std::shared_ptr<Tenure> left = std::move(left_);
  if (left && left->holder == left_as_) pass_on(left, count_tenure_change());
  if (held_) pass_on(held_, count_tenure_change());
  end();
  if (!tenure) return;
  if (from != nullptr) {
    from->left_ = tenure;
    from->left_as_ = tenure->holder;
    from->left_claimed_ = tenure->claimed;
  }
  held_ = std::move(tenure);
  if (left_as_ == 0) return;
  pass_on(held_, std::exchange(left_as_, 0));
  held_->claimed = std::move(left_claimed_);
  count_tenure_change();
}

HALOCLINE_DEFINE void Holder::hold(Vector<AddressRange> ranges, bool owns, HolderNames claimed) {
  const auto tenure = shared<Tenure>();
  tenure->holder = count_tenure_change();
  tenure->owns = owns;
  tenure->ranges = std::move(ranges);
  take(tenure, nullptr);
  tenure->first_holder = tenure->holder;
  tenure->claimed = std::move(claimed);
  auto& list = process_wide<TenureList>();
  const std::lock_guard lock(list.mutex);
  for (const AddressRange& range : tenure->ranges)
    list.entries.emplace(TenureList::key_of(range), TenureList::Entry{range.end, tenure});
}

HALOCLINE_DEFINE bool Holder::takes_turns_with(std::uint64_t holder) const {
  return held_ && held_->holder != held_->first_holder && held_->claimed &&
         std::binary_search(held_->claimed->begin(), held_->claimed->end(), holder);
}

HALOCLINE_DEFINE void Holder::set_size(std::uint64_t size) {
  if (held_ && held_->size.exchange(size) != size) count_tenure_change();
}

HALOCLINE_DEFINE void Holder::end() noexcept {
  const std::shared_ptr<Tenure> tenure = std::move(held_);
  if (!tenure) return;
  tenure->ended = true;
  count_tenure_change();
  auto& list = process_wide<TenureList>();
  const std::lock_guard lock(list.mutex);
  for (const AddressRange& range : tenure->ranges) {
    auto [entry, last] = list.entries.equal_range(TenureList::key_of(range));
    while (entry != last) entry = entry->second.tenure == tenure ? list.entries.erase(entry) : ++entry;
  }
}

HALOCLINE_DEFINE Vector<std::shared_ptr<const Tenure>> tenures_at(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  Vector<std::shared_ptr<const Tenure>> found;
  auto& list = process_wide<TenureList>();
  const std::lock_guard lock(list.mutex);
  for (auto next = list.entries.begin(); next != list.entries.end();) {
    const int bits = next->first.first;
    const std::uintptr_t longest = (std::uintptr_t{1} << static_cast<unsigned>(bits)) - 1;
    const auto last = list.entries.upper_bound({bits, at});
    for (auto entry = list.entries.lower_bound({bits, at - std::min(at, longest)}); entry != last; ++entry) {
      if (at < entry->second.end) found.push_back(entry->second.tenure);
    }
    next = list.entries.lower_bound({bits + 1, 0});
  }
  return found;
}

HALOCLINE_DEFINE void Claims::add(const std::shared_ptr<const Tenure>& tenure, bool whole) {
  if (!tenure) return;
  const auto place = std::lower_bound(claims_.begin(), claims_.end(), tenure.get(), is_before);
  if (place == claims_.end() || place->tenure != tenure)
    claims_.insert(place, {tenure, tenure->holder, tenure->size, whole});
}

HALOCLINE_DEFINE void Claims::add_at(const void* address, bool only_owners) {
  for (const std::shared_ptr<const Tenure>& tenure : tenures_at(address)) {
    if (tenure->owns || !only_owners) add(tenure);
  }
}

HALOCLINE_DEFINE void Claims::add_all() {
  auto& list = process_wide<TenureList>();
  const std::lock_guard lock(list.mutex);
  for (const auto& [key, entry] : list.entries) add(entry.tenure);
}

HALOCLINE_DEFINE void Claims::keep_those_of(const Claims& others) {
  claims_.erase_if([&](const Claim& claim) {
    const auto place =
        std::lower_bound(others.claims_.begin(), others.claims_.end(), claim.tenure.get(), is_before);
    return place == others.claims_.end() || place->tenure != claim.tenure;
  });
}

HALOCLINE_DEFINE void Claims::list_holders(Vector<std::uint64_t>& holders) const {
  for (const Claim& claim : claims_) {
    const auto place = std::lower_bound(holders.begin(), holders.end(), claim.holder);
    if (place == holders.end() || *place != claim.holder) holders.insert(place, claim.holder);
  }
}

HALOCLINE_DEFINE void Claims::renew() {
  for (Claim& claim : claims_) claim.holder = claim.tenure->holder;
}

HALOCLINE_DEFINE bool Claims::has_swaps() const {
  return any_of(claims_, [](const Claim& claim) {
    return !claim.tenure->ended && claim.tenure->holder != claim.holder;
  });
}

HALOCLINE_DEFINE const char* Claims::broken(const Holder* claimant) const {
  if (claims_.empty()) return nullptr;
  const std::uint64_t changes = process_state.tenure_changes.load(std::memory_order_relaxed);
  if (changes == changes_seen_) return nullptr;
  for (const auto& [tenure, holder, size, whole] : claims_) {
    if (tenure->owns && tenure->ended) return "has been destroyed or has grown";
    if (tenure->holder != holder && (claimant == nullptr || !claimant->takes_turns_with(tenure->holder)))
      return swapped_away;
    if (whole && tenure->size != size) return "has been resized";
  }
  changes_seen_ = changes;
  return nullptr;
}

}  // namespace halocline::detail
