// Saves an application's plans, so that they can be timed without it.
#pragma once

#include <halocline/plan/plan.hpp>

namespace halocline {
namespace detail {
void save_listed_plans(const std::string& path, std::initializer_list<const Plan*> plans);
}  // namespace detail

/// Collective. Writes which elements plans move between which ranks, but none of the data, for
/// `halocline-bench --replay`.
/// @param path The file, which process 0 replaces whole or not at all.
/// @param first A plan.
/// @param others More plans of the same Communicator.
/// @throws SetupError if the file cannot be written.
template <std::derived_from<Plan>... Others>
void save_plans(const std::string& path, const Plan& first, const Others&... others) {
  detail::save_listed_plans(path, {&first, &others...});
}

}  // namespace halocline
