#include <halocline/core/graph.hpp>
#include <halocline/detail/context/context.hpp>
#include <halocline/mesh/index_halo.hpp>

#include "job.hpp"

#include <functional>

namespace {

// Ghosts that mirror random elements of any rank, some of them many times. They are in the order that
// from_sends promises: by owner, then by shift.
struct Mesh {
  struct Ghost {
    int owner;
    int image;
    std::int64_t index;
    auto operator<=>(const Ghost&) const = default;
    hc::Shift shift() const { return {2.5 * image, 0, -0.1 * image}; }
  };

  Mesh(Dice& dice, int ranks, std::size_t most, int empty)
      : owned(dice.sizes(ranks, most, empty)), sizes(owned), ghosts(ranks) {
    for (int rank = 0; rank < ranks; ++rank) {
      for (std::size_t count = dice.below(2 * most); count > 0; --count) {
        const int owner = dice.below(ranks);
        if (owned[owner] > 0) ghosts[rank].push_back({owner, dice.below(3) - 1, dice.below(owned[owner])});
      }
      std::sort(ghosts[rank].begin(), ghosts[rank].end());
      sizes[rank] += ghosts[rank].size();
    }
  }

  void for_each_ghost(const std::function<void(int, std::size_t, const Ghost&)>& visit) const {
    for (std::size_t rank = 0; rank < ghosts.size(); ++rank) {
      for (std::size_t k = 0; k < ghosts[rank].size(); ++k)
        visit(static_cast<int>(rank), owned[rank] + k, ghosts[rank][k]);
    }
  }

  template <class T>
  Table<T> filled(Table<T> table, bool shifted = false) const {
    for_each_ghost([&](int rank, std::size_t at, const Ghost& ghost) {
      table[rank][at] = table[ghost.owner][ghost.index];
      if constexpr (!std::is_arithmetic_v<T>) {
        for (int axis = 0; shifted && axis < 3; ++axis)
          table[rank][at][axis] += static_cast<typename T::value_type>(ghost.shift()[axis]);
      }
    });
    return table;
  }

  template <class T, class Combine>
  Table<T> accumulated(Table<T> table, Combine combine) const {
    for_each_ghost([&](int rank, std::size_t at, const Ghost& ghost) {
      combine(table[ghost.owner][ghost.index], table[rank][at]);
    });
    return table;
  }

  hc::IndexMap from_lists(const Job& job, bool both_ends) const {
    Table<hc::IndexList> sends(owned.size());
    Table<hc::IndexList> receives(owned.size());
    for_each_ghost([&](int rank, std::size_t at, const Ghost& ghost) {
      std::vector<hc::IndexList>& lists = sends[ghost.owner];
      if (lists.empty() || lists.back().rank != rank || lists.back().shift != ghost.shift()) {
        lists.push_back({.rank = rank, .shift = ghost.shift()});
        receives[rank].push_back({.rank = ghost.owner});
      }
      lists.back().indices.push_back(ghost.index);
      receives[rank].back().indices.push_back(static_cast<std::int64_t>(at));
    });
    // Every other list lies in the memory of its rank's device.
    std::vector<hc::Buffer<std::int64_t>> on_devices;
    for (int local = 0; local < job.comm.local_size(); ++local) {
      for (Table<hc::IndexList>* table : {&sends, &receives}) {
        std::vector<hc::IndexList>& lists = (*table)[job.comm.rank(local)];
        for (std::size_t k = 0; k < lists.size(); k += 2) {
          on_devices.emplace_back(job.comm.device(local)).assign(job.streams[local], lists[k].indices);
          lists[k].indices.clear();
          lists[k].in_memory = on_devices.back().span();
        }
      }
    }
    return both_ends ? hc::IndexMap::from_lists(job.comm, job.own(sends), job.own(receives), job.own(sizes))
                     : hc::IndexMap::from_sends(job.comm, job.own(owned), job.own(sends));
  }

  // The ids come in runs of five, dealt round the ranks, with gaps and beyond 32 bits. They are in device
  // memory.
  hc::IndexMap from_ids(const Job& job) const {
    const auto id = [&](int rank, std::int64_t index) {
      return (std::int64_t{1} << 40) + (index / 5 * std::ssize(owned) + rank) * 8 + index % 5;
    };
    Table<std::int64_t> own_ids(owned.size());
    Table<std::int64_t> ghost_ids(owned.size());
    Table<hc::Shift> shifts(owned.size());
    for (int rank = 0; rank < std::ssize(owned); ++rank) {
      for (std::int64_t index = 0; index < static_cast<std::int64_t>(owned[rank]); ++index)
        own_ids[rank].push_back(id(rank, index));
    }
    for_each_ghost([&](int rank, std::size_t, const Ghost& ghost) {
      ghost_ids[rank].push_back(id(ghost.owner, ghost.index));
      shifts[rank].push_back(ghost.shift());
    });
    return hc::IndexMap::from_ids(job.comm, job.upload(own_ids), job.upload(ghost_ids), job.own(shifts));
  }

