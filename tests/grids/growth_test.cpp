// How the set-up of a halo grows with the number of boxes.
#include <ctime>

#include "random_layout.hpp"

namespace testing {
namespace {

struct SetUpCost {
  double seconds = 0;  // of this thread, which other load on the machine changes less than the clock's
  std::size_t bytes = 0;
};

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

// Boxes of 4 x 4 x 4 cells, of which every other one is on each of two ranks.
SetUpCost set_up_boxes(const hc::Communicator& comm, int planes) {
  std::vector<std::vector<hc::Box<3>>> boxes(2);
  each_cell<3>({{}, {planes, 8, 8}}, [&](const hc::Index<3>& at) {
    const hc::Index<3> begin(4 * at[0], 4 * at[1], 4 * at[2]);
    boxes[static_cast<std::size_t>(at[0] + at[1] + at[2]) % 2].push_back(
        {begin, begin + hc::Index<3>(4, 4, 4)});
  });
  SetUpCost least{INFINITY};
  for (int attempt = 0; attempt < 3; ++attempt) {
    const double begin = thread_seconds();
    const auto grid = hc::Grid<3>::from_boxes(
        comm, {.cells = {4 * planes, 32, 32}, .periodic = {true, true, true}, .corners = true}, boxes);
    const hc::Field<double, 3> u(grid);
    const hc::Halo halo(grid, u, {.reverse = true});
    least = {std::min(least.seconds, thread_seconds() - begin), halo.info().buffer_bytes};
  }
  return least;
}

}  // namespace

// It comes first, while the process has used little memory.
TEST_CASE("Planning both directions for small boxes takes less memory than their field", "[growth]") {
#ifdef __SANITIZE_ADDRESS__
  SKIP("the sanitizer keeps memory that has been freed");
#endif
  const hc::Communicator comm(MPI_COMM_SELF, {.devices = {hc::Device::cpu()}});
  std::vector<hc::Box<3>> boxes;
  each_cell<3>({{}, {16, 16, 16}}, [&](const hc::Index<3>& at) {
    boxes.push_back(hc::Box<3>{{}, {8, 8, 8}}.shifted({8 * at[0], 8 * at[1], 8 * at[2]}));
  });
  const auto grid = hc::Grid<3>::from_boxes(
      comm, {.cells = {128, 128, 128}, .halo = 2, .periodic = {true, true, true}, .corners = true}, boxes);
  const hc::Field<double, 3> u(grid);
  const auto before = peak_kibibytes();
  const hc::Halo halo(grid, u, {.reverse = true});
  const auto field = static_cast<long>(boxes.size() * u.span(0).size() * sizeof(double) / 1024);
  std::printf("4096 boxes: planning takes %ld KiB, and the field %ld\n", peak_kibibytes() - before, field);
  CHECK(peak_kibibytes() - before < field);
}

TEST_CASE("Ten times the boxes take far less than a hundred times as long to set up", "[growth]") {
  const hc::Communicator comm(MPI_COMM_SELF, {.devices = std::vector(2, hc::Device::cpu())});
  const SetUpCost few = set_up_boxes(comm, 8);
  const SetUpCost many = set_up_boxes(comm, 80);
  std::printf("512 boxes: %.3f s and %zu bytes; 5120 boxes: %.3f s and %zu bytes\n", few.seconds, few.bytes,
              many.seconds, many.bytes);
  // n log n would be 13.7 times. The rest is room for the caches and for other load.
  CHECK(many.seconds < 35 * few.seconds);
  CHECK(many.bytes < 11 * few.bytes);
}

TEST_CASE("Too many boxes are refused before they are copied", "[growth]") {
  const hc::PerRank<std::vector<hc::Box<1>>> boxes(std::vector<hc::Box<1>>((1 << 24) + 1));
  const auto before = peak_kibibytes();
  CHECK_THAT(setup_error([&] { hc::Grid<1>::from_boxes(world(), {.cells = 1}, boxes); }),
             ContainsSubstring("at most 16777216 boxes"));
  CHECK(peak_kibibytes() - before < 100'000);
}

}  // namespace testing
