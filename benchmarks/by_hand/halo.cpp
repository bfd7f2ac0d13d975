#include "by_hand/halo.hpp"

#include <algorithm>
#include <map>

#include "by_hand/box_copies.hpp"

namespace halocline::bench {
namespace {

constexpr int wall = -1;

// What moves in one direction: `owned` goes to rank `to`, and the same cells of rank `from` fill `ghosts`.
struct Move {
  Box<3> owned;
  Box<3> ghosts;
  int to = 0;
  int from = 0;
};

int neighbour(const Subdomain& domain, const std::vector<Index<3>>& origins, const Index<3>& direction) {
  Index<3> origin;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t period = domain.global_cells[axis];
    origin[axis] = domain.origin[axis] + direction[axis] * domain.cells[axis];
    if (!domain.periodic && (origin[axis] < 0 || origin[axis] >= period)) return wall;
    origin[axis] = (origin[axis] + period) % period;
  }
  return static_cast<int>(std::ranges::find(origins, origin) - origins.begin());
}

std::vector<Move> list_moves(const Job& job, const Subdomain& domain) {
  std::vector<Index<3>> origins(static_cast<std::size_t>(job.size));
  MPI_Allgather(&domain.origin, sizeof(Index<3>), MPI_BYTE, origins.data(), sizeof(Index<3>), MPI_BYTE,
                job.mpi);
  std::vector<Move> moves;
  for (int code = 0; code < 27; ++code) {
    const Index<3> direction{code / 9 - 1, code / 3 % 3 - 1, code % 3 - 1};
    Move move{{{}, domain.cells}, {}};
    Index<3> shift;
    for (int axis = 0; axis < 3; ++axis) {
      if (direction[axis] < 0) move.owned.end[axis] = domain.width[axis];
      if (direction[axis] > 0) move.owned.begin[axis] = domain.cells[axis] - domain.width[axis];
      shift[axis] = -direction[axis] * domain.cells[axis];
    }
    if (direction == Index<3>{} || move.owned.empty()) continue;
    move.ghosts = move.owned.shifted(shift);
    move.to = neighbour(domain, origins, direction);
    move.from = neighbour(domain, origins, Index<3>{} - direction);
    moves.push_back(move);
  }
  return moves;
}

BoxPlace in_fields(const Subdomain& domain, const Box<3>& box) {
  BoxPlace place{.plane_stride = domain.fields[0].strides()[0], .row_stride = domain.fields[0].strides()[1]};
  for (std::size_t f = 0; f < domain.fields.size(); ++f) place.first[f] = &domain.fields[f][box.begin];
  return place;
}

// Takes the next part of a message for `box`, one field after the other.
BoxPlace in_buffer(const Subdomain& domain, const Box<3>& box, double*& next) {
  BoxPlace place{.plane_stride = box.extent(1) * box.extent(2), .row_stride = box.extent(2)};
  for (std::size_t f = 0; f < domain.fields.size(); ++f, next += box.size()) place.first[f] = next;
  return place;
}

BoxCopy box_copy(const Box<3>& box, const BoxPlace& from, const BoxPlace& to) {
  return {from, to, static_cast<unsigned>(box.extent(0)), static_cast<unsigned>(box.extent(1)),
          static_cast<unsigned>(box.extent(2))};
}

std::size_t padded(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

}  // namespace

Traffic halo_traffic(const Job& job, const Subdomain& domain,
                     const std::function<void*(std::size_t)>& allocate) {
  const std::vector<Move> moves = list_moves(job, domain);
  // Opposite directions move equally much, so a peer sends as many bytes as it receives.
  std::map<int, std::size_t> bytes_for;
  for (const Move& move : moves) {
    if (move.to == job.rank || move.to == wall) continue;
    bytes_for[move.to] += static_cast<std::size_t>(move.owned.size()) * domain.fields.size() * sizeof(double);
  }
  std::size_t total = 0;
  for (const auto& [peer, bytes] : bytes_for) total += 2 * padded(bytes);

  Traffic traffic;
  traffic.buffer_bytes = static_cast<std::int64_t>(total);
  auto* memory = static_cast<char*>(total > 0 ? allocate(total) : nullptr);
  std::map<int, double*> outbox;
  std::map<int, double*> inbox;
  for (const auto& [peer, bytes] : bytes_for) {
    traffic.sends.push_back({memory, bytes, peer});
    traffic.receives.push_back({memory + padded(bytes), bytes, peer});
    outbox[peer] = static_cast<double*>(traffic.sends.back().data);
    inbox[peer] = static_cast<double*>(traffic.receives.back().data);
    memory += 2 * padded(bytes);
  }

  std::vector<BoxCopy> packs;
  std::vector<BoxCopy> unpacks;
  for (const Move& move : moves) {
    const BoxPlace owned = in_fields(domain, move.owned);
    const BoxPlace ghosts = in_fields(domain, move.ghosts);
    if (move.to == job.rank) {
      packs.push_back(box_copy(move.owned, owned, ghosts));
      continue;
    }
    if (move.to != wall)
      packs.push_back(box_copy(move.owned, owned, in_buffer(domain, move.owned, outbox[move.to])));
    if (move.from != wall) {
      unpacks.push_back(box_copy(move.owned, in_buffer(domain, move.owned, inbox[move.from]), ghosts));
    }
  }
  const int fields = static_cast<int>(domain.fields.size());
  traffic.pack = BoxCopies(job.device, fields, packs);
  if (!unpacks.empty()) traffic.unpack = BoxCopies(job.device, fields, unpacks);
  return traffic;
}

}  // namespace halocline::bench
