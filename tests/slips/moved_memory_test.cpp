// Plans, lists and graphs whose memory the application swaps, grows, migrates or frees.
#include "ring.hpp"

namespace testing {
namespace {

hc::Transfer fold_of(hc::Field<double, 1>& field, hc::Transport transport) {
  const hc::View<double, 1> cells = field.view();
  return {world(),
          {hc::send(cells, {0, 1}, {.to = right()}), hc::receive(cells, {-1, 0}, {.from = left()})},
          {.transport = transport}};
}

void expect_folded(hc::Stream stream, hc::Field<double, 1>& field, hc::Transfer& fold, int step) {
  stamp(stream, field.span(), step);
  fold.exchange(stream);
  CHECK(get(stream, field.span())[0] == pattern<double>(2, left(), step)[1]);
}

}  // namespace

TEST_CASE("A Transfer refuses a field that has been swapped, unless it is swapped too", "[moved]") {
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  const hc::Grid<1> grid = line();
  const auto memory = allocate_foreign(world().device(), 2 * (line_cells + 2) * sizeof(double));
  auto* const own = reinterpret_cast<double*>(memory.get());
  const bool is_own = GENERATE(false, true);
  hc::Field<double, 1> u = is_own ? hc::Field<double, 1>(grid, own) : hc::Field<double, 1>(grid);
  hc::Field<double, 1> next =
      is_own ? hc::Field<double, 1>(grid, own + line_cells + 2) : hc::Field<double, 1>(grid);
  hc::Transfer fold = fold_of(u, transport);
  hc::Transfer next_fold = fold_of(next, transport);
  for (int step = 0; step < 4; ++step) {
    expect_folded(stream, u, fold, step);
    std::swap(u, next);
    if (step % 2 == 0)
      CHECK_THROWS_WITH(fold.exchange(stream),
                        ContainsSubstring("message 0") && ContainsSubstring("swapped"));
    std::swap(fold, next_fold);
  }
}

TEST_CASE("A Transfer that is swapped in must name the arrays that are swapped in", "[moved]") {
  const hc::OwnedStream stream(world().device());
  std::vector<hc::Buffer<double>> out;
  std::vector<hc::Buffer<double>> in;
  for (auto* list : {&out, &out, &in, &in}) list->emplace_back(world().device(), 3);
  hc::Transfer ring = ring_of(out[0], in[0]);
  hc::Transfer forgets_the_target = ring_of(out[1], in[0]);
  std::swap(out[0], out[1]);
  std::swap(in[0], in[1]);
  std::swap(ring, forgets_the_target);
  CHECK_THROWS_WITH(ring.exchange(stream), ContainsSubstring("message 1"));
}

TEST_CASE("Arrays and their plans may be moved together", "[moved]") {
  struct Level {
    hc::Buffer<double> out{world().device(), 5};
    hc::Buffer<double> in{world().device(), 5};
    hc::Transfer ring = ring_of(out, in);
  };
  const hc::OwnedStream stream(world().device());
  std::vector<Level> levels;
  for (int i = 0; i < 4; ++i)
    levels.emplace_back();  // NOLINT(performance-inefficient-vector-operation): it relocates
  levels[1] = Level();
  std::swap(levels[0], levels[3]);
  levels.erase(levels.begin() + 2);
  int step = 0;
  for (Level& level : levels) {
    stamp(stream, level.out, ++step);
    level.ring.exchange(stream);
    CHECK(get(stream, level.in) == pattern<double>(5, left(), step));
  }
}

TEST_CASE("Each way in which a Buffer moves is noticed by what names it", "[moved]") {
  const hc::OwnedStream stream(world().device());
  const hc::Grid<1> grid = line();
  hc::Buffer<double> x(world().device(), line_cells + 2);
  hc::Buffer<double> other(world().device(), x.size());
  hc::Buffer<double> in(world().device(), x.size());
  const std::vector<hc::Message> messages{hc::send(x, {.to = right()}), hc::receive(in, {.from = left()})};
  hc::Transfer ring(world(), messages);
  hc::Transfer of_part = ring_of(x.span().subspan(1, 2), in.span().subspan(0, 2));
  const std::vector<hc::AnySpan> list{x};
  hc::AnyIndexHalo mesh(ring_map(x.size() / 2), list);
  hc::Field<double, 1> field(grid, x);
  hc::Halo halo(grid, field);

  const char* cause = "swapped";
  SECTION("std::swap") { std::swap(x, other); }
  SECTION("a Migration") {
    hc::Migration<double>(world(), std::vector(x.size(), right())).exchange(stream, x);
    cause = "destroyed";
  }
  SECTION("its memory is moved out, and it gets other") {
    other = std::exchange(x, hc::Buffer<double>(world().device(), x.size()));
  }
  SECTION("growth") {
    x.resize(stream, 1000);
    cause = "grown";
  }
  const auto names_it = ContainsSubstring(cause);
  CHECK_THROWS_WITH(ring.exchange(stream), names_it);
  CHECK_THROWS_WITH(of_part.start(stream), names_it);
  CHECK_THROWS_WITH(mesh.exchange(stream, list), names_it && ContainsSubstring("make its AnySpan anew"));
  CHECK_THROWS_WITH(halo.exchange(stream, field), names_it && ContainsSubstring("make the Field anew"));
  CHECK_THROWS_WITH(field.view(), names_it);
  CHECK_THAT(setup_error([&] { ring.replan(messages); }), names_it);
}

TEST_CASE("A message of a whole Buffer notices another size at the same address", "[moved]") {
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> out(world().device(), 8);
  hc::Buffer<double> in(world().device(), 8);
  hc::Transfer ring(world(), {hc::send(out, {.to = right()}), hc::receive(in, {.from = left()})});
  out.resize(stream, 7);
  CHECK_THROWS_WITH(ring.exchange(stream), ContainsSubstring("resized"));
  out.assign(stream, pattern<double>(8, world().rank(), 1));
  ring.exchange(stream);
  CHECK(get(stream, in) == pattern<double>(8, left(), 1));
}

TEST_CASE("Particles that have moved are not moved again by the same destinations", "[moved]") {
  const hc::OwnedStream stream(world().device());
  const std::vector destinations{right(), world().rank()};
  hc::Migration<double> migration(world(), destinations);
  hc::Buffer<double> x(world().device(), 2);
  hc::Buffer<double> v(world().device(), 2);
  for (int step = 0; step < 3; ++step) {
    for (hc::Buffer<double>* each : {&x, &v}) {
      stamp(stream, *each, step);
      migration.exchange(stream, *each);
      const Doubles ours = pattern<double>(2, world().rank(), step);
      const Doubles wanted{ours[1], pattern<double>(2, left(), step)[0]};
      CHECK(get(stream, *each) == (world().size() > 1 ? wanted : ours));
    }
    CHECK_THROWS_WITH(migration.exchange(stream, x), ContainsSubstring("has already moved"));
    migration.replan(destinations);
  }
}

TEST_CASE("A Graph refuses to run on yesterday's plan or memory", "[moved][graph]") {
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> x(world().device(), 8);
  hc::Buffer<double> kept(world().device(), 8);
  hc::IndexHalo<double> halo(ring_map(4), x, {.transport = each_transport()});
  needs_graphs(halo.info());
  const hc::Graph graph = hc::Graph::capture(world().device(), stream, [&] {
    halo.exchange(stream, x);
    hc::copy(world().device(), stream, x, kept);
  });
  stamp(stream, x, 1);
  graph.launch(stream);
  CHECK(get(stream, kept) == after_ring_map(8, 0, 1));

  const char* cause = "planned again";
  SECTION("replan") { halo.replan(ring_map(4, 1), x); }
  SECTION("growth") {
    x.resize(stream, 1000);
    cause = "grown";
  }
  SECTION("a swap") {
    std::swap(x, kept);
    cause = "swapped";
  }
  SECTION("the end of an array that no plan has") {
    kept = {};
    cause = "destroyed";
  }
  SECTION("an exchange that is not finished") {
    halo.start(stream, x);
    cause = "not finished";
  }
  CHECK_THROWS_WITH(graph.launch(stream), ContainsSubstring(cause));
}

TEST_CASE("Swaps in a Graph give the same on the CPU and the GPU, or an error on both", "[moved][graph]") {
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> a(world().device(), 1);
  hc::Buffer<double> b(world().device(), 1);
  hc::AllReduce<double> sum(world(), 1, hc::Op::sum, {.transport = each_transport()});
  if (!sum.info().capturable) SKIP("the transport blocks the host, so it cannot be captured");
  const auto capture = [&](int steps) {
    return hc::Graph::capture(world().device(), stream, [&, steps] {
      for (int step = 0; step < steps; ++step) {
        sum.run(stream, a, b);
        std::swap(a, b);
      }
    });
  };
  put(stream, {world().rank() + 1.0}, a);
  const hc::Graph two_steps = capture(2);
  two_steps.launch(stream);
  two_steps.launch(stream);
  const double ranks = world().size();
  CHECK(get(stream, a) == Doubles{ranks * (ranks + 1) / 2 * ranks * ranks * ranks});
  CHECK_THROWS_WITH(capture(1).launch(stream), ContainsSubstring("put two steps into the graph"));
}

TEST_CASE("Fields that take turns have a Graph for each arrangement, on the CPU as on the GPU",
          "[moved][graph]") {
  const hc::OwnedStream stream(world().device());
  const hc::Grid<1> grid = line();
  hc::Field<double, 1> u(grid);
  hc::Field<double, 1> next(grid);
  hc::Halo halo(grid, u, {.transport = each_transport()});
  if (!halo.info().capturable) SKIP("the transport blocks the host, so it cannot be captured");
  std::vector<hc::Graph> graphs;
  for (int turn = 0; turn < 2; ++turn) {
    graphs.push_back(hc::Graph::capture(world().device(), stream, [&] { halo.exchange(stream, u); }));
    std::swap(u, next);
  }
  const hc::Graph of_next =
      hc::Graph::capture(world().device(), stream, [&] { halo.exchange(stream, next); });
  for (int step = 0; step < 4; ++step) {
    stamp(stream, u.span(), step);
    graphs[0].launch(stream);
    CHECK(get(stream, u.span()) == after_line_halo(step));
    std::swap(u, next);
    CHECK_THROWS_WITH(graphs[0].launch(stream), ContainsSubstring("swapped"));
    if (step == 0) CHECK_THROWS_WITH(of_next.launch(stream), ContainsSubstring("swapped"));
    std::swap(graphs[0], graphs[1]);
  }
}

TEST_CASE("A Graph refuses an exchange that it would not capture", "[moved][graph]") {
  needs_gpu();
  const hc::OwnedStream stream(world().device());
  const hc::OwnedStream other(world().device());
  hc::Buffer<double> x(world().device(), 1);
  Doubles on_host(1);
  hc::AllReduce<double> sum(world(), 1);
  hc::AllReduce<double> host_sum(world().on_host(), 1);
  const auto not_repeated = ContainsSubstring("the Graph would not repeat it");
  CHECK_THROWS_WITH(hc::Graph::capture(world().device(), stream, [&] { sum.run(other, x, x); }),
                    not_repeated);
  CHECK_THROWS_WITH(
      hc::Graph::capture(world().device(), stream, [&] { host_sum.run(stream, on_host, on_host); }),
      not_repeated);
}

}  // namespace testing