  void shuffle(Dice& dice) {
    for (std::vector<Ghost>& row : ghosts) {
      for (std::size_t k = 0; k < row.size(); ++k) std::swap(row[k], row[dice.below(k + 1)]);
    }
  }

  std::vector<std::size_t> owned;
  std::vector<std::size_t> sizes;
  Table<Ghost> ghosts;
};

void add(Float3& sum, const Float3& term) {
  for (int axis = 0; axis < 3; ++axis) sum[axis] += term[axis];
}

using ForceHalo = hc::IndexHalo<Float3>;

}  // namespace

TEST_CASE("an index halo fills ghosts, shifts positions only, and can be planned again") {
  const Job& job = Job::get(GENERATE(false, true));
  Dice dice(1);
  std::vector<hc::Buffer<Float3>> x;
  std::vector<hc::Buffer<Double4>> xq;
  std::vector<hc::Buffer<Float3>> v;
  std::vector<hc::Buffer<char>> kind;
  std::optional<hc::IndexHalo<hc::Shifted<Float3>, hc::Shifted<Double4>, Float3, char>> halo;
  int round = 0;
  for (const std::size_t most : {40, 6000, 2, 300, 300, 30}) {
    CAPTURE(round);
    Mesh mesh(dice, job.comm.size(), most, round - 1);
    if (round % 3 == 1) mesh.shuffle(dice);
    const hc::IndexMap map = round % 3 == 1 ? mesh.from_ids(job) : mesh.from_lists(job, round % 3 == 2);
    REQUIRE(map.ghosts(0) == mesh.ghosts[job.comm.rank(0)].size());
    REQUIRE(map.size(0) == mesh.sizes[job.comm.rank(0)]);
    for (int step = 0; step < 3; ++step) {
      const auto xs = dice.table<Float3>(mesh.sizes);
      const auto xqs = dice.table<Double4>(mesh.sizes);
      const auto vs = dice.table<Float3>(mesh.sizes);
      const auto kinds = dice.table<char>(mesh.sizes);
      // The last step runs on other memory than was planned for.
      if (step == 2) x = job.upload(xs);
      job.upload(xs, x);
      job.upload(xqs, xq);
      job.upload(vs, v);
      job.upload(kinds, kind);
      if (step == 0 && halo) halo->replan(map, x, xq, v, kind);
      if (!halo) halo.emplace(map, x, xq, v, kind);
      if (step == 1) {
        halo->start(job.streams, x, xq, v, kind);
        halo->finish(job.streams);
      } else {
        halo->exchange(job.streams, x, xq, v, kind);
      }
      REQUIRE(job.holds(x, mesh.filled(xs, true)));
      REQUIRE(job.holds(xq, mesh.filled(xqs, true)));
      REQUIRE(job.holds(v, mesh.filled(vs)));
      REQUIRE(job.holds(kind, mesh.filled(kinds)));
    }
    ++round;
  }
}

TEST_CASE("accumulation has the bits of a serial sum in the order of the ranks") {
  const Job& job = Job::get(GENERATE(false, true));
  Dice dice(2);
  const Mesh mesh(dice, job.comm.size(), 3000, 1);
  auto f = job.upload(dice.table<Float3>(mesh.sizes));
  ForceHalo halo(mesh.from_lists(job, false), f, {.reverse = true});
  for (const hc::Op op : {hc::Op::sum, hc::Op::min, hc::Op::sum, hc::Op::max}) {
    const auto forces = dice.table<Float3>(mesh.sizes);
    job.upload(forces, f);
    if (op == hc::Op::sum) {
      halo.accumulate(job.streams, op, f);
      REQUIRE(job.holds(f, mesh.accumulated(forces, add)));
      continue;
    }
    halo.start_accumulate(job.streams, op, f);
    halo.finish(job.streams);
    const auto extreme = [&](Float3& a, const Float3& b) {
      for (int axis = 0; axis < 3; ++axis) {
        a[axis] = op == hc::Op::min ? std::min(a[axis], b[axis]) : std::max(a[axis], b[axis]);
      }
    };
    REQUIRE(job.holds(f, mesh.accumulated(forces, extreme)));
  }
}

