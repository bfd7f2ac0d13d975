// What only nvcc can show: its two kinds of lambda, on the GPU if there is one.
#include <halocline/halocline.hpp>

#include <cstdio>
#include <string_view>

// Clang reads this file for the linter, and refuses at compile time what nvcc lets through.
#ifdef __NVCC__
#define DEVICE_ONLY __device__
#else
#define DEVICE_ONLY HALOCLINE_HOST_DEVICE
#endif

namespace hc = halocline;

namespace {

using Plane = hc::Field<double, 2>;

HALOCLINE_HOST_DEVICE double stamp(double call, std::int64_t y, std::int64_t x) {
  return 10000 * call + static_cast<double>(100 * y + x);
}

struct Checks {
  hc::Grid<2> grid;
  hc::OwnedStream stream;
  Plane u;
  int failures = 0;

  // `call` must stamp the owned cells of `u`, or be refused where it cannot run.
  template <class Call>
  void expect(const char* name, double number, bool can_run, const Call& call) {
    bool right = can_run;
    try {
      call();
      std::vector<double> cells(u.span().size());
      hc::copy(grid.comm().device(), stream, u.span(), cells);
      hc::synchronize(grid.comm().device(), stream);
      const hc::View<double, 2> on_host(cells.data(), u.view().box(), u.view().strides());
      for (std::int64_t y = 0; y < grid.local_box().end[0]; ++y) {
        for (std::int64_t x = 0; x < grid.local_box().end[1]; ++x)
          right &= on_host(y, x) == stamp(number, y, x);
      }
    } catch (const hc::UsageError& error) {
      right =
          !can_run && std::string_view(error.what()).find("HALOCLINE_HOST_DEVICE") != std::string_view::npos;
    }
    std::printf("%s: %s\n", name, !right ? "WRONG" : can_run ? "right" : "refused");
    failures += right ? 0 : 1;
  }
};

}  // namespace

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<2> grid(comm, {.cells = {9, 37}, .periodic = {true, true}});
  Checks checks{grid, hc::OwnedStream(comm.device()), Plane(grid)};
  hc::Halo halo(grid, checks.u);
  hc::Buffer<double> total(comm.device(), 1);
  const hc::Reduction<double> sum{hc::Op::sum, total};
  const hc::View<double, 2> u = checks.u.view();
  using I = std::int64_t;

  const auto set_anywhere = [=] HALOCLINE_HOST_DEVICE(I y, I x) { u(y, x) = stamp(1, y, x); };
  const auto set_on_gpu = [=] DEVICE_ONLY(I y, I x) { u(y, x) = stamp(2, y, x); };
  const auto anywhere = [] HALOCLINE_HOST_DEVICE(I y, I x) { return hc::values(stamp(3, y, x), 1.0); };
  const auto on_gpu = [] DEVICE_ONLY(I y, I x) { return stamp(4, y, x); };
  const auto two_on_gpu = [] DEVICE_ONLY(I y, I x) { return hc::values(stamp(5, y, x), 1.0); };
  const auto from_old = [] DEVICE_ONLY(I, I, double old) { return old + stamp(1, 0, 0); };
  const auto from_old_and_view = [=] DEVICE_ONLY(I y, I x, double old) {
    return (old + u(y, x)) / 2 + stamp(1, 0, 0);
  };

  const hc::Device device = comm.device();
  const hc::Stream stream = checks.stream;
  const bool gpu = device.is_gpu();
  checks.expect("for_each", 1, true, [&] { hc::for_each(device, stream, grid.local_box(), set_anywhere); });
  checks.expect("for_each, __device__", 2, gpu,
                [&] { hc::for_each(device, stream, grid.local_box(), set_on_gpu); });
  checks.expect("update", 3, true, [&] { halo.update(stream, checks.u, anywhere, sum); });
  checks.expect("update, __device__", 4, gpu, [&] { halo.update(stream, checks.u, on_gpu); });
  checks.expect("update and sum, __device__", 5, gpu,
                [&] { halo.update(stream, checks.u, two_on_gpu, sum); });
  checks.expect("old values, __device__", 6, gpu, [&] { halo.update(stream, checks.u, from_old); });
  checks.expect("old values in place, __device__", 7, gpu,
                [&] { halo.update(stream, checks.u, from_old_and_view); });
  return checks.failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
