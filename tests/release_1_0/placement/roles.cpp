// Which rank has which role.
#include <halocline/placement/roles.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

void run() {
  using hc::Role;
  const hc::RoleLayout mixed = hc::RoleLayout::pp_pme(8, 2);
  CHECK(mixed.size() == 8 && mixed.count(Role::pp) == 6 && mixed.count(Role::pme) == 2);
  for (int rank = 0; rank < 8; ++rank) {
    const bool pme = rank % 4 == 3;
    CHECK(mixed.role(rank) == (pme ? Role::pme : Role::pp));
    CHECK(mixed.index(rank) == (pme ? rank / 4 : rank - rank / 4));
    CHECK(mixed.rank(mixed.role(rank), mixed.index(rank)) == rank);
  }
  CHECK(mixed.server(4) == 7 && mixed.clients(3) == std::vector{0, 1, 2} && mixed.clients(0).empty());
  CHECK(to_string(mixed) == "6 PP + 2 PME ranks, interleaved");
  CHECK(hc::RoleLayout::pp_pme(8, 2, hc::RoleOrder::interleaved).server(0) == 3);

  const auto last = hc::RoleLayout::pp_pme(8, 2, hc::RoleOrder::pme_last);
  CHECK(last.server(2) == 6 && last.clients(7) == std::vector{3, 4, 5});
  CHECK(hc::RoleLayout::pp_pme(3, 0).count(Role::pp) == 3);

  const auto farm = hc::RoleLayout::coordinator(4);
  CHECK(farm.role(0) == Role::coordinator && farm.count(Role::worker) == 3 && farm.count(Role::pp) == 0);
  CHECK(farm.server(3) == 0 && farm.index(3) == 2 && farm.clients(0) == std::vector{1, 2, 3});
  CHECK(hc::to_string(Role::pp) == "PP" && to_string(Role::pme) == "PME");
  CHECK(to_string(Role::coordinator) == "coordinator" && to_string(Role::worker) == "worker");
  CHECK(throws<hc::UsageError>([&] { static_cast<void>(farm.role(4)); }));
}

const Program program("placement/roles.hpp", run);

}  // namespace
}  // namespace release
