// The input files, which a run that has to start again reads a second time.
#include <unistd.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <filesystem>

#include "common/text.hpp"
#include "jacobi/inputs.hpp"

namespace jacobi {
namespace {

TEST_CASE("a guess that is replaced keeps its values, and one that is written over is refused") {
  namespace fs = std::filesystem;
  const std::string path = fs::temp_directory_path() / common::cat("halocline-guess-", getpid(), ".npy");
  const auto open_guess = [&](double value) {
    common::write_npy(path, {3, 3}, std::vector(9, value));
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    return Inputs({.nx = 3, .ny = 3, .item_bytes = 8}, {"", "", path});
  };
  const Inputs replaced = open_guess(1);
  const Inputs written_over = open_guess(2);
  const common::File file(path, common::File::Mode::write);
  file.write(file.size() - 40, "12345678", 8);
  fs::remove(path);
  CHECK(replaced.guess({{1, 1}, {2, 2}}) == std::vector{1.0});
  CHECK_THROWS_WITH(written_over.guess({{1, 1}, {2, 2}}), Catch::Matchers::ContainsSubstring("was changed"));
}

}  // namespace
}  // namespace jacobi
