// Pins a process to the cores and memory next to its GPU, with hwloc 2 if the host has it.
#pragma once

#include <halocline/detail/core/shared_library.hpp>
#include <halocline/detail/core/text.hpp>

#include <memory>
#include <string>

namespace halocline::detail {

// The few calls that we need, loaded at run time: hwloc is no dependency of the headers.
struct Hwloc {
  static constexpr int cpubind_process = 1;
  static constexpr int membind_thread = 2;
  static constexpr int membind_first_touch = 1;
  static constexpr int membind_bind = 2;

  // Never closed: hwloc's plug-ins may have left handlers behind.
  void* library = dlopen("libhwloc.so.15", RTLD_LAZY);

  template <class Result = int, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return find_function<Result(Arguments...)>(library, name)(arguments...);
  }

  using Owner = std::unique_ptr<void, void (*)(void*)>;

  Owner bitmap() const {
    return {call<void*>("hwloc_bitmap_alloc"), find_function<void(void*)>(library, "hwloc_bitmap_free")};
  }

  Owner topology() const {
    void* handle = nullptr;
    const bool made = call("hwloc_topology_init", &handle) == 0;
    Owner owner(made ? handle : nullptr, find_function<void(void*)>(library, "hwloc_topology_destroy"));
    if (owner && call("hwloc_topology_load", handle) != 0) owner.reset();
    return owner;
  }

  std::string list(void* set) const {
    char text[256] = "";
    call("hwloc_bitmap_list_snprintf", +text, sizeof text, set);
    return text;
  }
};

struct CoreBinding {
  bool failed = false;
  std::string outcome;
};

// `cores` is a list such as 0-15,32-47. Staging buffers allocated afterwards land on those cores' memory.
inline CoreBinding pin_to_cores(const std::string& cores) {
  const Hwloc hwloc{};
  if (hwloc.library == nullptr) return {true, "not pinned: hwloc 2 (libhwloc.so.15) is not installed"};
  const Hwloc::Owner topology = hwloc.topology();
  const Hwloc::Owner bound = hwloc.bitmap();
  const Hwloc::Owner wanted = hwloc.bitmap();
  if (!topology || !bound || !wanted ||
      hwloc.call("hwloc_get_cpubind", topology.get(), bound.get(), Hwloc::cpubind_process) != 0) {
    return {true, "not pinned: hwloc cannot read this host"};
  }
  void* const allowed = hwloc.call<void*>("hwloc_topology_get_allowed_cpuset", topology.get());
  if (hwloc.call("hwloc_bitmap_isincluded", allowed, bound.get()) == 0) {
    return {false, cat("left on cores ", hwloc.list(bound.get()), ", where the launcher bound it")};
  }
  if (cores.empty() || hwloc.call("hwloc_bitmap_list_sscanf", wanted.get(), cores.c_str()) != 0) {
    return {true, "not pinned: the system does not say which cores are next to the GPU"};
  }
  hwloc.call("hwloc_bitmap_and", wanted.get(), wanted.get(), allowed);
  if (hwloc.call("hwloc_bitmap_iszero", wanted.get()) != 0 ||
      hwloc.call("hwloc_set_cpubind", topology.get(), wanted.get(), Hwloc::cpubind_process) != 0) {
    return {true, cat("not pinned: this job may not use the GPU's cores ", cores)};
  }
  // A memory policy from numactl stays. Ours is not strict, so a full node spills over.
  int policy = 0;
  if (hwloc.call("hwloc_get_membind", topology.get(), bound.get(), &policy, Hwloc::membind_thread) == 0 &&
      policy <= Hwloc::membind_first_touch) {
    hwloc.call("hwloc_set_membind", topology.get(), wanted.get(), Hwloc::membind_bind, Hwloc::membind_thread);
  }
  return {false, cat("pinned to cores ", hwloc.list(wanted.get()))};
}

}  // namespace halocline::detail
