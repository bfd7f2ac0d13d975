// A handle is a number that is never used twice, and not an address, so one that is stale cannot be mistaken.
#pragma once

#include "boundary.hpp"

#include <memory>
#include <mutex>
#include <unordered_map>

namespace halocline::c {

// The objects of one kind, which has a `name`.
template <class Object>
class Table {
 public:
  // It is never destroyed, because CUDA and MPI are gone by the time static objects are.
  static Table& get() {
    static auto* const table = new Table;
    return *table;
  }

  void add(std::uintptr_t key, std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    objects_.emplace(key, std::move(object));
  }

  std::shared_ptr<Object> find(const void* handle, bool remove = false) {
    if (handle == nullptr) misuse("the ", Object::name, " is null: it has not been made, or has been freed");
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(reinterpret_cast<std::uintptr_t>(handle));
    if (found == objects_.end()) misuse("the ", Object::name, " has been freed, or never was one");
    std::shared_ptr<Object> object = found->second;
    if (remove) objects_.erase(found);
    return object;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uintptr_t, std::shared_ptr<Object>> objects_;
};

// Small numbers are left out, since a variable that was never set often holds one.
inline std::atomic<std::uintptr_t> next_handle{std::uintptr_t{0x4843} << 48U};

template <class Object>
std::shared_ptr<Object> find(typename Object::Handle handle) {
  return Table<Object>::get().find(handle);
}

// `*handle` is null unless `make` succeeds.
template <class Object, class Make>
hc_status create(typename Object::Handle* handle, const Make& make) noexcept {
  return guarded([&] {
    if (handle == nullptr) misuse("the place for the new ", Object::name, " is a null pointer");
    *handle = nullptr;
    const std::uintptr_t key = next_handle++;
    Table<Object>::get().add(key, make());
    *handle = reinterpret_cast<typename Object::Handle>(key);  // NOLINT(performance-no-int-to-ptr)
  });
}

template <class Object>
hc_status destroy(typename Object::Handle* handle) noexcept {
  return guarded([&] {
    if (required(handle, Object::name) == nullptr) return;
    Table<Object>::get().find(*handle, true);
    *handle = nullptr;
  });
}

}  // namespace halocline::c
