// Counts what the process holds, for the check for leaks.
#pragma once

#include <string>

namespace stand_in {

// `kind` is a plural, such as "streams".
void count_held(const std::string& kind, long change);

}  // namespace stand_in
