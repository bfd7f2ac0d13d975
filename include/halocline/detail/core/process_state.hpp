// The home of everything that exists once in a process.
//
// A header-only library is compiled into each shared library that uses it, and with -fvisibility=hidden each
// would get its own globals. So there is one exported variable, and all other state hangs from it.
#pragma once

#include <halocline/core/config.hpp>

#include <atomic>
#include <cstdint>
#include <string>
#include <typeinfo>

namespace halocline::detail {

struct [[gnu::visibility("default")]] ProcessState {
  struct Object {
    int build;
    std::string name;
    void* address;
    Object* next;
  };

  // Set when the library has given up on a rank. Work may then be stuck on the GPU for ever, so destructors
  // leak what they could only free by waiting.
  std::atomic<bool> job_failed{false};
  std::atomic<bool> mpi_finalize_called{false};
  // Counts the swaps, resizes and ends of Buffers and Fields, so that a plan sees at a glance that there was
  // none. See tenure.hpp.
  std::atomic<std::uint64_t> tenure_changes{0};
  std::atomic<Object*> objects{nullptr};   // the list behind process_wide()
  std::atomic<bool> proxy_is_busy{false};  // its thread is in the middle of an exchange, and polls MPI
  // A Runtime has started MPI. If its constructor then threw, the next one finalizes in its place.
  std::atomic<bool> runtime_ends_mpi{false};
};

[[gnu::visibility("default")]] inline constinit ProcessState process_state;

// The object of this name, which `make` creates on first use.
[[gnu::noinline]] inline void* find_process_object(const char* name, void* (*make)()) {
  using Object = ProcessState::Object;
  // Libraries of different releases or configurations may lay a type out differently.
  constexpr int build = 8 * HALOCLINE_VERSION + configuration;
  Object* made = nullptr;
  for (Object* head = process_state.objects;;) {
    for (const Object* object = head; object != nullptr; object = object->next) {
      if (object->build == build && object->name == name) return object->address;
    }
    if (made == nullptr) made = new Object{build, name, make(), nullptr};
    made->next = head;
    if (process_state.objects.compare_exchange_strong(head, made)) return made->address;
  }
}

// The process's one T. It is never destroyed, because CUDA and MPI are gone by the time static objects are.
template <class T>
[[gnu::noinline]] T& process_wide() {
  static void* const object = find_process_object(typeid(T).name(), []() -> void* { return new T; });
  return *static_cast<T*>(object);
}

}  // namespace halocline::detail
