// Exchanges on streams that come and go, and beside the default stream.
#include "streams.hpp"

namespace testing {

TEST_CASE("Two exchanges of a plan stay in order when their streams have one handle", "[streams]") {
  needs_gpu();
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  const hc::Grid<1> grid = line();
  hc::Field<double, 1> u(grid);
  hc::Field<double, 1> v(grid);
  hc::Halo halo(grid, u, {.transport = transport});
  Obstacle obstacle(transport);
  stamp({}, u.span(), 1);
  stamp({}, v.span(), 2);
  world().barrier();
  const auto first = [&](hc::Stream stream) {
    obstacle.queue(stream, 100);
    halo.exchange(stream, u);
  };

  SECTION("the first is destroyed, and the second made") {
    first(new_stream().get());
    halo.exchange(new_stream().get(), v);
  }
#if HALOCLINE_HAS_CUDA
  SECTION("each is the default stream of its thread") {
    int level = 0;
    MPI_Query_thread(&level);
    first(cudaStreamPerThread);
    const auto second = [&] {
      const hc::DeviceGuard guard(world().device());
      halo.exchange(cudaStreamPerThread, v);
      world().synchronize(cudaStreamPerThread);
    };
    level >= MPI_THREAD_SERIALIZED ? std::thread(second).join() : second();
  }
#endif
  if (halo.info().capturable) {
    SECTION("the second launches a Graph") {
      const auto stream = new_stream();
      const hc::Graph graph =
          hc::Graph::capture(world().device(), stream.get(), [&] { halo.exchange(stream.get(), v); });
      first(new_stream().get());
      graph.launch(stream.get());
      world().synchronize(stream.get());
    }
  }
  hc::detail::drain(world().device());
  CHECK(get({}, u.span()) == after_line_halo(1));
  CHECK(get({}, v.span()) == after_line_halo(2));
}

TEST_CASE("An OwnedStream takes turns with the default stream", "[streams]") {
  needs_gpu();
  needs_ranks(2);
  const hc::Transport transport = each_transport();
  const hc::OwnedStream stream(world().device());
  hc::Buffer<double> fresh(world().device(), 4);
  hc::Buffer<double> out(world().device(), 4);
  hc::Buffer<double> in(world().device(), 4);
  hc::Transfer ring = ring_of(out, in, {.transport = transport});
  Obstacle obstacle(transport);
  stamp({}, fresh, 1);
  world().barrier();
  obstacle.queue({}, 100);
  hc::copy(world().device(), {}, fresh, out);
  ring.exchange(stream);
  CHECK(get({}, in) == pattern<double>(4, left(), 1));
}

}  // namespace testing
