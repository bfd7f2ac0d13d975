// Runs on two ranks.
#include <halocline/detail/plan/engine.hpp>
#include <halocline/grid/halo.hpp>
#include <halocline/plan/all_reduce.hpp>
#include <halocline/plan/broadcast.hpp>
#include <halocline/plan/plan_file.hpp>
#include <halocline/plan/transfer.hpp>
#include "../../benchmarks/workloads/plan_reader.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>

namespace {

namespace hc = halocline;
namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using hc::detail::Part;
using hc::detail::PlanFileReader;

std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string fixture() { return contents(HALOCLINE_FIXTURE); }

// Each process has its own; only that of process 0 is written to.
struct Folder {
  fs::path path = fs::temp_directory_path() / hc::detail::cat("halocline-plans-", getpid());
  Folder() { fs::create_directory(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  [[nodiscard]] std::ptrdiff_t files() const { return std::distance(fs::directory_iterator(path), {}); }
};

std::string one_rank(const std::string& lines) {
  return "halocline-plans 1\nranks 1\nplan p\nrank 0\n" + lines + "\nend\n";
}

std::vector<std::int64_t> addresses(const Part& part) {
  std::vector<std::int64_t> all;
  for (std::int64_t byte = 0; byte < part.bytes; ++byte)
    all.push_back(part.region.offset + part.region.locate(byte));
  return all;
}

Part random_part(std::mt19937& random, std::int64_t size) {
  const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  const std::uint64_t key = UINT64_MAX - random();
  if (below(4) == 0) {
    const std::vector<std::int64_t> positions{below(3), below(4), below(90)};
    return hc::detail::indexed_part(0, key, 0, size,
                                    std::make_shared<hc::detail::Vector<std::int64_t>>(positions));
  }
  std::array<hc::detail::Axis, 3> axes{};
  std::int64_t dense = 1;
  for (auto& [count, stride] : axes) {
    count = 1 + below(4);
    stride = dense + below(2) * below(3);
    dense = count * stride;
  }
  return hc::detail::strided_part(0, key, 0, size, below(9), axes);
}

}  // namespace

TEST_CASE("plans are saved in the format of version 1") {
  const hc::Communicator comm(MPI_COMM_WORLD);
  const int other = 1 - comm.rank();
  const hc::Grid<2> grid(comm, {.cells = {6, 5}, .periodic = {true, true}, .corners = true, .ranks = {2, 1}});
  const hc::Field<double, 2> u(grid);
  const hc::Field<float, 2> v(grid, {.row_alignment = 64});
  const hc::Halo halo(grid, u, v, hc::PlanOptions{.name = "u and v"});
  hc::Buffer<std::int16_t> out(comm.device(), 12);
  hc::Buffer<std::int16_t> in(comm.device(), 12);
  const hc::Transfer transfer(comm,
                              {hc::send(out.span().subspan(0, 5), {.to = other}),
                               hc::send(out.span().subspan(5, 7), {.to = other, .key = 9}),
                               hc::receive(in.span().subspan(7, 5), {.from = other}),
                               hc::receive(in.span().subspan(0, 7), {.from = other, .key = 9})},
                              {.name = "pair"});
  const hc::AllReduce<double> norm(comm, 3, hc::Op::sum, {.name = "norm"});
  const hc::Broadcast<int> settings(comm, 10, 1, {.name = "settings"});

  const Folder folder;
  hc::save_plans(folder.path / "a.plans", halo, transfer, norm, settings);
  CHECK(folder.files() == (comm.rank() == 0 ? 1 : 0));
  if (comm.rank() != 0) return;
  // How a halo lists its parts is no part of the format.
  const auto after_halo = [](const std::string& text) {
    return text.substr(0, text.rfind("end ")).substr(text.find("plan pair"));
  };
  const std::string saved = contents(folder.path / "a.plans");
  CHECK(saved.starts_with("halocline-plans 1\nranks 2\nplan u-and-v\nrank 0\narray 8 35 0\narray 4 71 60\n"));
  CHECK(after_halo(saved) == after_halo(fixture()));
  const std::vector<Part> planned = hc::detail::engine_of(halo).spec().ranks[0].receives;
  const std::vector<Part> read = PlanFileReader::read(saved).plans[0].ranks[0].spec.receives;
  CHECK(std::ranges::equal(planned, read, {}, addresses, addresses));
}

TEST_CASE("a write that fails leaves the old file, and throws on all ranks") {
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::AllReduce<double> norm(comm, 3);
  const Folder folder;
  const fs::path path = folder.path / "a.plans";
  CHECK_THROWS_WITH(hc::save_plans(folder.path / "none" / "a", norm), ContainsSubstring("No such file"));

  std::ofstream(path) << "old";
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{20, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  std::string message;
  try {
    hc::save_plans(path, norm);
  } catch (const hc::SetupError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  CHECK_THAT(message, ContainsSubstring("File too large"));
  CHECK(contents(path) == "old");
  CHECK(folder.files() == 1);

  const hc::AllReduce<double> foreign(comm.on_host(), 3);
  CHECK_THROWS_WITH(hc::save_plans(path, norm, foreign), ContainsSubstring("different Communicators"));
}

TEST_CASE("a part that is read back covers the same bytes in the same order") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int i = 0; i < 2000; ++i) {
    const std::int64_t size = 1 + i % 12;
    const hc::detail::RankSpec spec{.arrays = {{.type = {.size = size}}},
                                    .sends = {random_part(random, size)}};
    const std::string text = hc::detail::rank_text(spec, false);
    INFO(text);
    const Part read = PlanFileReader::read(one_rank(text)).plans[0].ranks[0].spec.sends[0];
    REQUIRE(addresses(read) == addresses(spec.sends[0]));
    REQUIRE(read.key == spec.sends[0].key);
  }
}

TEST_CASE("every cut and every changed character is refused") {
  const std::string whole = fixture();
  const std::size_t end = whole.rfind("end ");
  REQUIRE(PlanFileReader::read(whole).plans.size() == 4);
  for (std::size_t i = 0; i < end + 3; ++i) {
    INFO(i);
    REQUIRE_THROWS_AS(PlanFileReader::read(whole.substr(0, i)), hc::UsageError);
    std::string changed = whole;
    changed[i] = static_cast<char>(changed[i] ^ 1);
    // A line feed becomes a vertical tab, which joins two lines.
    REQUIRE_THROWS_AS(PlanFileReader::read(changed), hc::UsageError);
  }
}

TEST_CASE("line ends, spacing and comments do not matter") {
  for (const std::string_view line_end : {"\r\n", "\r", " \n\n# a note\n\t"}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char c : fixture())
      text += c == '\n' ? std::string(line_end) : c == ' ' ? " \t" : std::string(1, c);
    CHECK(PlanFileReader::read(text).plans[1].name == "pair");
  }
}

TEST_CASE("a refusal names the line and the cause") {
  const std::pair<std::string, const char*> cases[] = {
      {"", "not a plan file"},
      {"halocline-plans 2\n", "format version 2, but this Halocline reads up to version 1"},
      {"halocline-plans 1\nranks 2000000000\nplan p\nrank 0\n", "line 4: the file is cut short"},
      {one_rank("send 0 0 0 box 0 1 1"), "line 5: this rank has no array"},
      {one_rank("array 8 4 0\nsend 1 0 0 box 0 1 1"), "line 6: the peer is '1'"},
      {one_rank("array 8 4 0\nsend 0 0 0 box 1 2 1 2 2"), "line 6: the box runs past the end"},
      {one_rank("array 8 4 0\nsend 0 0 0 list 2 3 4"), "line 6: an index is '4'"},
      {one_rank("array 8 4 0\nsend 0 0 0 list 9999999999 3"), "line 6: an index is missing"},
      {one_rank("array 8 4 0\nsend 0 0 0 box 0 9999999 0 9999999 0"), "line 6: a count is '9999999'"},
      {one_rank("array 8 99999999999999999999 0"), "line 5: the number of elements"},
      {one_rank("array 8 30000000000 0\narray 8 30000000000 0"), "line 6: a rank may hold"},
      {one_rank("array 8 4 0 0"), "line 5: '0' is one word too many"},
      {one_rank("") + "plan q", "nothing may follow 'end'"},
  };
  for (const auto& [text, cause] : cases)
    CHECK_THROWS_WITH(PlanFileReader::read(text), ContainsSubstring(cause));
}
