// An application that starts and ends MPI itself. The other suites cannot be one: their main() holds a
// Runtime.
#include <halocline/halocline.hpp>

#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>

namespace hc = halocline;

TEST_CASE("Runtimes may follow one another, and leave the application's MPI running") {
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  for (const bool coordinator : {false, true}) {
    const hc::Runtime runtime({.gpus_per_process = 2, .coordinator = coordinator});
    const hc::Communicator comm(MPI_COMM_WORLD);
    CHECK(comm.local_size() == (coordinator && process == 0 ? 1 : 2));
    CHECK(comm.size() == 2 * comm.processes() - (coordinator ? 1 : 0));
    CHECK(!runtime.reason().empty());
    CHECK_THROWS_AS(hc::Runtime(), hc::UsageError);
  }
  int finalized = 0;
  MPI_Finalized(&finalized);
  REQUIRE(finalized == 0);
  CHECK(hc::Communicator(MPI_COMM_WORLD).local_size() == 1);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = Catch::Session().run(argc, argv);
  MPI_Finalize();
  return status;
}
