// The library's kernels, done on the host.
#pragma once

#include "work.hpp"

#include <vector_types.h>

#include <string>

namespace stand_in {

// One launch of the kernel with this mangled name. It copies the arguments. Empty for an unknown kernel.
Step kernel_step(const std::string& name, int gpu, dim3 grid, void** arguments);

}  // namespace stand_in
