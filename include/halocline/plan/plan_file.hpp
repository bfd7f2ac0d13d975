// Saves an application's plans, so that they can be timed without it.
#pragma once

#include <halocline/plan/plan.hpp>

namespace halocline {
namespace detail {
void save_listed_plans(const std::string& path, std::initializer_list<const Plan*> plans);
}  // namespace detail

/// Collective. Writes which elements the plans move between which ranks, but none of the data, to a file for
/// `halocline-bench --replay`. The plans must belong to one Communicator, whose process 0 writes. The file is
/// replaced whole or not at all; if that fails, all ranks throw SetupError.
template <std::derived_from<Plan>... Others>
void save_plans(const std::string& path, const Plan& first, const Others&... others) {
  detail::save_listed_plans(path, {&first, &others...});
}

}  // namespace halocline
