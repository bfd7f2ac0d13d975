// Each value of MISTAKE but 0 must be refused by the compiler.
#include <halocline/halocline.hpp>

namespace hc = halocline;

void use(const hc::Grid<2>& grid, hc::Halo& halo, hc::Span<double> data, hc::Span<const double> constant,
         hc::Span<double*> pointers) {
#if MISTAKE == 0
  hc::receive(data, {.from = 0});
  hc::send(constant, {.to = 0});
  hc::Field<float, 2> field(grid);
  halo.accumulate(hc::Stream(), hc::Op::sum, field);
#elif MISTAKE == 1  // the addresses of the buffers in place of a buffer
  hc::send(pointers, {.to = 0});
#elif MISTAKE == 2  // a receive into constant memory
  hc::receive(constant, {.from = 0});
#elif MISTAKE == 3  // a type that owns memory
  hc::Field<std::string, 2> field(grid);
#elif MISTAKE == 4  // a sum of what is no number
  hc::Field<hc::Device, 2> field(grid);
  halo.accumulate(hc::Stream(), hc::Op::sum, field);
#endif
}
