// Calls into libraries that the program need not be linked with.
#pragma once

#include <dlfcn.h>

namespace halocline::detail {

// Null if `library` (from dlopen, or RTLD_DEFAULT) has no such function.
template <class Signature>
Signature* find_function(void* library, const char* name) {
  return reinterpret_cast<Signature*>(dlsym(library, name));
}

}  // namespace halocline::detail
