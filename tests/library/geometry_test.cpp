#include <halocline/detail/link/waiting_blocks.hpp>

#include "halo_case.hpp"

namespace testing {

TEST_CASE("Division by a reciprocal is exact", "[local]") {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const std::uint64_t divisor = 1 + (random() >> (2 + random() % 62));
    const std::uint64_t number = i % 2 == 0 ? random() >> (1 + random() % 63) : divisor * (random() % 3);
    std::uint64_t rest = number;
    const std::uint64_t quotient = hc::detail::Divisor::of(static_cast<std::int64_t>(divisor)).divide(rest);
    if (quotient != number / divisor || rest != number % divisor) FAIL(number << " / " << divisor);
  }
  SUCCEED();
}

TEST_CASE("A region finds its bytes, with narrow arithmetic and without", "[local]") {
  std::mt19937_64 random(2);
  const auto up_to = [&](unsigned bits) {
    return static_cast<std::int64_t>(1 + random() % (std::uint64_t{2} << (random() % bits)));
  };
  int narrow = 0;
  constexpr int cases = 20'000;
  for (int i = 0; i < cases; ++i) {
    const std::array lengths{up_to(22), up_to(10), up_to(10)};
    const std::array strides{up_to(31) - 9, up_to(31), up_to(31)};
    hc::detail::Region region{};
    region.dims = 1 + i % 3;
    region.run = hc::detail::Divisor::of(lengths[0]);
    region.counts[0] = hc::detail::Divisor::of(lengths[1]);
    region.counts[1] = hc::detail::Divisor::of(lengths[2]);
    std::copy_n(strides.begin(), region.dims, region.strides);
    const std::int64_t bytes = i % 4 == 0 ? INT32_MAX : up_to(32);
    region.prepare(bytes);
    narrow += region.is_narrow() ? 1 : 0;
    // The ends of the last runs are where a rounded reciprocal fails first.
    for (const std::int64_t position :
         {bytes - 1, std::max<std::int64_t>(0, bytes - bytes % lengths[0] - 1)}) {
      std::int64_t expected = position % lengths[0];
      std::int64_t rest = position / lengths[0];
      const auto axes = static_cast<std::size_t>(region.dims);
      for (std::size_t axis = 0; axis < axes; ++axis) {
        expected += (axis + 1 < axes ? rest % lengths[axis + 1] : rest) * strides[axis];
        if (axis + 1 < axes) rest /= lengths[axis + 1];
      }
      if (region.locate(position) != expected) FAIL("case " << i << ", byte " << position);
    }
  }
  CHECK((narrow > cases / 2 && narrow < cases));
}

TEST_CASE("Waiting blocks never cover a shared GPU", "[local]") {
  for (const int multiprocessors : {46, 108, 132}) {
    for (int ranks = 2; ranks <= 16; ++ranks) {
      const std::int64_t most = hc::detail::most_waiting_blocks(multiprocessors, ranks);
      CHECK((ranks - 1) * (most + most / hc::detail::admitting_share) < multiprocessors);
    }
  }
}

TEST_CASE("The process grid has the least traffic", "[local]") {
  const auto lattice = [](const hc::GridOptions<3>& options, int ranks) {
    const auto chosen = hc::detail::Decomposition(hc::detail::widen(options), ranks).options().ranks;
    return std::array{chosen[0], chosen[1], chosen[2]};
  };
  CHECK(lattice({.cells = {64, 64, 64}}, 8) == std::array{2, 2, 2});
  CHECK(lattice({.cells = {8, 8, 1000}}, 6) == std::array{1, 1, 6});
  CHECK(lattice({.cells = {64, 64, 64}}, 2)[2] == 1);
  CHECK(lattice({.cells = {64, 64, 64}, .ranks = {1, 0, 3}}, 12) == std::array{1, 4, 3});
  // An axis without ghosts is cut last, and no more than it must be.
  CHECK(lattice({.cells = {900, 12, 12}, .halo = {0, 3, 3}}, 16) == std::array{1, 4, 4});
  CHECK(lattice({.cells = {900, 2, 3}, .halo = {0, 1, 1}}, 12) == std::array{2, 2, 3});
}

TEST_CASE("Interior and boundary cover the block once, and the interior reads no ghost", "[geometry]") {
  const int thickness = GENERATE(2, 3, 9);
  const hc::Grid<2> grid(world(), {.cells = {thickness * world().size(), 11},
                                   .halo = {{1, 2}, {2, 1}},
                                   .periodic = {false, true},
                                   .ranks = {0, 1}});
  std::vector<hc::Box<2>> boxes = grid.boundary();
  boxes.push_back(grid.interior());
  std::int64_t cells = 0;
  for (const hc::Box<2>& box : boxes) cells += box.size();
  CHECK(cells == grid.local_box().size());
  each_cell<2>(grid.local_box(), [&](const hc::Index<2>& cell) {
    REQUIRE(std::count_if(boxes.begin(), boxes.end(),
                          [&](const hc::Box<2>& box) { return box.contains(cell); }) == 1);
  });
  each_cell<2>(grid.interior(), [&](const hc::Index<2>& cell) {
    for (const hc::Index<2>& step :
         {hc::Index<2>(-1, 0), hc::Index<2>(2, 0), hc::Index<2>(0, -2), hc::Index<2>(0, 1)}) {
      REQUIRE((grid.local_box().contains(cell + step) || mirrored(grid, grid.owned(), cell + step) < 0));
    }
  });
}

