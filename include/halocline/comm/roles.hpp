// Which rank does which kind of work. Pure arithmetic: every rank can answer for every other.
#pragma once

#include <halocline/core/error.hpp>

#include <vector>

namespace halocline {

/// The kind of work that a rank does.
enum class Role {
  pp,           ///< Holds particles and computes their short-range forces.
  pme,          ///< Computes the long-range forces for a block of PP ranks.
  coordinator,  ///< Hands out work and collects results, without a GPU.
  worker,       ///< Works for the coordinator.
};

/// Where the PME ranks stand among the PP ranks.
enum class RoleOrder {
  interleaved,  ///< Each follows the PP ranks it serves, so that they tend to share a node.
  pme_last,     ///< All follow all PP ranks.
};

/// The name of `role`: "PP", "PME", "coordinator" or "worker".
inline std::string to_string(Role role) {
  return role == Role::pp       ? "PP"
         : role == Role::pme    ? "PME"
         : role == Role::worker ? "worker"
                                : "coordinator";
}

/// The roles of a job's ranks. A PME rank or a coordinator is the *server* of a block of *clients*.
class RoleLayout {
 public:
  /// A layout of PP and PME ranks. The blocks and both orders are those of GROMACS.
  /// @param ranks The size of the job.
  /// @param pme_ranks How many of those are PME ranks. The rest are PP ranks.
  /// @param order Where the PME ranks stand.
  /// @throws UsageError if more than half of the ranks are to be PME ranks.
  static RoleLayout pp_pme(int ranks, int pme_ranks, RoleOrder order = RoleOrder::interleaved) {
    if (ranks < 1) detail::misuse("a layout needs at least 1 rank, not ", ranks);
    if (pme_ranks < 0 || pme_ranks > ranks / 2) {
      detail::misuse("a job of ", ranks, ranks == 1 ? " rank" : " ranks", " cannot have ", pme_ranks,
                     " for PME: each PME rank needs a PP rank of its own, so 0 to ", ranks / 2,
                     " are possible");
    }
    return {order == RoleOrder::interleaved ? Servers::interleaved : Servers::last, ranks - pme_ranks,
            pme_ranks};
  }

  /// A layout of `ranks` ranks, in which rank 0 coordinates and the others work. RuntimeOptions::coordinator
  /// keeps rank 0 off the GPUs.
  /// @throws UsageError for fewer than two ranks.
  static RoleLayout coordinator(int ranks) {
    if (ranks < 2)
      detail::misuse("a coordinator and its workers need at least 2 ranks, but there is ", ranks);
    return {Servers::first, ranks - 1, 1};
  }

  /// The number of ranks.
  [[nodiscard]] int size() const { return clients_ + servers_; }
  /// The number of ranks that have `role`.
  [[nodiscard]] int count(Role role) const {
    return role == client_role() ? clients_ : role == server_role() ? servers_ : 0;
  }
  /// The role of `rank`.
  [[nodiscard]] Role role(int rank) const { return is_server(rank) ? server_role() : client_role(); }
  /// The number of `rank` in the communicator of its role, which is how many lower ranks have that role.
  [[nodiscard]] int index(int rank) const {
    return is_server(rank) ? servers_before(rank) : rank - servers_before(rank);
  }
  /// The rank that has the number `index` among those with `role`.
  /// @throws UsageError if there is none.
  [[nodiscard]] int rank(Role role, int index) const {
    if (index < 0 || index >= count(role)) {
      detail::misuse("there is no ", to_string(role), " rank with index ", index, ": the layout has ",
                     count(role));
    }
    if (role == server_role()) return server_rank(index);
    return index + (where_ == Servers::first ? 1 : where_ == Servers::last ? 0 : server_index(index));
  }

  /// The server of the rank `client`: the PME rank of a PP rank, or the coordinator of a worker.
  /// @throws UsageError if that rank has no server.
  [[nodiscard]] int server(int client) const {
    if (servers_ == 0 || is_server(client)) detail::misuse("rank ", client, " has no server");
    return server_rank(server_index(index(client)));
  }
  /// The ranks that `server` serves, in rising order. Empty for a rank that is itself a client.
  [[nodiscard]] std::vector<int> clients(int server) const {
    std::vector<int> ranks;
    if (!is_server(server)) return ranks;
    const int block = index(server);
    for (int client = first_client(block); client < first_client(block + 1); ++client) {
      ranks.push_back(rank(client_role(), client));
    }
    return ranks;
  }

  /// Describes `layout`, as in "6 PP + 2 PME ranks, interleaved".
  friend std::string to_string(const RoleLayout& layout) {
    if (layout.where_ == Servers::first)
      return detail::cat("1 coordinator + ", layout.clients_, " worker ranks");
    const char* order = layout.where_ == Servers::last ? ", PME last" : ", interleaved";
    return detail::cat(layout.clients_, " PP + ", layout.servers_, " PME ranks",
                       layout.servers_ > 1 ? order : "");
  }

 private:
  enum class Servers { interleaved, last, first };

  RoleLayout(Servers where, int clients, int servers)
      : where_(servers == 0 ? Servers::last : where), clients_(clients), servers_(servers) {}

  [[nodiscard]] Role client_role() const { return where_ == Servers::first ? Role::worker : Role::pp; }
  [[nodiscard]] Role server_role() const { return where_ == Servers::first ? Role::coordinator : Role::pme; }

  [[nodiscard]] int server_index(int client) const {
    return static_cast<int>((std::int64_t{client} * servers_ + servers_ / 2) / clients_);
  }
  // The inverse of server_index().
  [[nodiscard]] int first_client(int server) const {
    return static_cast<int>((std::int64_t{server} * clients_ - servers_ / 2 + servers_ - 1) / servers_);
  }
  [[nodiscard]] int server_rank(int server) const {
    if (where_ == Servers::first) return 0;
    return server + (where_ == Servers::last ? clients_ : first_client(server + 1));
  }

  [[nodiscard]] int servers_before(int rank) const {
    if (rank < 0 || rank >= size()) detail::misuse("there is no rank ", rank, " in a layout of ", size());
    int low = 0;
    for (int high = servers_; low < high;) {
      const int middle = low + (high - low) / 2;
      if (server_rank(middle) < rank) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
  [[nodiscard]] bool is_server(int rank) const {
    const int before = servers_before(rank);
    return before < servers_ && server_rank(before) == rank;
  }

  Servers where_;
  int clients_;
  int servers_;
};

}  // namespace halocline
