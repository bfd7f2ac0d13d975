// What save_plans does to a file that is there already.
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "library/support.hpp"

namespace testing {

TEST_CASE("Saved plans keep a file's mode and links, and replace nothing but a regular file", "[saving]") {
  namespace fs = std::filesystem;
  const hc::Communicator comm(MPI_COMM_SELF, {.devices = {hc::Device::cpu()}});
  const hc::AllReduce<double> plan(comm, 1);
  std::string name = fs::temp_directory_path() / "halocline-plans-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  const fs::path folder = name;
  const auto has_plans = [](const fs::path& path) {
    std::string word;
    std::ifstream(path) >> word;
    return word == "halocline-plans";
  };

  fs::create_directory(folder / "runs");
  std::ofstream(folder / "runs/old") << "old";
  fs::create_symlink("old", folder / "runs/near");
  fs::create_symlink(folder / "runs/near", folder / "far");
  for (const auto mode : {fs::perms{0600}, fs::perms{0666}}) {
    fs::permissions(folder / "runs/old", mode);
    hc::save_plans(folder / "far", plan);
    CHECK(fs::status(folder / "runs/old").permissions() == mode);
  }
  CHECK((fs::is_symlink(folder / "far") && fs::is_symlink(folder / "runs/near")));
  CHECK(has_plans(folder / "runs/old"));

  fs::create_symlink("runs/new", folder / "dangling");
  hc::save_plans(folder / "dangling", plan);
  CHECK(has_plans(folder / "runs/new"));

  fs::create_symlink("circle", folder / "circle");
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_WITH(hc::save_plans(folder / "pipe", plan), ContainsSubstring("not a regular file"));
  CHECK_THROWS_WITH(hc::save_plans(folder / "runs", plan), ContainsSubstring("it is a directory"));
  CHECK_THROWS_AS(hc::save_plans(folder / "circle", plan), hc::SetupError);
  CHECK(fs::is_fifo(folder / "pipe"));
  // The folder and the eight things above, so no temporary file is left.
  CHECK(fs::remove_all(folder) == 9);
}

}  // namespace testing
