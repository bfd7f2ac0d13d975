// The communicator of the ranks that have one role.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/comm/roles.hpp>

namespace halocline {
namespace detail {
void check_layout(const Communicator& comm, const RoleLayout& layout);  // collective
}

/// Collective. Makes the communicator of the ranks that have `role` in `layout`.
/// @return The communicator, with its ranks numbered as by RoleLayout::index, or nothing in a process
///   that owns none of them.
/// @throws SetupError if the layout does not have as many ranks as `comm`, or differs between ranks.
[[nodiscard]] std::optional<Communicator> role_communicator(const Communicator& comm,
                                                            const RoleLayout& layout, Role role);

}  // namespace halocline
