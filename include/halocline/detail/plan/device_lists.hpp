// The device's copies of a rank's lists of indices. Plans that are made one after another from
// the same lists, as the halos of one IndexMap are, share a copy.
#pragma once

#include <halocline/detail/core/map.hpp>
#include <halocline/detail/plan/spec.hpp>

namespace halocline::detail {

class DeviceLists {
 public:
  // Each list comes once, however many parts have it.
  static Map<const std::int64_t*, Positions> lists_of(const RankSpec& spec) {
    Map<const std::int64_t*, Positions> lists;
    for (const Vector<Part>* parts : {&spec.sends, &spec.receives}) {
      for (const Part& part : *parts) {
        if (part.positions) lists[part.positions->data()] = part.positions;
      }
    }
    return lists;
  }

  [[nodiscard]] bool has_just(const Map<const std::int64_t*, Positions>& lists) const {
    for (const auto& entry : lists) {
      if (places_.find(entry.key) == nullptr) return false;
    }
    return lists.size() == places_.size();
  }

  // Waits for the copies. Short lists share one.
  void upload(Device device, Stream stream, Map<const std::int64_t*, Positions> lists) {
    constexpr std::size_t long_list = 4096;
    constexpr std::size_t size = sizeof(std::int64_t);
    places_ = {};
    lists_ = std::move(lists);
    std::size_t total = 0;
    for (const auto& entry : lists_) total += entry.value->size();
    auto* const first = reinterpret_cast<std::int64_t*>(memory_.reserve(device, total * size));
    std::int64_t* end = first + total;
    Map<const std::int64_t*, const std::int64_t*> places;
    short_lists_.clear();
    for (const auto& [on_host, list] : lists_) {
      if (list->size() < long_list) {
        places[on_host] = first + short_lists_.size();
        short_lists_.append(*list);
      } else {
        places[on_host] = end -= list->size();
        copy_bytes(device, stream, on_host, end, list->size() * size);
      }
    }
    copy_bytes(device, stream, short_lists_.data(), first, short_lists_.size() * size);
    if (total > 0) synchronize(device, stream);
    places_ = std::move(places);
  }

  [[nodiscard]] const std::int64_t* place_of(const std::int64_t* on_host) const {
    return *places_.find(on_host);
  }
  [[nodiscard]] std::size_t capacity() const { return memory_.capacity(); }

 private:
  Map<const std::int64_t*, Positions> lists_;  // which keeps their addresses from being used again
  Map<const std::int64_t*, const std::int64_t*> places_;
  Vector<std::int64_t> short_lists_;
  Scratch memory_;
};

}  // namespace halocline::detail
