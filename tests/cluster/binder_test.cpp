// The binder on a pretended node, with real MPI between its four processes.
#include <halocline/comm/runtime.hpp>
#include <halocline/detail/context/settings.hpp>
#include <halocline/detail/runtime/binder.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace halocline::detail {
namespace {

using Catch::Matchers::ContainsSubstring;

std::vector<int> opened;
int searches = 0;

// Shows the GPUs whose letters are in the variable GPUS.
GpuSearch pretend_to_find(const Environment& environment) {
  ++searches;
  GpuSearch search{{}, "this node has none"};
  for (const char letter : environment.get("GPUS").value_or("")) {
    search.gpus.push_back({static_cast<int>(search.gpus.size()), std::string("GPU-") + letter});
  }
  return search;
}

std::string pretend_to_open(int ordinal) {
  opened.push_back(ordinal);
  return ordinal == 4 ? "it is busy" : "";
}

// `node` has one word of GPUs for each process.
Binding bind_on(const std::string& node, const RuntimeOptions& options, bool early = false) {
  const ProcessGroup world(MPI_COMM_WORLD, 0, "a test");
  const std::string gpus = split_words(node, " ")[world.process()];
  const Environment environment({cat("GPUS=", gpus == "-" ? "" : gpus), cat("PMI_RANK=", world.process()),
                                 cat("MPI_LOCALRANKID=", world.process())});
  opened.clear();
  searches = 0;
  Binder binder(options, environment, {pretend_to_find, pretend_to_open});
  if (early) binder.bind_before_mpi();
  return binder.finish(world, world.host());
}

// One word of ordinals for each process, with c for the CPU.
std::string everyones(const Binding& binding) {
  std::string mine;
  for (const Device device : binding.devices) mine += device.is_gpu() ? cat(device.ordinal()) : "c";
  return join(ProcessGroup(MPI_COMM_WORLD, 0, "a test").all_gather(mine), " ");
}

bool is_process(int rank) { return ProcessGroup(MPI_COMM_WORLD, 0, "a test").process() == rank; }

}  // namespace

TEST_CASE("each process gets its own GPU, before MPI or after") {
  for (const bool early : {false, true}) {
    CHECK(everyones(bind_on("abcd abcd abcd abcd", {}, early)) == "0 1 2 3");
    CHECK(everyones(bind_on("a b c d", {}, early)) == "0 0 0 0");
    CHECK(everyones(bind_on("abc abc abc abc", {.coordinator = true}, early)) == "c 0 1 2");
    CHECK(everyones(bind_on("abcd abcd efgh efgh", {.gpus_per_process = 2}, early)) == "01 23 01 23");
  }
}

TEST_CASE("two parts of a job that make their own Runtimes take different GPUs") {
  const ProcessGroup world(MPI_COMM_WORLD, 0, "a test");
  const auto gpus_of_parts = [&](int color) {
    const ProcessGroup part = world.split(color);
    Binder binder({},
                  Environment({"GPUS=abcd",
                               cat("MPI_LOCALRANKID=", color < 2 ? world.process() : 4 * world.process())}),
                  {pretend_to_find, pretend_to_open});
    const int ordinal = binder.finish(part, part.host(), true).devices[0].ordinal();
    std::vector<int> all = world.all_gather(ordinal);
    std::sort(all.begin(), all.end());
    return all;
  };
  CHECK(gpus_of_parts(world.process() / 2) == std::vector{0, 1, 2, 3});
  CHECK(gpus_of_parts(world.process() % 2) == std::vector{0, 1, 2, 3});
  // One part whose processes all prefer the same GPU still spreads out.
  CHECK(gpus_of_parts(2) == std::vector{0, 1, 2, 3});
}

TEST_CASE("the first GPU is the one left current") {
  const Binding binding = bind_on("ab cd ef gh", {.gpus_per_process = 2});
  CHECK(opened == std::vector{1, 0});
  CHECK(binding.warnings.empty());
}

TEST_CASE("the coordinator does not even look for a GPU") {
  bind_on("ab ab ab ab", {.device = DeviceKind::gpu, .coordinator = true});
  CHECK(searches == (is_process(0) ? 0 : 1));
}

TEST_CASE("ranks that share a GPU are told so") {
  CHECK_THAT(bind_on("ab ab ab ab", {}).reason, ContainsSubstring("shared by 2 ranks"));
  CHECK_THAT(bind_on("a b c d", {}).reason, !ContainsSubstring("shared"));
}

TEST_CASE("an early choice is checked afterwards") {
  CHECK(everyones(bind_on("ab cd ab cd", {})) == "0 0 1 1");
  CHECK_THAT(join(bind_on("ab cd ab cd", {}, true).warnings), ContainsSubstring("others took too"));
}

TEST_CASE("a process without a GPU runs on the CPU, and warns if others have one") {
  const Binding binding = bind_on("ab ab - -", {.gpus_per_process = 2});
  CHECK(everyones(binding) == "01 01 cc cc");
  CHECK(binding.warnings.empty() == binding.devices[0].is_gpu());
  CHECK(bind_on("- - - -", {}).warnings.empty());
  CHECK(everyones(bind_on("a a a a", {.device = DeviceKind::cpu})) == "c c c c");
}

TEST_CASE("one process's failure is every process's error") {
  CHECK_THROWS_WITH(bind_on("a b - d", {.device = DeviceKind::gpu}),
                    ContainsSubstring("there is no GPU here: this node has none (process 2 on "));
  CHECK_THROWS_AS(bind_on("a b c abcde", {.gpus_per_process = 2}), SetupError);
}

TEST_CASE("a second Runtime and senseless options are refused") {
  CHECK_THROWS_AS(Runtime(), UsageError);
  CHECK(runtime_devices().has_value());
  CHECK_THROWS_WITH(with_variables({.gpus_per_process = 0}), ContainsSubstring("gpus_per_process is 0"));
}

}  // namespace halocline::detail
