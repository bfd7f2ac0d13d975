// The home of everything that exists once in a process.
//
// A header-only library is compiled into each shared library that uses it, and with -fvisibility=hidden each
// would get its own globals. So there is one exported variable, and all other state hangs from it.
#pragma once

#include <halocline/core/config.hpp>

#include <atomic>
#include <cstdint>
#include <typeinfo>

namespace halocline::detail {

struct [[gnu::visibility("default")]] ProcessState {
  struct Object;

  // Set when the library has given up on a rank. Work may then be stuck on the GPU for ever, so destructors
  // leak what they could only free by waiting.
  std::atomic<bool> job_failed{false};
  std::atomic<bool> mpi_finalize_called{false};
  // Counts the swaps, resizes and ends of Buffers and Fields, so that a plan sees at a glance that there was
  // none. See tenure.hpp.
  std::atomic<std::uint64_t> tenure_changes{0};
  std::atomic<Object*> objects{nullptr};  // the list behind process_wide()
};

[[gnu::visibility("default")]] inline constinit ProcessState process_state;

// The object of this name, which `make` creates on first use.
void* find_process_object(const char* name, void* (*make)());

// The process's one T. It is never destroyed, because CUDA and MPI are gone by the time static objects are.
template <class T>
T& process_wide() {
  static void* const object = find_process_object(typeid(T).name(), []() -> void* { return new T; });
  return *static_cast<T*>(object);
}

}  // namespace halocline::detail