TEST_CASE("a new map and a replan take two collectives each, while the neighbours change") {
  const Job& job = Job::get(GENERATE(false, true));
  const int ranks = job.comm.size();
  const auto collectives = [&]() -> std::uint64_t { return hc::detail::group_of(job.comm).watch().begun; };
  Dice dice(4);
  const Mesh all_to_all(dice, ranks, 900, -1);
  auto f = job.upload(dice.table<Float3>(all_to_all.sizes));
  ForceHalo halo(all_to_all.from_lists(job, false), f, {.reverse = true});
  for (int round = 0; round < 2 * ranks; ++round) {
    CAPTURE(round);
    Mesh mesh(dice, ranks, round % 2 == 0 ? 4000 : 60, round / 2);
    for (int rank = 0; rank < ranks; ++rank) {
      mesh.sizes[rank] -= std::erase_if(
          mesh.ghosts[rank], [&](const Mesh::Ghost& ghost) { return ghost.owner != (rank + round) % ranks; });
    }
    const auto forces = dice.table<Float3>(mesh.sizes);
    job.upload(forces, f);
    const std::uint64_t first = collectives();
    const hc::IndexMap map = mesh.from_lists(job, false);
    const std::uint64_t second = collectives();
    halo.replan(map, f);
    REQUIRE(second - first == 2);
    REQUIRE(collectives() - second == 2);
    halo.accumulate(job.streams, hc::Op::sum, f);
    halo.exchange(job.streams, f);
    REQUIRE(job.holds(f, mesh.filled(mesh.accumulated(forces, add))));
  }
}

TEST_CASE("halos of one map keep their lists when another is planned again or destroyed") {
  const Job& job = Job::get(GENERATE(false, true));
  Dice dice(7);
  struct User {
    Mesh mesh;
    std::vector<hc::Buffer<Float3>> f;
    std::optional<ForceHalo> halo;
  };
  std::array<std::optional<User>, 3> users;
  for (int round = 0; round < 12; ++round) {
    const Mesh mesh(dice, job.comm.size(), 100, -1);
    const hc::IndexMap map = mesh.from_lists(job, false);
    for (std::optional<User>& user : users) {
      const int fate = dice.below(4);
      if (user && fate == 0) continue;
      if (!user || fate == 1) user.emplace(User{mesh, {}, {}});
      user->mesh = mesh;
      job.upload(dice.table<Float3>(mesh.sizes), user->f);
      user->halo ? user->halo->replan(map, user->f) : static_cast<void>(user->halo.emplace(map, user->f));
    }
    for (std::optional<User>& user : users) {
      const auto values = dice.table<Float3>(user->mesh.sizes);
      job.upload(values, user->f);
      user->halo->exchange(job.streams, user->f);
      REQUIRE(job.holds(user->f, user->mesh.filled(values)));
    }
  }
}

TEST_CASE("a replan whose lists do not meet is refused on all ranks, and leaves the plan as it was") {
  using Lists = std::vector<hc::IndexList>;
  const Job& job = Job::get();
  const int rank = job.comm.rank();
  const int ranks = job.comm.size();
  Dice dice(5);
  const Mesh mesh(dice, ranks, 50, -1);
  const auto forces = dice.table<Float3>(mesh.sizes);
  auto f = job.upload(forces);
  ForceHalo halo(mesh.from_lists(job, false), f);
  // Each rank sends as much as it receives, and so does the job, but no link has the same at both ends.
  const Lists sends{{(rank + 1) % ranks, {0}}, {(rank + 1) % ranks, {1, 2}}};
  const Lists receives{{(rank + ranks - 1) % ranks, {3, 4}}, {(rank + ranks - 1) % ranks, {5}}};
  hc::Buffer<Float3> other(job.comm.device(), 6);
  REQUIRE_REFUSED(halo.replan(hc::IndexMap::from_lists(job.comm, sends, receives), other), SetupError,
                  "which expects 2 x");
  halo.exchange(job.streams, f);
  REQUIRE(job.holds(f, mesh.filled(forces)));
}

TEST_CASE(
    "a set-up among neighbours ends on all processes wherever one gives up, and leaves no message behind") {
  constexpr int rounds = 3;
  const hc::Communicator& comm = Job::get().comm;
  hc::detail::ProcessGroup& group = hc::detail::group_of(comm);
  const int rank = comm.rank();
  hc::detail::Vector<int> row;
  for (int other = std::max(rank - 1, 0); other < std::min(rank + 2, comm.size()); ++other)
    row.push_back(other);
  for (int trial = 0; trial <= (rounds + 1) * comm.size(); ++trial) {
    const int quitter = trial / (rounds + 1);
    bool is_right = true;
    const auto work = [&] {
      for (int round = 0; round <= rounds; ++round) {
        const bool quits = rank == quitter && round == trial % (rounds + 1);
        if (quits) trial % 2 == 0 ? group.barrier() : group.agree("no more");
        if (round == rounds) return;
        hc::detail::Vector<hc::detail::SetupMessage> out;
        for (const int to : row)
          out.push_back({.from = rank, .to = to})
              .put_all(hc::detail::Vector<int>(20000, 100 * trial + 10 * round + rank));
        auto in = group.exchange(std::move(out));
        is_right = is_right && in.size() == row.size();
        for (auto& message : in)
          is_right = is_right && message.take_all<int>().back() == 100 * trial + 10 * round + message.from;
      }
    };
    REQUIRE(group.among_neighbours(row, work) == (quitter == comm.size()));
    REQUIRE(is_right);
  }
}

