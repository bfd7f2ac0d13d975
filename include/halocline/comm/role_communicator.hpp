// The communicator of the ranks that have one role.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/comm/roles.hpp>

namespace halocline {
namespace detail {

// Collective.
inline void check_layout(const Communicator& comm, const RoleLayout& layout) {
  require_same(comm, "checking a RoleLayout", "the roles", to_string(layout));
  if (layout.size() != comm.size()) {
    throw SetupError(cat("the layout has ", to_string(layout), ", but the communicator has ", comm.size()));
  }
}

}  // namespace detail

/// Collective over `comm`. The ranks that have `role`, numbered as by RoleLayout::index; nothing in a process
/// that owns none of them.
[[nodiscard]] inline std::optional<Communicator> role_communicator(const Communicator& comm,
                                                                   const RoleLayout& layout, Role role) {
  detail::check_layout(comm, layout);
  detail::require_same(comm, "in role_communicator", "the role to make a communicator for", to_string(role));
  PerRank<int> colors;
  for (int local = 0; local < comm.local_size(); ++local)
    colors.push_back(layout.role(comm.rank(local)) == role ? 0 : -1);
  return comm.split(colors);
}

}  // namespace halocline
