// Boxes of views as the messages of a Transfer.
#include <numeric>

#include "test_field.hpp"

namespace testing {
namespace {

// One end of a message, which every rank can work out.
template <int N>
struct BoxEnd {
  BoxEnd(const hc::Index<N>& walked_extents, std::mt19937& random) {
    std::shuffle(orientation.axes.begin(), orientation.axes.end(), random);
    for (std::size_t step = 0; step < N; ++step) {
      const int axis = orientation.axes[step];
      orientation.reversed[static_cast<std::size_t>(axis)] = one_in(random, 3);
      box.begin[axis] = pick(random, -2, 2);
      box.end[axis] = box.begin[axis] + walked_extents[static_cast<int>(step)];
      all.begin[axis] = box.begin[axis] - pick(random, 0, 1);
      all.end[axis] = box.end[axis] + pick(random, 0, 1);
    }
    const bool row_major = one_in(random, 2);
    std::int64_t stride = 1;
    for (int step = 0; step < N; ++step) {
      const int axis = row_major ? N - 1 - step : step;
      strides[axis] = stride;
      stride *= all.extent(axis);
    }
  }

  // Where the message's cell `at` lies in the array.
  [[nodiscard]] std::size_t place_of(const hc::Index<N>& at) const {
    hc::Index<N> cell;
    for (int step = 0; step < N; ++step) {
      const int axis = orientation.axes[static_cast<std::size_t>(step)];
      cell[axis] = orientation.reversed[static_cast<std::size_t>(axis)] ? box.end[axis] - 1 - at[step]
                                                                        : box.begin[axis] + at[step];
    }
    return static_cast<std::size_t>(view(nullptr).offset(cell));
  }
  [[nodiscard]] hc::View<double, N> view(double* data) const { return {data, all, strides}; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(all.size()); }

  hc::Orientation<N> orientation;
  hc::Box<N> box;
  hc::Box<N> all;
  hc::Index<N> strides;
};

std::vector<double> contents_of(const hc::Buffer<double>& buffer, hc::Stream stream) {
  std::vector<double> values(buffer.size());
  world().synchronize(stream);
  hc::copy(world().device(), stream, buffer, values);
  world().synchronize(stream);
  return values;
}

}  // namespace

TEST_CASE("Boxes arrive turned, reversed and with their signs", "[boxes]") {
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  for_each_seed([&]<int N>(const hc::Communicator& /*comm*/, std::mt19937& random) {
    hc::Index<N> extents;
    for (int axis = 0; axis < N; ++axis)
      extents[axis] = one_in(random, 40) ? 0 : pick(random, 1, N > 3 ? 3 : 9);
    BoxEnd<N> from(extents, random);
    const BoxEnd<N> to(extents, random);
    from.orientation.sign = one_in(random, 2) ? -1 : 1;
    const int ranks = world().size();
    const int distance = pick(random, 0, ranks - 1);
    const int sender = (world().rank() + ranks - distance) % ranks;
    hc::Buffer<double> out(world().device());
    hc::Buffer<double> in(world().device());
    out.assign(stream, pattern<double>(from.size(), world().rank(), 0));
    std::vector<double> expected = pattern<double>(to.size(), world().rank(), 1);
    in.assign(stream, expected);
    hc::Transfer transfer(world(),
                          {hc::send(from.view(out.data()), from.box,
                                    {.to = (world().rank() + distance) % ranks}, from.orientation),
                           hc::receive(to.view(in.data()), to.box, {.from = sender}, to.orientation)},
                          {.transport = transport});
    transfer.exchange(stream);
    const std::vector<double> sent = pattern<double>(from.size(), sender, 0);
    each_cell<N>({{}, extents}, [&](const hc::Index<N>& at) {
      expected[to.place_of(at)] = from.orientation.sign * sent[from.place_of(at)];
    });
    REQUIRE((contents_of(in, stream) == expected));
  });
}

TEST_CASE("A tripolar fold sends and receives within one field, and a box meets a Span", "[boxes]") {
  const hc::OwnedStream stream(world().device());
  const int rank = world().rank();
  const int opposite = world().size() - 1 - rank;
  hc::Buffer<double> ocean(world().device());
  hc::Buffer<double> column(world().device(), 3);
  std::vector<double> expected = pattern<double>(5 * 4, rank, 0);
  ocean.assign(stream, expected);
  const hc::View<double, 2> v(ocean.data(), {{0, 0}, {5, 4}}, {1, 5});
  hc::Transfer fold(
      world(),
      {hc::send(v, {{1, 0}, {3, 4}}, {.to = opposite}, {.reversed = {true, true}, .sign = -1}),
       hc::receive(v, {{3, 0}, {5, 4}}, {.from = opposite}), hc::send(v, {{0, 1}, {1, 4}}, {.to = opposite}),
       hc::receive(column, {.from = opposite})},
      {.transport = each_transport()});
  fold.exchange(stream);
  const std::vector<double> theirs = pattern<double>(5 * 4, opposite, 0);
  for (std::size_t x = 0; x < 4; ++x) {
    for (const std::size_t y : {3U, 4U}) expected[5 * x + y] = -theirs[5 * (3 - x) + 5 - y];
  }
  CHECK(contents_of(ocean, stream) == expected);
  CHECK(contents_of(column, stream) == std::vector{theirs[5], theirs[10], theirs[15]});
}

}  // namespace testing
