// Registration. The halo suites run on registered arrays too.
#include "step_case.hpp"

namespace testing {
namespace {

std::shared_ptr<double> doubles(std::size_t count, Foreign kind = Foreign::plain) {
  const auto bytes = allocate_foreign(world().device(), count * sizeof(double), kind);
  return {bytes, reinterpret_cast<double*>(bytes.get())};
}

}  // namespace

TEST_CASE("Registered memory is freed only after the neighbours have let go of it", "[registration]") {
  needs_ranks(2);
  needs_gpu();
  if (!hc::detail::context_of(world())->one_node) SKIP("needs one node");
  if (const std::string reason = world().why_not(hc::Transport::peer); !reason.empty()) SKIP(reason);
  const hc::Grid<3> grid = slabs(world(), {2, 120, 120});
  const auto count = static_cast<std::size_t>(grid.ghosted_box().size());
  const OwnStreams streams(world());
  auto memory = doubles(count);
  const std::weak_ptr<double> watched = memory;
  const bool registers = GENERATE(true, false);
  auto registration = registers ? hc::Registration(world().device(), memory, count) : hc::Registration();
  hc::Field<double, 3> u(grid, memory.get());
  std::optional<hc::Halo> halo(std::in_place, grid, u, hc::PlanOptions{.transport = hc::Transport::peer});
  halo->exchange(streams, u);
  world().synchronize(streams[0]);
  world().barrier();
  if (world().rank() == 0) {
    halo.reset();
    registration = {};
    // The first registration is still held, so this one shares it.
    if (registers) hc::Registration(world().device(), memory, count);
    memory.reset();
    CHECK(watched.expired() == !registers);
  }
  world().barrier();
  halo.reset();
  registration = {};
  memory.reset();
  world().barrier();
  const hc::Buffer<int> any_allocation(world().device(), 1);
  CHECK(watched.expired());
}

TEST_CASE("A transfer goes on after the registration of its memory has ended", "[registration]") {
  const OwnStreams streams(world());
  const auto memory = doubles(100'000);
  const hc::Span out(memory.get(), 50'000);
  const hc::Span in(memory.get() + 50'000, 50'000);
  const int right = (world().rank() + 1) % world().size();
  const int left = (world().rank() + world().size() - 1) % world().size();
  hc::Registration registration(world().device(), memory, 100'000);
  hc::Transfer ring(world(), {hc::send(out, {.to = right}), hc::receive(in, {.from = left})},
                    {.transport = each_transport()});
  registration = {};
  static_cast<void>(hc::Buffer<int>(world().device(), 1));
  hc::copy(world().device(), streams[0], pattern<double>(out.size(), world().rank(), 0), out);
  ring.exchange(streams);
  std::vector<double> got(in.size());
  hc::copy(world().device(), streams[0], in, got);
  world().synchronize(streams[0]);
  CHECK((got == pattern<double>(in.size(), left, 0)));
}

TEST_CASE("Memory that cannot be registered is refused with the reason", "[registration]") {
  const hc::Device device = world().device();
  const auto memory = doubles(1000);
  const auto part = [&](int first) { return std::shared_ptr<double>(memory, memory.get() + first); };
  CHECK_THROWS_WITH(hc::Registration(device, std::shared_ptr<double>(), 1),
                    ContainsSubstring("null pointer"));
  CHECK_THROWS_WITH(
      hc::Registration(device, std::shared_ptr<double>(std::shared_ptr<int>(), memory.get()), 1),
      ContainsSubstring("owns nothing"));
  CHECK_THROWS_AS(hc::Registration(device, memory, SIZE_MAX), hc::UsageError);
  if (!device.is_gpu()) return;
  CHECK_THROWS_WITH(hc::Registration(device, memory, 1 << 28), ContainsSubstring("overruns its allocation"));
  CHECK_THROWS_WITH(hc::Registration(device, std::make_shared<double>(), 1), ContainsSubstring("cudaMalloc"));
  for (const Foreign kind : {Foreign::managed, Foreign::pool})
    CHECK_THROWS_WITH(hc::Registration(device, doubles(1, kind), 1), ContainsSubstring("work without one"));
  const auto buffer = std::make_shared<hc::Buffer<double>>(device, 1);
  CHECK_THROWS_WITH(hc::Registration(device, std::shared_ptr<double>(buffer, buffer->data()), 1),
                    ContainsSubstring("overlaps"));
  const hc::Registration middle(device, part(100), 100);
  CHECK_THROWS_WITH(hc::Registration(device, part(0), 101), ContainsSubstring("overlaps"));
  CHECK_THROWS_WITH(hc::Registration(device, part(199), 2), ContainsSubstring("overlaps"));
  CHECK_NOTHROW(hc::Registration(device, part(0), 100));
  CHECK_NOTHROW(hc::Registration(device, part(200), 100));
}

}  // namespace testing
