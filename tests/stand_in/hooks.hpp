// What a test program can tell the stand-in. The functions are looked up, since it is not linked.
#pragma once

#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <functional>
#include <stdexcept>

namespace stand_in {

template <class Result = void, class... Arguments>
Result call_hook(const char* name, Arguments... arguments) {
  void* function = dlsym(RTLD_DEFAULT, name);
  if (function == nullptr)
    throw std::runtime_error("this program needs libhalocline-stand-in.so in LD_PRELOAD");
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

// Queues `step` as a kernel. It is called until it returns true, and must not block. A graph copies it for
// each launch.
inline cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<bool()>& step) {
  return call_hook<cudaError_t>("stand_in_launch", &config, &step);
}

// From here on, STAND_IN_FAIL and STAND_IN_TRACE have no effect.
inline void stop_failing() { call_hook("stand_in_stop_failing"); }

// What the process holds now is no leak.
inline void accept_held() { call_hook("stand_in_accept_held"); }

// Fails the run if the process holds more of anything than at accept_held().
inline void check_leaks() { call_hook("stand_in_check_leaks"); }

}  // namespace stand_in
