#include <halocline/comm/role_communicator.hpp>

#include "job.hpp"

namespace {

std::string letters(const hc::RoleLayout& layout) {
  std::string text;
  for (int rank = 0; rank < layout.size(); ++rank) text += "pMCw"[static_cast<int>(layout.role(rank))];
  return text;
}

// Deals the ranks out one by one, with the rule of GROMACS for who serves whom.
bool follows_gromacs(int pp, int pme, hc::RoleOrder order) {
  const auto layout = hc::RoleLayout::pp_pme(pp + pme, pme, order);
  bool right = layout.count(hc::Role::pp) == pp && layout.count(hc::Role::pme) == pme;
  for (int server = 0, client = 0, next = 0; server < pme; ++server) {
    std::vector<int> block;
    for (; client < pp && (client * pme + pme / 2) / pp == server; ++client) {
      right = right && layout.index(next) == client && layout.rank(hc::Role::pp, client) == next;
      block.push_back(next++);
    }
    const int rank = order == hc::RoleOrder::interleaved ? next++ : pp + server;
    right = right && !block.empty() && layout.clients(rank) == block && layout.index(rank) == server &&
            layout.rank(hc::Role::pme, server) == rank;
    for (const int member : block)
      right = right && layout.server(member) == rank && layout.role(member) == hc::Role::pp;
  }
  return right;
}

}  // namespace

TEST_CASE("role layouts are those of GROMACS and RELION") {
  REQUIRE(letters(hc::RoleLayout::pp_pme(8, 2)) == "pppMpppM");
  REQUIRE(letters(hc::RoleLayout::pp_pme(8, 2, hc::RoleOrder::pme_last)) == "ppppppMM");
  REQUIRE(letters(hc::RoleLayout::pp_pme(3, 0)) == "ppp");
  const auto sweep = hc::RoleLayout::coordinator(4);
  REQUIRE(letters(sweep) == "Cwww");
  REQUIRE(sweep.clients(0) == std::vector{1, 2, 3});
  REQUIRE((sweep.server(2) == 0 && sweep.index(2) == 1 && sweep.count(hc::Role::pp) == 0));
  for (int pp = 1; pp <= 24; ++pp) {
    for (int pme = 1; pme <= pp; ++pme) {
      CAPTURE(pp, pme);
      REQUIRE(follows_gromacs(pp, pme, hc::RoleOrder::interleaved));
      REQUIRE(follows_gromacs(pp, pme, hc::RoleOrder::pme_last));
    }
  }
  REQUIRE(hc::RoleLayout::pp_pme(2000000, 500000).server(1999996) == 1999999);
}

TEST_CASE("impossible role layouts are refused") {
  REQUIRE_REFUSED(hc::RoleLayout::pp_pme(5, 3), UsageError, "0 to 2");
  REQUIRE_REFUSED(hc::RoleLayout::coordinator(1), UsageError, "at least 2");
  REQUIRE_REFUSED(hc::RoleLayout::pp_pme(4, 0).server(1), UsageError, "no server");
  REQUIRE_REFUSED(hc::RoleLayout::pp_pme(4, 1).role(4), UsageError, "no rank 4");
  const hc::Communicator& comm = Job::get().comm;
  REQUIRE_REFUSED(role_communicator(comm, hc::RoleLayout::pp_pme(comm.size() + 1, 0), hc::Role::pp),
                  SetupError, "but the communicator has");
}

TEST_CASE("each role gets a communicator, also where one process holds both") {
  const hc::Communicator& comm = Job::get(GENERATE(false, true)).comm;
  const bool coordinated = GENERATE(false, true) && comm.size() > 1;
  const auto layout = coordinated ? hc::RoleLayout::coordinator(comm.size())
                                  : hc::RoleLayout::pp_pme(comm.size(), comm.size() / 2);
  for (const hc::Role role : {hc::Role::pp, hc::Role::pme, hc::Role::worker}) {
    const auto part = role_communicator(comm, layout, role);
    int members = 0;
    for (int local = 0; local < comm.local_size(); ++local) {
      if (layout.role(comm.rank(local)) != role) continue;
      REQUIRE(part.value().size() == layout.count(role));
      REQUIRE(part.value().rank(members++) == layout.index(comm.rank(local)));
    }
    REQUIRE((part ? part->local_size() : 0) == members);
  }
}