TEST_CASE("A deep halo shrinks to the owned cells, and stops at physical edges", "[geometry]") {
  const hc::Grid<2> grid(world(), {.cells = {8 * world().size(), 7},
                                   .halo = 6,
                                   .periodic = {false, true},
                                   .corners = true,
                                   .ranks = {0, 1}});
  REQUIRE(grid.depth(2) == 3);
  const bool first = world().rank() == 0;
  const bool last = world().rank() == world().size() - 1;
  CHECK(grid.valid(0, 2) == hc::Box<2>{{first ? 0 : -4, -4}, {last ? 8 : 12, 11}});
  CHECK(grid.valid(2, 2) == grid.local_box());
  CHECK_THROWS_WITH(grid.valid(3, 2), ContainsSubstring("allows 3 steps"));
}

namespace {

// Stand-ins with the members that the real types have.
struct Mdspan {
  float* data;
  static constexpr std::size_t rank() { return 2; }
  [[nodiscard]] float* data_handle() const { return data; }
  [[nodiscard]] static int extent(std::size_t axis) { return axis == 0 ? 5 : 6; }
  [[nodiscard]] static int stride(std::size_t axis) { return axis == 0 ? 1 : 8; }
};

struct KokkosView {
  static constexpr unsigned rank = 2;
  float* first;
  [[nodiscard]] float* data() const { return first; }
  [[nodiscard]] static std::size_t size() { return 30; }
  [[nodiscard]] static int extent(std::size_t axis) { return axis == 0 ? 5 : 6; }
  [[nodiscard]] static int stride(std::size_t axis) { return axis == 0 ? 9 : 1; }
  [[nodiscard]] static bool span_is_contiguous() { return false; }
};

struct PitchedPointer {
  void* ptr;
  std::size_t pitch, xsize, ysize;
};

}  // namespace

TEST_CASE("Fields view the arrays that users have", "[local]") {
  std::vector<float> memory(1000);
  const hc::Communicator alone(MPI_COMM_SELF, {.devices = {hc::Device::cpu()}});
  const auto offset = [&](const hc::FieldMemory<float, 2>& array, hc::Order order = hc::Order::row_major) {
    const hc::Grid<2> grid(alone, {.cells = {3, 4}, .order = order});
    return &hc::Field<float, 2>(grid, array).view()(2, 3) - memory.data();
  };
  CHECK(offset(hc::Span(memory).subspan(0, 30)) == 3 * 6 + 4);
  CHECK_THROWS_WITH(offset(memory), ContainsSubstring("1000 elements cannot be a field of (5, 6) cells"));
  CHECK(offset(memory.data(), hc::Order::column_major) == 3 + 4 * 5);
  CHECK(offset(hc::pitched(memory.data(), 64)) == 3 * 16 + 4);
  CHECK(offset(Mdspan{memory.data()}) == 3 + 4 * 8);
  CHECK(offset(KokkosView{memory.data()}) == 3 * 9 + 4);
  const hc::Field<float, 3> pitched(hc::Grid<3>(alone, {.cells = {1, 2, 4}}),
                                    PitchedPointer{memory.data(), 32, 24, 7});
  CHECK(pitched.view().strides() == hc::Index<3>(56, 8, 1));
  CHECK_THROWS_WITH(offset(hc::Span(memory).subspan(0, 29)),
                    ContainsSubstring("29 elements cannot be a field of (5, 6)"));
  CHECK_THROWS_WITH(offset({memory.data(), {5, 1}}), ContainsSubstring("would overlap"));
  CHECK_THROWS_WITH(offset({memory.data(), {-50, 1}}), ContainsSubstring("must be positive"));
}

TEST_CASE("The first owned cell of each padded row is aligned", "[geometry]") {
  const hc::Grid<2> grid(world(), {.cells = {2 * world().size(), 5}, .ranks = {0, 1}});
  const hc::Field<double, 2> field(grid, {.row_alignment = 128});
  for (int row = -1; row < 3; ++row)
    CHECK(reinterpret_cast<std::uintptr_t>(&field.view()(row, 0)) % 128 == 0);
}

TEST_CASE("A view around a cell counts its indices from there", "[local]") {
  std::vector<float> memory(100);
  const std::int64_t far = std::int64_t{1} << 60;
  const hc::View<float, 2> view(memory.data(), {{far - 1, -2}, {far + 4, 5}}, {2, 11});
  const hc::View<float, 2> beside = view.around(far + 1, 3);
  CHECK(beside.box() == hc::Box<2>{{-2, -5}, {3, 2}});
  CHECK(beside.data() == memory.data());
  CHECK(&beside(0, 0) == &memory[2 * 2 + 5 * 11]);
  CHECK(&beside(-1, 1) == &memory[1 * 2 + 6 * 11]);
  CHECK(&beside.around({2, -4})(0, -1) == &memory[8]);
}

}  // namespace testing
