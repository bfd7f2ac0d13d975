// A sorted table, for the reason that vector.hpp gives. Its values stay where they are. Adding a key moves a
// pointer for each later one, so tables that grow with the user's data take std::map.
#pragma once

#include <halocline/detail/core/vector.hpp>

namespace halocline::detail {

template <class Key, class Value>
class Map {
 public:
  struct Entry {
    const Key key;
    Value value{};
  };
  struct Iterator {
    void* const* at;

    Entry& operator*() const { return *static_cast<Entry*>(*at); }
    void operator++() { ++at; }
    bool operator==(const Iterator&) const = default;
  };

  Map() = default;
  Map(Map&&) noexcept = default;
  Map& operator=(Map&& other) noexcept {
    entries_.swap(other.entries_);
    return *this;
  }
  [[gnu::noinline]] ~Map() {
    for (const Entry& entry : *this) delete &entry;
  }

  [[nodiscard]] Iterator begin() const { return {entries_.begin()}; }
  [[nodiscard]] Iterator end() const { return {entries_.end()}; }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  // Null if there is no such key.
  [[nodiscard, gnu::noinline]] Value* find(const Key& key) const {
    const Iterator place{place_of(key)};
    return place == end() || key < (*place).key ? nullptr : &(*place).value;
  }
  // Adds a key that is new.
  [[gnu::noinline]] Value& operator[](const Key& key) {
    if (Value* const known = find(key)) return *known;
    return (*Iterator{entries_.insert(place_of(key), new Entry{key})}).value;
  }

  template <class Predicate>
  void erase_if(Predicate unwanted) {
    for (std::size_t i = size(); i-- > 0;) {
      if (unwanted(*Iterator{&entries_[i]})) remove(&entries_[i]);
    }
  }
  void erase(const Key& key) {
    if (find(key) != nullptr) remove(place_of(key));
  }

 private:
  void remove(void* const* place) {
    delete &*Iterator{place};
    entries_.erase(place, place + 1);
  }

  [[nodiscard, gnu::noinline]] void* const* place_of(const Key& key) const {
    void* const* first = entries_.begin();
    for (std::size_t count = size(); count > 0;) {
      const std::size_t half = count / 2;
      const bool is_later = (*Iterator{first + half}).key < key;
      first += is_later ? half + 1 : 0;
      count = is_later ? count - half - 1 : half;
    }
    return first;
  }

  Vector<void*> entries_;  // one type for all maps
};

}  // namespace halocline::detail
