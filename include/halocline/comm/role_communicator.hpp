// The communicator of the ranks that have one role.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/comm/roles.hpp>

namespace halocline {
namespace detail {
void check_layout(const Communicator& comm, const RoleLayout& layout);  // collective
}

/// Collective over `comm`. The ranks that have `role`, numbered as by RoleLayout::index; nothing in a process
/// that owns none of them.
[[nodiscard]] std::optional<Communicator> role_communicator(const Communicator& comm,
                                                            const RoleLayout& layout, Role role);

}  // namespace halocline