TEST_CASE("an element can have thousands of ghosts, in an array that is otherwise without any") {
  const Job& job = Job::get();
  Dice dice(6);
  Mesh mesh(dice, job.comm.size(), 100000, -1);
  for (int rank = 0; rank < job.comm.size(); ++rank) {
    mesh.ghosts[rank].assign(20000, {0, 0, 0});
    mesh.ghosts[rank].push_back({0, 0, static_cast<std::int64_t>(mesh.owned[0]) - 1});
    mesh.sizes[rank] = mesh.owned[rank] + mesh.ghosts[rank].size();
  }
  const auto forces = dice.table<Float3>(mesh.sizes);
  auto f = job.upload(forces);
  ForceHalo(mesh.from_lists(job, false), f, {.reverse = true}).accumulate(job.streams, hc::Op::sum, f);
  REQUIRE(job.holds(f, mesh.accumulated(forces, add)));
}

TEST_CASE("an index halo runs in a graph") {
  const Job& job = Job::get();
  Dice dice(3);
  const Mesh mesh(dice, job.comm.size(), 500, -1);
  auto f = job.upload(dice.table<Float3>(mesh.sizes));
  ForceHalo halo(mesh.from_lists(job, false), f, {.reverse = true});
  if (!halo.info().capturable) SKIP("the transport blocks the host");
  const auto graph = hc::Graph::capture(job.comm.device(), job.streams[0], [&] {
    halo.accumulate(job.streams, hc::Op::sum, f);
    halo.exchange(job.streams, f);
  });
  for (int step = 0; step < 3; ++step) {
    const auto forces = dice.table<Float3>(mesh.sizes);
    job.upload(forces, f);
    graph.launch(job.streams[0]);
    REQUIRE(job.holds(f, mesh.filled(mesh.accumulated(forces, add))));
  }
}

TEST_CASE("a wrong index map on one rank is refused on all") {
  using Ids = std::vector<std::int64_t>;
  using Lists = std::vector<hc::IndexList>;
  const hc::Communicator& comm = Job::get().comm;
  const int rank = comm.rank();
  const auto at_last = [&]<class T>(const T& wrong, const T& right = {}) {
    return T(rank + 1 == comm.size() ? wrong : right);
  };
  REQUIRE_REFUSED(hc::IndexMap::from_ids(comm, Ids{2 * rank}, at_last(Ids{1})), SetupError,
                  "id 1, which no rank owns");
  REQUIRE_REFUSED(hc::IndexMap::from_ids(comm, Ids{}, at_last(Ids{INT64_MAX})), SetupError,
                  "which no rank owns");
  REQUIRE_REFUSED(hc::IndexMap::from_ids(comm, at_last(Ids{rank, 0}, Ids{rank}), Ids{}), SetupError,
                  "id 0 is owned twice");
  REQUIRE_REFUSED(hc::IndexMap::from_ids(comm, at_last(Ids{-4}), Ids{}), SetupError, "negative");
  REQUIRE_REFUSED(hc::IndexMap::from_sends(comm, 3, at_last(Lists{{0, {1, 3}}})), SetupError, "owns only 3");
  REQUIRE_REFUSED(hc::IndexMap::from_sends(comm, 3, at_last(Lists{{comm.size(), {1}}})), SetupError,
                  "the ranks are 0 to");
  REQUIRE_REFUSED(hc::IndexMap::from_lists(comm, Lists{}, at_last(Lists{{0, {5, 5}}})), SetupError,
                  "element 5 twice");
  REQUIRE_REFUSED(hc::IndexMap::from_lists(comm, Lists{{0, {5}}}, at_last(Lists{{0, {5}}})), SetupError,
                  "both sends and receives");

  hc::Buffer<Float3> f(comm.device(), 3);
  const auto unmatched = hc::IndexMap::from_lists(comm, at_last(Lists{{0, {1}}}), Lists{}, 3);
  REQUIRE_REFUSED(ForceHalo(unmatched, f), SetupError, "no receive");
  const auto to_highest =
      hc::IndexMap::from_lists(comm, Lists{{comm.rank(), {0}}}, Lists{{comm.rank(), {1}}});
  REQUIRE_REFUSED(
      ForceHalo(to_highest, f), SetupError,
      "needs 2: give a subspan, or an AnySpan with components, or give IndexMap::from_lists the size");
  const auto too_long = hc::IndexMap::from_sends(comm, 3, at_last(Lists{{0, {1}}}));
  REQUIRE_REFUSED(ForceHalo(too_long, f), SetupError, "with its ghosts needs 4");
}
