// The small types that every program uses.
#include <complex>
#include <span>

#include "support.hpp"

namespace testing {

struct Velocity {
  double u, v;
};

}  // namespace testing

template <>
struct halocline::ScalarOf<testing::Velocity> {
  using type = double;
};

namespace testing {

TEST_CASE("Boxes count, move and intersect their cells", "[local]") {
  const hc::Box<2> box{{1, -2}, {4, 3}};
  CHECK(box.size() == 15);
  CHECK((box.contains({1, 2}) && !box.contains({4, 2}) && !box.contains({1, -3})));
  CHECK(box.shifted({10, 2}) == hc::Box<2>{{11, 0}, {14, 5}});
  CHECK(hc::intersect(box, {{2, -5}, {9, 1}}) == hc::Box<2>{{2, -2}, {4, 1}});
  // Two negative extents must not multiply to a positive size.
  const hc::Box<2> none = hc::intersect(box, box.shifted({7, 9}));
  CHECK(none.empty());
  CHECK(none.size() == 0);  // NOLINT(readability-container-size-empty): size() is what is tested
  CHECK(to_string(box) == "(1, -2) to (4, 3)");
}

TEST_CASE("A Span takes any container, and a subspan stays inside it", "[local]") {
  std::vector<int> values{1, 20, 300, 4000};
  STATIC_CHECK(std::is_same_v<decltype(hc::Span(std::as_const(values))), hc::Span<const int>>);
  const hc::Span<int> middle = hc::Span(std::span(values)).subspan(1, 2);
  CHECK((middle.data() == &values[1] && middle.size() == 2));
  CHECK_THROWS_AS(middle.subspan(1, 2), hc::UsageError);
  CHECK_THROWS_AS(middle.subspan(3, 0), hc::UsageError);
}

TEST_CASE("A PerRank is made from one value, a list or a vector", "[local]") {
  const auto listed = [](const hc::PerRank<int>& each) { return std::vector(each.begin(), each.end()); };
  CHECK(listed(7) == std::vector{7});
  CHECK(listed({4, 5}) == std::vector{4, 5});
  CHECK(listed(pattern<int>(hc::max_local_ranks, 1, 2)) == pattern<int>(hc::max_local_ranks, 1, 2));
  CHECK_THROWS_AS(listed(std::vector<int>(hc::max_local_ranks + 1)), hc::UsageError);
  std::vector<std::vector<int>> arrays{{1, 2}, {3, 4, 5}};
  const hc::PerRank<hc::Span<int>> both = arrays;
  const hc::PerRank<hc::Span<int>> one = arrays[1];
  CHECK((both.size() == 2 && both[1].data() == arrays[1].data()));
  CHECK((one.size() == 1 && one[0].size() == 3));
}

TEST_CASE("Devices and choices have the names that variables and flags use", "[local]") {
  for (const hc::Transport transport : hc::transports)
    CHECK(hc::parse_transport(to_string(transport)) == transport);
  CHECK(hc::parse_transport("auto") == hc::Transport::automatic);
  CHECK(hc::parse_transport("staged") == hc::Transport::staged);
  CHECK(hc::parse_device_kind("gpu") == hc::DeviceKind::gpu);
  CHECK_THROWS_WITH(hc::parse_transport("pigeon"), ContainsSubstring("one of auto, nccl"));
  CHECK(to_string(hc::Device::gpu(2)) == "GPU 2");
  CHECK_THROWS_AS(hc::Device::gpu(-1), hc::UsageError);
}

TEST_CASE("Structures of one number type are summed number by number", "[core]") {
  struct Mixed {
    int id;
    double mass;
  };
  STATIC_CHECK((hc::Reducible<std::complex<float>> && !hc::Reducible<Mixed>));
#if HALOCLINE_HAS_CUDA
  STATIC_CHECK(std::is_same_v<hc::ScalarOf<float3>::type, float>);
#endif
  const hc::Communicator host = world().on_host();
  CHECK((host.rank() == world().rank() && host.device() == hc::Device::cpu()));
  std::vector<Velocity> sum{{0.5, -1.0 * host.rank()}};
  hc::AllReduce<Velocity>(host, 1).run(hc::Stream(), sum, sum);
  CHECK(sum[0].u == 0.5 * host.size());
  CHECK(sum[0].v == -0.5 * host.size() * (host.size() - 1));
}

TEST_CASE("A buffer starts as zeros, and keeps its elements when it is resized", "[core]") {
  const hc::OwnedStream stream(world().device());
  const auto check = [&](auto buffer) {
    CHECK(buffer.to_host(stream) == std::vector<int>(5));
    buffer.assign(stream, std::vector{3, 1, 4});
    const int* address = buffer.data();
    buffer.resize(stream, 2);
    CHECK(buffer.data() == address);
    buffer.resize(stream, 1000);
    const std::vector<int> grown = buffer.to_host(stream);
    CHECK((grown.size() == 1000 && grown[0] == 3 && grown[1] == 1));
    const hc::Span<const int> moved_memory = buffer;
    const auto moved = std::move(buffer);
    CHECK((moved.data() == moved_memory.data() && moved.size() == 1000));
  };
  check(hc::Buffer<int>(world().device(), 5));
  check(hc::PinnedBuffer<int>(world().device(), 5));
}

TEST_CASE("An Event orders the copies of two streams", "[core]") {
  const hc::Device device = world().device();
  const hc::OwnedStream first(device);
  const hc::OwnedStream second(device, hc::Priority::high);
  const std::vector<int> values = pattern<int>(100'000, world().rank(), 0);
  hc::PinnedBuffer<int> from(device);
  from.assign(first, values);
  hc::Buffer<int> middle(device, values.size());
  hc::PinnedBuffer<int> to(device, values.size());
  hc::Event copied(device);
  hc::copy(device, first, from, middle);
  copied.record(first);
  copied.wait(second);
  hc::copy(device, second, middle, to);
  hc::synchronize(device, second);
  CHECK(copied.ready());
  CHECK(std::equal(values.begin(), values.end(), to.data()));
  CHECK_THROWS_AS(hc::copy(device, first, from, middle.span().subspan(0, 3)), hc::UsageError);
}

TEST_CASE("for_each takes a count in place of a box", "[local]") {
  std::vector<std::int64_t> seen(4);
  hc::for_each(hc::Device::cpu(), {}, seen.size(), [&](std::int64_t i) { seen.at(i) += i + 1; });
  hc::for_each(hc::Device::cpu(), {}, 2, [&](std::int64_t i) { seen.at(i) += 10; });
  CHECK(seen == std::vector<std::int64_t>{11, 12, 3, 4});
}

}  // namespace testing
