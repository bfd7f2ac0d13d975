// Index halos of arrays that are listed at run time, and shared nodes.
#include <cmath>
#include <functional>
#include <map>

#include "random_layout.hpp"

namespace testing {
namespace {

// Doubles on each rank of a process, with components.
class MeshArray {
 public:
  // By rank, element and component.
  using Contents = std::function<double(int, std::size_t, int)>;

  MeshArray(const hc::Communicator& comm, const std::vector<std::vector<std::int64_t>>& ids,
            const hc::SpanOptions& span_options)
      : options(span_options), comm_(comm) {
    for (int local = 0; local < comm.local_size(); ++local) {
      sizes_.push_back(ids[static_cast<std::size_t>(comm.rank(local))].size());
      buffers_.emplace_back(comm.device(local),
                            sizes_.back() * static_cast<std::size_t>(options.components.count()));
    }
  }

  hc::AnySpan span() { return {hc::PerRank<hc::Span<double>>(buffers_), options}; }

  void fill(const OwnStreams& streams, const Contents& contents) {
    for (int local = 0; local < comm_.local_size(); ++local)
      buffers_[static_cast<std::size_t>(local)].assign(streams[local], image(local, contents));
  }

  void expect(const OwnStreams& streams, const Contents& contents) const {
    comm_.synchronize(streams);
    for (int local = 0; local < comm_.local_size(); ++local) {
      std::vector<double> got(buffers_[static_cast<std::size_t>(local)].size());
      hc::copy(comm_.device(local), streams[local], buffers_[static_cast<std::size_t>(local)], got);
      comm_.synchronize(streams);
      REQUIRE((got == image(local, contents)));
    }
  }

  hc::SpanOptions options;

 private:
  [[nodiscard]] std::vector<double> image(int local, const Contents& contents) const {
    const std::size_t size = sizes_[static_cast<std::size_t>(local)];
    const auto count = static_cast<std::size_t>(options.components.count());
    std::vector<double> values(size * count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const bool in_a_row = options.components.is_interleaved();
      values[i] = contents(comm_.rank(local), in_a_row ? i / count : i % size,
                           static_cast<int>(in_a_row ? i % count : i / size));
    }
    return values;
  }

