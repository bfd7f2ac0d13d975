// Minima and maxima of NaN, infinities and zeros.

#include <cmath>

#include "support.hpp"

namespace testing {
namespace {

// Element r has a NaN on rank r alone, with a sign that depends on r. Then follow a zero that is negative on
// one rank only, infinities, and ordinary numbers of both signs.
template <class T>
std::vector<T> awkward_values(int rank, int ranks) {
  std::vector<T> values;
  for (int r = 0; r < ranks; ++r)
    values.push_back(r == rank ? std::copysign(T(NAN), T(r % 2 - 0.5)) : T(rank - 1));
  for (int r = 0; r < ranks; ++r) values.push_back(r == rank ? T(-0.0) : T(0.0));
  values.insert(values.end(), {rank == 0 ? T(INFINITY) : T(1), rank == 0 ? T(-INFINITY) : T(1),
                               T(-2.5 - rank), T(rank - 1.25)});
  return values;
}

template <class T>
void expect_extremes(const std::vector<T>& got, int ranks, hc::Op op) {
  const auto n = static_cast<std::size_t>(ranks);
  const bool most = op == hc::Op::max;
  for (std::size_t r = 0; r < n; ++r) {
    CHECK((std::isnan(got[r]) && !std::signbit(got[r])));
    CHECK((got[n + r] == 0 && std::signbit(got[n + r]) == !most));
  }
  const std::vector<T> rest = most ? std::vector<T>{INFINITY, 1, -2.5, T(ranks - 2.25)}
                                   : std::vector<T>{1, -INFINITY, T(-1.5 - ranks), -1.25};
  CHECK(std::vector(got.begin() + 2 * ranks, got.end()) == rest);
}

template <class T>
void check_extremes(const hc::Communicator& comm, hc::Transport transport, hc::Op op) {
  INFO(to_string(transport) << ", " << to_string(op) << " of " << sizeof(T) << " bytes");
  const OwnStreams streams(comm);
  const std::size_t count = awkward_values<T>(0, comm.size()).size();
  std::vector<hc::Buffer<T>> in;
  std::vector<hc::Buffer<T>> out;
  for (int local = 0; local < comm.local_size(); ++local) {
    in.emplace_back(comm.device(local))
        .assign(streams[local], awkward_values<T>(comm.rank(local), comm.size()));
    out.emplace_back(comm.device(local), count);
  }
  hc::AllReduce<T> reduce(comm, count, op, {.transport = transport});
  reduce.run(streams, in, out);
  expect_extremes(out.back().to_host(streams[comm.local_size() - 1]), comm.size(), op);
  // Then in place, and from a graph where that can be.
  const auto in_place = [&] { reduce.run(streams, in, in); };
  if (comm.size() == comm.processes() && reduce.info().capturable) {
    hc::Graph::capture(comm.device(), streams[0], in_place).launch(streams[0]);
  } else {
    in_place();
  }
  comm.synchronize(streams);
  expect_extremes(in.front().to_host(streams[0]), comm.size(), op);
}

}  // namespace

TEST_CASE("A minimum or maximum does not depend on which rank has a NaN or a negative zero",
          "[collective][graph]") {
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  for (const hc::Op op : {hc::Op::min, hc::Op::max}) {
    check_extremes<float>(world(), transport, op);
    check_extremes<double>(world(), transport, op);
  }
}

TEST_CASE("Ranks of one process combine a NaN in the same way", "[several]") {
  check_extremes<double>(several_per_process(), each_transport(several_per_process()), hc::Op::max);
}

TEST_CASE("An accumulation keeps a NaN, in a ghost or in its owner", "[halo]") {
  const hc::Transport transport = each_transport();
  const hc::Op op = GENERATE(hc::Op::min, hc::Op::max);
  const hc::Grid<1> grid(world(), {.cells = 4 * world().size(), .periodic = {true}});
  hc::Field<double, 1> u(grid);
  const hc::Stream stream;
  std::vector<double> cells{NAN, NAN, 2, 3, 4, 5};
  hc::copy(world().device(), stream, cells, u.span());
  hc::Halo(grid, u, {.transport = transport, .reverse = true}).accumulate(stream, op, u);
  hc::copy(world().device(), stream, u.span(), cells);
  world().synchronize(stream);
  CHECK((std::isnan(cells[1]) && cells[2] == 2 && cells[3] == 3 && std::isnan(cells[4])));
}

}  // namespace testing
