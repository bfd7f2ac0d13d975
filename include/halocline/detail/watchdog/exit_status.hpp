// The status with which this process is exiting, for an MPI_Finalize that a static object's destructor or an
// exit handler calls. A process that has failed must not wait there for ranks that know nothing of it.
#pragma once

#include <halocline/detail/core/process_state.hpp>

#include <dlfcn.h>

#include <cstdlib>

namespace halocline::detail {

class ExitStatus {
 public:
  // Exit handlers run from the newest to the oldest, so this precedes only those that exist by now.
  static void listen() {
#ifdef __GLIBC__
    // Unlike atexit, on_exit would call into a shared library that has been unloaded.
    Dl_info library{};
    if (dladdr(reinterpret_cast<void*>(&hear), &library) != 0)
      dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    on_exit(hear, nullptr);
#endif
  }

  // Also for a language's runtime, which knows the status before the C library does.
  static void set(int status) { process_wide<ExitStatus>().status_ = status; }
  // 0 unless the process is known to be failing.
  static int get() { return process_wide<ExitStatus>().status_; }

 private:
  static void hear(int status, void* /*unused*/) { set(status); }

  std::atomic<int> status_{0};
};

}  // namespace halocline::detail
