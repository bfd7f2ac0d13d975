// Steps whose function reads a field that the step writes, by design or through a view from before a swap.
#include "step_case.hpp"

namespace testing {
namespace {

using Counts = hc::Field<std::uint32_t, 2>;

// A periodic field, and all of it on the host.
struct BlendedPlane {
  hc::Grid<2> grid;
  Counts field{grid};
  std::vector<std::uint32_t> whole;

  BlendedPlane(const hc::Grid<2>& of, int seed)
      : grid(of),
        whole(pattern<std::uint32_t>(static_cast<std::size_t>(hc::Box<2>{{}, of.options().cells}.size()),
                                     seed, 0)) {
    hc::copy(grid.comm().device(), {}, held(), field.span());
    grid.comm().synchronize(hc::Stream());
  }

  [[nodiscard]] std::uint32_t at(std::int64_t y, std::int64_t x) const {
    const hc::Index<2>& cells = grid.options().cells;
    return whole[static_cast<std::size_t>((y + cells[0]) % cells[0] * cells[1] + (x + cells[1]) % cells[1])];
  }

  // What the field's memory must hold.
  [[nodiscard]] std::vector<std::uint32_t> held() const {
    std::vector<std::uint32_t> cells(field.span().size());
    const hc::View<std::uint32_t, 2> view(cells.data(), field.view().box(), field.view().strides());
    const hc::Index<2> first = grid.owned().begin;
    each_cell<2>(view.box(),
                 [&](const hc::Index<2>& cell) { view[cell] = at(first[0] + cell[0], first[1] + cell[1]); });
    return cells;
  }

  void blend(const BlendedPlane& beside) {
    std::vector<std::uint32_t> next;
    each_cell<2>({{}, grid.options().cells}, [&](const hc::Index<2>& cell) {
      const std::int64_t y = cell[0];
      const std::int64_t x = cell[1];
      next.push_back(3 * at(y, x) + 5 * beside.at(y - 1, x) + 7 * beside.at(y + 1, x) +
                     11 * beside.at(y, x - 1) + 13 * beside.at(y, x + 1));
    });
    whole = next;
  }

  void expect(hc::Stream stream) const {
    std::vector<std::uint32_t> cells(field.span().size());
    hc::copy(grid.comm().device(), stream, field.span(), cells);
    grid.comm().synchronize(stream);
    CHECK((cells == held()));
  }
};

hc::Grid<2> blended_grid(const hc::Communicator& comm = world(), hc::Order order = hc::Order::row_major) {
  return {comm, {.cells = {23, 41}, .periodic = {true, true}, .corners = true, .order = order}};
}

}  // namespace

TEST_CASE("An update in place reads the values from before the step", "[update]") {
  const hc::Transport transport = each_transport();
  const hc::Grid<2> grid = blended_grid(world(), GENERATE(hc::Order::row_major, hc::Order::column_major));
  const hc::OwnedStream stream(world().device());
  BlendedPlane u(grid, 1);
  const BlendedPlane other(grid, 2);
  hc::Halo halo(grid, u.field, {.transport = transport});
  const auto steps = [&] {
    blend_from_view(halo, stream, u.field, u.field.view());
    blend_from_old_value(halo, stream, u.field, other.field.view());
    blend_from_old_value(halo, stream, u.field, u.field.view());
  };
  // A capture is the first call, and so it is there that the arrays aside are allocated.
  std::optional<hc::Graph> graph;
  if (halo.info().capturable) graph = hc::Graph::capture(world().device(), stream, steps);
  for (int round = 0; round < 3; ++round) {
    graph&& round != 1 ? graph->launch(stream) : steps();
    u.blend(u);
    u.blend(other);
    u.blend(u);
    u.expect(stream);
  }
}

TEST_CASE("On the CPU, an update in place may reach its field by reference", "[update]") {
  BlendedPlane u(blended_grid(world().on_host()), 1);
  hc::Halo halo(u.grid, u.field);
  halo.update(hc::Stream(), u.field, [&](std::int64_t y, std::int64_t x) {
    const hc::View<std::uint32_t, 2> v = u.field.view();
    return 3 * v(y, x) + 5 * v(y - 1, x) + 7 * v(y + 1, x) + 11 * v(y, x - 1) + 13 * v(y, x + 1);
  });
  u.blend(u);
  u.expect({});
}

TEST_CASE("An update refuses a function from before a swap", "[update]") {
  const hc::Grid<2> grid = blended_grid();
  const hc::OwnedStream stream(world().device());
  BlendedPlane u(grid, 1);
  Counts next(grid);
  hc::Halo halo(grid, u.field);
  const hc::View<const std::uint32_t, 2> once = u.field.view();
  blend_from_view(halo, stream, next, once);
  std::swap(u.field, next);
  CHECK_THROWS_WITH(blend_from_view(halo, stream, next, once), ContainsSubstring("make the function anew"));
  blend_from_view(halo, stream, next, u.field.view());
  std::swap(u.field, next);
  u.blend(u);
  u.blend(u);
  u.expect(stream);
}

TEST_CASE("An update refuses a function from before a swap of pointers to fields", "[update]") {
  const hc::Grid<2> grid = blended_grid();
  const hc::OwnedStream stream(world().device());
  Counts u(grid);
  Counts next(grid);
  hc::Halo halo(grid, u);
  blend_from_view(halo, stream, next, u.view());
  CHECK_THROWS_WITH(blend_from_view(halo, stream, u, u.view()), ContainsSubstring("make the function anew"));
}

TEST_CASE("A kernel that can write only another field than its launch names is refused", "[own-kernel]") {
  needs_gpu();
  const hc::Grid<2> grid = blended_grid();
  Counts u(grid);
  Counts next(grid);
  const hc::Halo halo(grid, u);
  CHECK_THROWS_WITH(launch_on_other_field(halo, next, u), ContainsSubstring("can write only another"));
}

}  // namespace testing
