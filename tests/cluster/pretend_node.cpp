// Prints the GPU that each process would get if its host had four, given the real launcher's variables.
// Takes "coordinator" and "early" as arguments.
#include <halocline/detail/runtime/binder.hpp>

#include <algorithm>
#include <cstdio>

namespace {

using namespace halocline::detail;

GpuSearch four_gpus(const Environment& environment) {
  GpuSearch search{{}, "none is visible"};
  for (const std::string& entry :
       visible_entries(environment.get("CUDA_VISIBLE_DEVICES").value_or("0,1,2,3"))) {
    const int index = parse_natural(entry);
    search.gpus.push_back(
        {static_cast<int>(search.gpus.size()), cat("GPU-", index), cat(index), index, index});
  }
  return search;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto given = [&](std::string_view word) { return std::find(argv, argv + argc, word) != argv + argc; };
  const auto environment = Environment::of_process();
  Binder binder({.coordinator = given("coordinator")}, environment,
                {four_gpus, [](int) { return std::string(); }});
  if (given("early")) binder.bind_before_mpi();
  MPI_Init(&argc, &argv);
  {
    const ProcessGroup world(MPI_COMM_WORLD, 0, "a test");
    const Binding binding = binder.finish(world, world.host());
    const halocline::Device device = binding.devices.front();
    const std::string gpu = device.is_gpu() ? four_gpus(environment).gpus[device.ordinal()].uuid : "CPU";
    const std::string all = join(world.all_gather(cat(host_name(), ":", gpu)), " ");
    const std::string warning = world.first(join(binding.warnings));
    if (world.process() == 0)
      std::printf("%s\n%s\n%s\n", all.c_str(), binding.reason.c_str(), warning.c_str());
  }
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
