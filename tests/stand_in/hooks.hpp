// What a test program can tell the stand-in. The functions are looked up, since it is not linked.
#pragma once

#include <dlfcn.h>

#include <stdexcept>

namespace stand_in {

inline void call_hook(const char* name) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr)
    throw std::runtime_error("this program needs libhalocline-stand-in.so in LD_PRELOAD");
  reinterpret_cast<void (*)()>(function)();
}

// From here on, STAND_IN_FAIL and STAND_IN_TRACE have no effect.
inline void stop_failing() { call_hook("stand_in_stop_failing"); }

// What the process holds now is no leak.
inline void accept_held() { call_hook("stand_in_accept_held"); }

// Fails the run if the process holds more of anything than at accept_held().
inline void check_leaks() { call_hook("stand_in_check_leaks"); }

}  // namespace stand_in
