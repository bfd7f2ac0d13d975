// Arrays and options that do not fit their plan.
#include "ring.hpp"

#include <functional>

namespace testing {
namespace {

// What the library reads of Eigen's matrices, blocks and vectors. The first index is the faster.
template <bool is_vector>
struct EigenBlock {
  static constexpr int IsVectorAtCompileTime = is_vector;  // NOLINT(readability-identifier-naming)
  double* first;
  std::int64_t counts[2];
  std::int64_t steps[2];

  // NOLINTBEGIN(readability-identifier-naming)
  [[nodiscard]] double* data() const { return first; }
  [[nodiscard]] std::int64_t size() const { return counts[0] * counts[1]; }
  [[nodiscard]] std::int64_t rows() const { return counts[0]; }
  [[nodiscard]] std::int64_t cols() const { return counts[1]; }
  [[nodiscard]] std::int64_t innerSize() const { return counts[0]; }
  [[nodiscard]] std::int64_t outerSize() const { return counts[1]; }
  [[nodiscard]] std::int64_t innerStride() const { return steps[0]; }
  [[nodiscard]] std::int64_t outerStride() const { return steps[1]; }
  [[nodiscard]] std::int64_t rowStride() const { return steps[0]; }
  [[nodiscard]] std::int64_t colStride() const { return steps[1]; }
  // NOLINTEND(readability-identifier-naming)
};

struct KokkosLine {
  static constexpr int rank = 1;
  double* first;
  std::size_t step;

