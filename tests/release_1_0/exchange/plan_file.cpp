// Saving plans to a file.
#include <halocline/exchange/plan_file.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/ring.hpp"

#include <cstdio>
#include <cstdlib>

namespace hc = halocline;

namespace release {
namespace {

// Removes the file, and returns what it held.
std::string take_file(const std::string& path) {
  std::string text;
  if (std::FILE* file = std::fopen(path.c_str(), "r")) {
    for (int c = std::fgetc(file); c != EOF; c = std::fgetc(file)) text += static_cast<char>(c);
    std::fclose(file);
  }
  std::remove(path.c_str());
  return text;
}

void save(const hc::Plan& first, const hc::Plan& second) {
  const bool writes = first.comm().process() == 0;
  const char* temporary = std::getenv("TMPDIR");
  std::string folder = std::string(temporary != nullptr ? temporary : "/tmp") + "/halocline-plans-XXXXXX";
  if (writes) CHECK(mkdtemp(folder.data()) != nullptr);
  int length = static_cast<int>(folder.size());
  MPI_Bcast(&length, 1, MPI_INT, 0, first.comm().mpi());
  folder.resize(length);
  MPI_Bcast(folder.data(), length, MPI_CHAR, 0, first.comm().mpi());

  hc::save_plans(folder + "/one", first);
  hc::save_plans(folder + "/two", first, second);
  CHECK(throws<hc::SetupError>([&] { hc::save_plans(folder + "/one/not-a-folder", first); }));
  if (!writes) return;
  const std::string one = take_file(folder + "/one");
  const std::string two = take_file(folder + "/two");
  std::remove(folder.c_str());
  CHECK(one.find("first-ring") != std::string::npos && one.find("second-ring") == std::string::npos);
  CHECK(two.find("first-ring") != std::string::npos && two.find("second-ring") != std::string::npos);
}

void run() {
  const Job& job = jobs().front();
  with_started_ring({.name = "first-ring"}, [&](hc::Plan& first) {
    first.finish(job.streams);
    job.wait();
    with_started_ring({.name = "second-ring"}, [&](hc::Plan& second) {
      second.finish(job.streams);
      job.wait();
      save(first, second);
    });
  });
}

const Program program("exchange/plan_file.hpp", run);

}  // namespace
}  // namespace release
