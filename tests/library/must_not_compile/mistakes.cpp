// Each value of MISTAKE but 0 must be refused by the compiler.
#include <halocline/halocline.hpp>

#include <span>

namespace hc = halocline;

void use(const hc::Grid<2>& grid, hc::Halo& halo, hc::Span<double> data, hc::Span<const double> constant,
         hc::Span<double*> pointers) {
#if MISTAKE == 0
  hc::receive(data, {.from = 0});
  hc::send(constant, {.to = 0});
  hc::Field<float, 2> field(grid);
  halo.accumulate(hc::Stream(), hc::Op::sum, field);
  // Views may be temporaries.
  hc::send(data.subspan(0, 1), {.to = 0});
  hc::receive(std::span(data.data(), 1), {.from = 0});
  const hc::Field<double, 2> viewed(grid, hc::Span(data));
  halo.update(hc::Stream(), field, [](std::int64_t, std::int64_t) { return 1.0F; });
  halo.update(hc::Stream(), field, [](std::int64_t, std::int64_t, const double& old) { return old; });
  halo.update(hc::Stream(), field,
              [](std::int64_t, std::int64_t, hc::Component, auto old) { return 2 * old; });
#elif MISTAKE == 1  // the addresses of the buffers in place of a buffer
  hc::send(pointers, {.to = 0});
#elif MISTAKE == 2  // a receive into constant memory
  hc::receive(constant, {.from = 0});
#elif MISTAKE == 3  // a type that owns memory
  hc::Field<std::string, 2> field(grid);
#elif MISTAKE == 4  // a sum of what is no number
  hc::Field<hc::Device, 2> field(grid);
  halo.accumulate(hc::Stream(), hc::Op::sum, field);
#elif MISTAKE == 5  // temporaries that own their elements
  hc::send(std::vector<int>(9), {.to = 0});
#elif MISTAKE == 6
  hc::receive(hc::Buffer<int>(hc::Device::cpu(), 9), {.from = 0});
#elif MISTAKE == 7
  hc::Field<float, 2> field(grid, std::vector<float>(9));
#elif MISTAKE == 8
  hc::send(std::array{1.0, 2.0}, {.to = 0});
#elif MISTAKE == 9  // two fields, and one value
  hc::Field<float, 2> a(grid), b(grid);
  halo.update(hc::Stream(), a, b, [](std::int64_t, std::int64_t) { return 1.0F; });
#elif MISTAKE == 10
  const hc::Field<float, 2> field(grid);
  halo.update(hc::Stream(), field, [](std::int64_t, std::int64_t) { return 1.0F; });
#elif MISTAKE == 11  // the function of a for_each
  hc::Field<float, 2> field(grid);
  halo.update(hc::Stream(), field, [](std::int64_t, std::int64_t) {});
#elif MISTAKE == 12  // the fractions would be lost
  hc::Field<float, 2> field(grid);
  halo.update(
      hc::Stream(), field, [](std::int64_t, std::int64_t) { return hc::values(1.0F, 0.5); },
      hc::Reduction<int>{});
#elif MISTAKE == 13
  hc::Field<int, 2> field(grid);
  halo.update(hc::Stream(), field, [](std::int64_t, std::int64_t) { return 0.5; });
#elif MISTAKE == 14  // the wrong order
  hc::Field<float, 2> field(grid);
  halo.update(hc::Stream(), [](std::int64_t, std::int64_t) { return 1.0F; }, field);
#elif MISTAKE == 15  // an int in place of a Component would get the old value
  hc::Field<float, 2> field(grid);
  halo.update(hc::Stream(), field, [](std::int64_t, std::int64_t, int) { return 1.0F; });
#endif
}