  [[nodiscard]] double* data() const { return first; }
  [[nodiscard]] static std::size_t size() { return 4; }
  [[nodiscard]] static std::size_t extent(std::size_t /*axis*/) { return 4; }
  [[nodiscard]] std::size_t stride(std::size_t /*axis*/) const { return step; }
  [[nodiscard]] bool span_is_contiguous() const { return step == 1; }
};

struct Dense {
  double* first;
  [[nodiscard]] double* data() const { return first; }
  [[nodiscard]] static std::size_t size() { return 4; }
};
struct Strided : Dense {
  std::size_t stride;
};
struct Matrix : Dense {
  [[nodiscard]] static int rows() { return 2; }
};

}  // namespace

TEST_CASE("An array that is longer than its plan is refused, and its start is taken as a subspan",
          "[sizes]") {
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> x(world().device(), 9);
  hc::Buffer<double> y(world().device(), 8);
  const auto too_long = ContainsSubstring("subspan");
  CHECK_THROWS_WITH((hc::Field<double, 1>(line(), x)), too_long);
  CHECK_THAT(setup_error([&] { hc::IndexHalo<double>(ring_map(4), x); }), too_long);
  CHECK_THROWS_WITH(hc::AllReduce<double>(world(), 8).run(stream, x, y), too_long);
  CHECK_THROWS_WITH(hc::AllReduce<double>(world(), 8).run(stream, y, x), too_long);
  CHECK_THROWS_WITH(hc::Broadcast<double>(world(), 8, 0).run(stream, x), too_long);
  CHECK_THROWS_WITH(hc::Gather<double>(world(), 8, 0).run(stream, x, {}), too_long);
  hc::Migration<double> migration(world(), std::vector(8, right()));
  CHECK_THROWS_WITH(migration.exchange(stream, x, y), too_long);
  CHECK_THROWS_WITH(migration.exchange(stream, y, x), too_long);

  hc::IndexHalo<double> halo(ring_map(4), y);
  CHECK_THROWS_WITH(halo.exchange(stream, x), too_long);
  const hc::Span<double> start = x.span().subspan(0, 8);
  stamp(stream, start, 1);
  halo.exchange(stream, start);
  CHECK(get(stream, start) == after_ring_map(8, 0, 1));
}

TEST_CASE("A field of a grid whose blocks lie elsewhere is refused", "[sizes]") {
  const hc::OwnedStream stream(world().device());
  const auto cells = static_cast<std::int64_t>(line_cells);
  const std::int64_t begin = cells * (world().rank() + 1);
  const hc::Grid<1> grid = line();
  const hc::Grid<1> shifted(world(), {.cells = {cells * (world().size() + 1)}, .gaps = true},
                            hc::Box<1>{begin, begin + cells});
  hc::Field<double, 1> u(grid);
  hc::Field<double, 1> other(shifted);
  hc::Halo halo(grid, u);
  CHECK_THROWS_WITH(halo.exchange(stream, other), ContainsSubstring("belongs to another grid"));
  CHECK_THAT(setup_error([&] { hc::Halo(grid, other); }), ContainsSubstring("belongs to another grid"));

  hc::Field<double, 1> of_open_grid(hc::Grid<1>(world(), {.cells = grid.options().cells}));
  stamp(stream, of_open_grid.span(), 1);
  halo.exchange(stream, of_open_grid);
  CHECK(get(stream, of_open_grid.span()) == after_line_halo(1));
}

TEST_CASE("The strides of an array class are honoured, or it is refused", "[sizes]") {
  STATIC_CHECK(std::is_convertible_v<Dense&, hc::Span<double>>);
  STATIC_CHECK(!std::is_convertible_v<Strided&, hc::Span<double>>);
  STATIC_CHECK(!std::is_convertible_v<Strided&, hc::FieldMemory<double, 1>>);
  STATIC_CHECK(!std::is_convertible_v<Matrix&, hc::FieldMemory<double, 2>>);

  Doubles memory(100);
  const auto has_gaps = ContainsSubstring("do not lie side by side");
  const EigenBlock<true> row{memory.data(), {4, 1}, {10, 40}};
  const EigenBlock<false> block{memory.data(), {3, 4}, {1, 10}};
  CHECK_THROWS_WITH(hc::receive(row, {.from = 0}), has_gaps);
  CHECK_THROWS_WITH(hc::send(block, {.to = 0}), has_gaps);
  CHECK_THROWS_WITH(hc::Span(KokkosLine{memory.data(), 2}), has_gaps);
  CHECK_THROWS_WITH(hc::copy(hc::Device::cpu(), {}, Doubles(4), row), has_gaps);
  CHECK(hc::Span(KokkosLine{memory.data(), 1}).size() == 4);
  CHECK(hc::Span(EigenBlock<false>{memory.data(), {3, 4}, {1, 3}}).size() == 12);

  const hc::Communicator alone(MPI_COMM_SELF, {.devices = {hc::Device::cpu()}});
  const hc::Field<double, 2> plane(hc::Grid<2>(alone, {.cells = {1, 2}}), block);
  const hc::Field<double, 1> line(hc::Grid<1>(alone, {.cells = 2}), row);
  CHECK(&plane.view()(1, 2) == &memory[2 + 3 * 10]);
  CHECK(&line.view()(2) == &memory[30]);
  CHECK_THROWS_WITH((hc::Field<double, 2>(hc::Grid<2>(alone, {.cells = {2, 1}}), block)),
                    ContainsSubstring("(3, 4)"));
}

TEST_CASE("Positions that are kept apart by axis get the shift of their own axis", "[sizes]") {
  const hc::OwnedStream stream(world().device());
  const hc::Shift shift{10, 20, 30};
  const auto map = hc::IndexMap::from_sends(
      world(), 1, std::vector<hc::IndexList>{{.rank = right(), .indices = {0}, .shift = shift}});
  std::vector<hc::Buffer<double>> at;
  for (int axis = 0; axis < 3; ++axis) at.emplace_back(world().device(), 2);
  const auto expect_shifts = [&](int step, const std::function<void()>& exchange) {
    for (int axis = 0; axis < 3; ++axis) stamp(stream, at[axis], step + axis);
    exchange();
    for (int axis = 0; axis < 3; ++axis)
      CHECK(get(stream, at[axis])[1] == pattern<double>(1, left(), step + axis)[0] + shift[axis]);
  };
  hc::IndexHalo<hc::Shifted<double, 2>, hc::Shifted<double, 0>, hc::Shifted<double, 1>> typed(map, at[2],
                                                                                              at[0], at[1]);
  expect_shifts(0, [&] { typed.exchange(stream, at[2], at[0], at[1]); });
  std::vector<hc::AnySpan> list;
  for (int axis = 0; axis < 3; ++axis)
    list.emplace_back(at[axis], hc::SpanOptions{.shifted = true, .axis = axis});
  hc::AnyIndexHalo listed(map, list);
  expect_shifts(3, [&] { listed.exchange(stream, list); });

  const auto error = [&](const hc::SpanOptions& options) {
    return setup_error([&] { hc::AnyIndexHalo(map, {{at[1], options}}); });
  };
  CHECK_THAT(setup_error([&] { hc::IndexHalo<hc::Shifted<double>>(map, at[1]); }),
             ContainsSubstring("say the axis"));
  CHECK_THAT(error({.shifted = true}), ContainsSubstring("say the axis"));
  CHECK_THAT(error({.shifted = true, .axis = 3}), ContainsSubstring("not 0, 1 or 2"));
  CHECK_THAT(error({.axis = 1}), ContainsSubstring("is not shifted"));
  CHECK_THROWS_WITH(listed.exchange(stream, {list[1], list[0], list[2]}), ContainsSubstring("from axis 1"));
}

}  // namespace testing
