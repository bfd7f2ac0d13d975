// A communicator for the ranks of each role.
#include <halocline/patterns/role_communicator.hpp>

#include "support/check.hpp"
#include "support/job.hpp"

#include <optional>

namespace hc = halocline;

namespace release {
namespace {

void run() {
  for (const Job& job : jobs()) {
    const int ranks = job.comm.size();
    const int pp_ranks = ranks - ranks / 2;
    const auto layout = hc::RoleLayout::pp_pme(ranks, ranks / 2, hc::RoleOrder::pme_last);
    const std::optional<hc::Communicator> pp = hc::role_communicator(job.comm, layout, hc::Role::pp);
    const std::optional<hc::Communicator> pme = hc::role_communicator(job.comm, layout, hc::Role::pme);
    const int first = job.comm.rank(0);
    const int last = first + job.comm.local_size() - 1;
    CHECK(pp.has_value() == (first < pp_ranks) && pme.has_value() == (last >= pp_ranks));
    if (pp) CHECK(pp->size() == pp_ranks && pp->rank(0) == first);
    if (pme) CHECK(pme->size() == ranks / 2 && pme->rank(pme->local_size() - 1) == last - pp_ranks);
  }
}

const Program program("patterns/role_communicator.hpp", run);

}  // namespace
}  // namespace release
