// NCCL and UCX print their logs and warnings on standard output, which would spoil a JSON result.
#pragma once

#include <string>

namespace common {

/// From here on only `std::cout` reaches standard output. All else that is printed there goes to standard
/// error.
void reserve_standard_output();

/// Writes to `std::cout`. Throws Error if that fails.
void print_result(const std::string& text);

}  // namespace common
