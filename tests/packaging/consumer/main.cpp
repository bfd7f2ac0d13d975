// Plans a halo in a .cpp file. With SECOND_UNIT, a .cu file runs the exchange.
#include <halocline/halocline.hpp>

#include <cstdio>

namespace hc = halocline;

void exchange_in_second_unit(hc::Halo& halo, hc::Field<int, 1>& field);

int main(int argc, char** argv) try {
  constexpr int cells = 64;
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<1> grid(comm, {.cells = {cells}, .halo = 1, .periodic = {true}});
  hc::Field<int, 1> field(grid);
  hc::Halo halo(grid, field);

  std::vector<int> host(field.span().size(), comm.rank() + 1);
  hc::copy(comm.device(), {}, host, field.span());
#ifdef SECOND_UNIT
  exchange_in_second_unit(halo, field);
#else
  halo.exchange(hc::Stream(), field);
#endif
  hc::copy(comm.device(), {}, field.span(), host);
  comm.synchronize(hc::Stream());
  const hc::View<int, 1> result(host.data(), field.view().box(), field.view().strides());
  const int left = (comm.rank() + comm.size() - 1) % comm.size();
  const int wrong = result(-1) == left + 1 ? 0 : 1;
  std::printf("rank %d of %d: %d wrong cells\n", comm.rank(), comm.size(), wrong);
  return wrong;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
