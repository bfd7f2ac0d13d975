// Runs the same Catch2 tests on every rank. HALOCLINE_DEVICE and HALOCLINE_TRANSPORT choose what they run on.
#include <halocline/comm/runtime.hpp>

#include <catch2/catch_session.hpp>

#include <cstdio>

int main(int argc, char** argv) try {
  const halocline::Runtime runtime(argc, argv);
  Catch::Session session;
  // Collective tests need one order on all ranks, and newer Catch2 shuffles by default.
  session.configData().runOrder = Catch::TestRunOrder::Declared;
  session.configData().rngSeed = 1;
  session.configData().abortAfter = 1;
  session.configData().defaultColourMode = Catch::ColourMode::None;
  constexpr int all_skipped = 4;
  constexpr int skipped = 77;
  const int status = session.run(argc, argv);
  if (status == all_skipped) return skipped;
  // The other ranks would wait for this one until the timeout.
  if (status != 0) {
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