  hc::Communicator comm_;
  std::vector<std::size_t> sizes_;
  std::vector<hc::Buffer<double>> buffers_;
};

hc::Components random_components(std::mt19937& random) {
  return (one_in(random, 2) ? hc::planar : hc::interleaved)(pick(random, 1, 5));
}

// Of very different sizes, so that a sum in another order has other bits.
double rough(int rank, std::size_t element, int salt) {
  const std::uint64_t bits = mix(rank, static_cast<std::int64_t>(element), salt);
  return std::ldexp(static_cast<double>(bits >> 12U) - 2e15, -static_cast<int>(bits % 40));
}

template <class T>
hc::PerRank<hc::Span<const T>> of_own_ranks(const hc::Communicator& comm,
                                            const std::vector<std::vector<T>>& all) {
  hc::PerRank<hc::Span<const T>> own;
  for (int local = 0; local < comm.local_size(); ++local)
    own.push_back(all[static_cast<std::size_t>(comm.rank(local))]);
  return own;
}

const hc::Communicator& comm_for(unsigned seed) {
  return seed % 3 == 0 && !world().device().is_gpu() ? several_per_process() : world();
}

}  // namespace

TEST_CASE("Each holder of a shared node gets the bits of one sum in the order of the ranks", "[meshes]") {
  const hc::Transport transport = each_transport();
  for (unsigned seed = 0; seed < random_cases() / 5; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const hc::Communicator& comm = comm_for(seed);
    const int nodes = seed == 1 ? 30'000 : pick(random, 1, 60);
    const std::int64_t spread = one_in(random, 2) ? 1 : std::int64_t{1} << 44;
    std::vector<std::vector<std::int64_t>> ids(static_cast<std::size_t>(comm.size()));
    std::map<std::int64_t, std::vector<std::pair<int, std::size_t>>> holders;
    for (int rank = 0; rank < comm.size(); ++rank) {
      std::vector<std::int64_t>& own = ids[static_cast<std::size_t>(rank)];
      own.resize(one_in(random, 6) ? 0 : static_cast<std::size_t>(pick(random, nodes / 2, nodes)));
      for (std::size_t i = 0; i < own.size(); ++i) {
        own[i] = one_in(random, 8) ? hc::no_node : spread * pick(random, 0, nodes);
        holders[own[i]].emplace_back(rank, i);
      }
    }
    MeshArray arrays[] = {{comm, ids, {random_components(random)}}, {comm, ids, {}}};
    const std::vector<hc::AnySpan> spans{arrays[0].span(), arrays[1].span()};
    hc::SharedNodes shared(comm, of_own_ranks(comm, ids), spans, {.transport = transport});
    const OwnStreams streams(comm);
    for (const hc::Op op : {hc::Op::sum, hc::Op::max}) {
      const auto salt = [&](const MeshArray& array, int component) {
        return 100 * static_cast<int>(&array - arrays) + 10 * static_cast<int>(op) + component;
      };
      for (MeshArray& array : arrays)
        array.fill(streams, [&](int rank, std::size_t i, int c) { return rough(rank, i, salt(array, c)); });
      op == hc::Op::sum ? shared.accumulate(streams, op, spans) : shared.start_accumulate(streams, op, spans);
      if (op == hc::Op::max) shared.finish(streams);
      for (const MeshArray& array : arrays) {
        array.expect(streams, [&](int rank, std::size_t i, int c) {
          const std::int64_t id = ids[static_cast<std::size_t>(rank)][i];
          if (id == hc::no_node) return rough(rank, i, salt(array, c));
          double all = op == hc::Op::sum ? 0 : -1e300;
          for (const auto& [other, at] : holders[id]) {
            const double value = rough(other, at, salt(array, c));
            all = op == hc::Op::sum ? all + value : std::max(all, value);
          }
          return all;
        });
      }
    }
    CHECK(shared.counters().exchanges == 2);
  }
}

TEST_CASE("Nodes that stand in many places take memory in proportion", "[meshes]") {
  const hc::Communicator& comm = world();
  std::vector<std::vector<std::int64_t>> ids(static_cast<std::size_t>(comm.size()));
  for (std::size_t place = 0; place < 10'000; ++place)
    ids[place / 10 % ids.size()].push_back(static_cast<std::int64_t>(place % 10));
  MeshArray array(comm, ids, {hc::planar(2)});
  hc::SharedNodes shared(comm, of_own_ranks(comm, ids), {array.span()}, {.transport = each_transport()});
  // A value for each pair of places would be 160 MB.
  CHECK(shared.info().buffer_bytes < 16'000'000);
  const OwnStreams streams(comm);
  array.fill(streams, rough);
  shared.accumulate(streams, hc::Op::sum, {array.span()});
  std::map<std::pair<std::size_t, int>, double> sums;
  for (int rank = 0; rank < comm.size(); ++rank) {
    for (std::size_t i = 0; i < ids[static_cast<std::size_t>(rank)].size(); ++i) {
      for (const int c : {0, 1}) sums[{i % 10, c}] += rough(rank, i, c);
    }
  }
  array.expect(streams, [&](int, std::size_t i, int c) { return sums.at({i % 10, c}); });
}

TEST_CASE("Arrays with components get their ghosts and shifts, and give them back", "[meshes]") {
  const hc::Transport transport = each_transport();
  for (unsigned seed = 0; seed < random_cases() / 5; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const hc::Communicator& comm = comm_for(seed);
    const auto ranks = static_cast<std::size_t>(comm.size());
    const int each = pick(random, 1, 20);
    std::vector<std::vector<std::int64_t>> owned(ranks);
    std::vector<std::vector<std::int64_t>> ghosts(ranks);
    std::vector<std::vector<std::int64_t>> ids(ranks);
    std::vector<std::vector<hc::Shift>> shifts(ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      for (int i = 0; i < each; ++i) owned[rank].push_back(static_cast<std::int64_t>(rank) + i * comm.size());
      for (int left = pick(random, 0, 25); left > 0; --left) {
        ghosts[rank].push_back(pick(random, 0, each * comm.size() - 1));
        shifts[rank].push_back({0.5 * pick(random, -1, 1), 0.25, 8.0 * pick(random, 0, 1)});
      }
      ids[rank] = owned[rank];
      ids[rank].insert(ids[rank].end(), ghosts[rank].begin(), ghosts[rank].end());
    }
    const auto map = hc::IndexMap::from_ids(comm, of_own_ranks(comm, owned), of_own_ranks(comm, ghosts),
                                            of_own_ranks(comm, shifts));
    hc::SpanOptions positions{random_components(random), true};
    if (positions.components.count() == 1) positions.axis = 0;
    MeshArray arrays[] = {{comm, ids, positions}, {comm, ids, {random_components(random)}}};
    const std::vector<hc::AnySpan> spans{arrays[0].span(), arrays[1].span()};
    hc::AnyIndexHalo halo(map, {spans[1]}, {.transport = transport, .reverse = true});
    halo.replan(map, spans);
    const OwnStreams streams(comm);
    const auto first_ghost = static_cast<std::size_t>(each);
    const auto id_of = [&](int rank, std::size_t i) { return ids[static_cast<std::size_t>(rank)][i]; };
    const auto value = [&](std::int64_t id, int c) { return static_cast<double>(mix(id, c, seed) % 1000); };
    const MeshArray::Contents before = [&](int rank, std::size_t i, int c) {
      return i < first_ghost ? value(id_of(rank, i), c)
                             : value(-1 - rank - 100 * static_cast<std::int64_t>(i), c);
    };
    for (MeshArray& array : arrays) array.fill(streams, before);
    halo.exchange(streams, spans);
    for (MeshArray& array : arrays) {
      array.expect(streams, [&](int rank, std::size_t i, int c) {
        const bool moves = array.options.shifted && i >= first_ghost && c < 3;
        return value(id_of(rank, i), c) +
               (moves ? shifts[static_cast<std::size_t>(rank)][i - first_ghost][static_cast<std::size_t>(c)]
                      : 0);
      });
      array.fill(streams, before);
    }
    halo.accumulate(streams, hc::Op::sum, spans);
    for (const MeshArray& array : arrays) {
      array.expect(streams, [&](int rank, std::size_t i, int c) {
        double sum = before(rank, i, c);
        for (int other = 0; other < comm.size() && i < first_ghost; ++other) {
          for (std::size_t k = first_ghost; k < ids[static_cast<std::size_t>(other)].size(); ++k)
            sum += id_of(other, k) == id_of(rank, i) ? before(other, k, c) : 0;
        }
        return sum;
      });
    }
  }
}

}  // namespace testing
