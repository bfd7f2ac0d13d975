// Loops in a file that the host compiler builds. halocline.cu has those on the GPU.
#include <halocline/core/for_each.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

void run() {
  const hc::Device cpu = hc::Device::cpu();
  std::vector<std::int64_t> seen(6);
  std::int64_t* out = seen.data();
  hc::for_each(cpu, hc::Stream(), seen.size(), [=](std::int64_t i) { out[i] += i + 1; });
  hc::for_each(cpu, {}, 2, [=](int i) { out[i] += 10; });
  hc::for_each(cpu, {}, hc::Box<1>{3, 5}, [=](auto i) { out[i] += 100; });
  CHECK(seen == std::vector<std::int64_t>{11, 12, 3, 104, 105, 6});

  hc::for_each(cpu, {}, hc::Box<2>{{-1, 2}, {1, 5}},
               [=](std::int64_t i, std::int64_t j) { out[(i + 1) * 3 + j - 2] = 10 * i + j; });
  CHECK(seen == std::vector<std::int64_t>{-8, -7, -6, 2, 3, 4});

  hc::for_each(cpu, {}, hc::Box<3>{{1, 4, 0}, {3, 5, 3}},
               [=](auto i, auto j, auto k) { out[(i - 1) * 3 + k] = 100 * i + 10 * j + k; });
  hc::for_each(cpu, {}, hc::Box<2>{{0, 0}, {4, 0}}, [=](auto, auto) { out[0] = 0; });
  CHECK(seen == std::vector<std::int64_t>{140, 141, 142, 240, 241, 242});
}

const Program program("core/for_each.hpp", run);

}  // namespace
}  // namespace release
