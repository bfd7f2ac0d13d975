#include "support.hpp"

namespace testing {

TEST_CASE("Ranks are numbered across the job", "[communicator]") {
  const hc::Communicator& comm = several_per_process();
  const int process = world().process();
  CHECK(comm.size() == (3 * comm.processes() + 1) / 2);
  CHECK(comm.rank(0) == (3 * process + 1) / 2);
  for (const hc::RankInfo& info : comm.gather_rank_info()) {
    CHECK(info.process == 2 * (info.rank / 3) + (info.rank % 3 == 2 ? 1 : 0));
    CHECK(comm.process_of(info.rank) == info.process);
    CHECK(info.uuid.empty() == !info.device.is_gpu());
  }
  if (comm.local_size() > 1) CHECK_THROWS_WITH(comm.rank(), ContainsSubstring("owns 2 ranks"));
}

TEST_CASE("A split communicator works on its own", "[communicator]") {
  const int rank = world().rank();
  const std::optional<hc::Communicator> part = world().split(rank == 2 ? -1 : rank % 2, -rank);
  REQUIRE(part.has_value() == (rank != 2));
  if (!part) return;
  int members = 0;
  int later = 0;
  int sum = 0;
  for (int other = rank % 2; other < world().size(); other += 2) {
    if (other == 2) continue;
    ++members;
    later += other > rank ? 1 : 0;
    sum += other;
  }
  CHECK(part->size() == members);
  CHECK(part->rank() == later);
  hc::Buffer<int> value(part->device());
  value.assign({}, std::vector{rank});
  hc::AllReduce<int>(*part, 1).run(hc::Stream(), value, value);
  CHECK(value.to_host({})[0] == sum);
}

TEST_CASE("The application's error on one process is thrown on all", "[communicator]") {
  const bool fails = world().rank() == world().size() - 1;
  CHECK_THAT(setup_error([&] { world().agree(fails ? "no input" : ""); }), ContainsSubstring("no input"));
  const auto work = [&] {
    if (fails) throw std::runtime_error("no output");
  };
  CHECK_THAT(setup_error([&] { world().collectively(work); }), ContainsSubstring("no output"));
  int calls = 0;
  world().collectively([&] { ++calls; });
  CHECK(calls == 1);
}

TEST_CASE("Host memory can be planned beside GPU memory", "[communicator]") {
  needs_gpu();
  const hc::Communicator host = world().on_host();
  std::vector<double> value{host.rank() + 0.5};
  hc::AllReduce<double> most(host, 1, hc::Op::max);
  most.run(hc::Stream(), value, value);
  CHECK(value[0] == host.size() - 0.5);
  CHECK(most.transport() == hc::Transport::mpi);
}

TEST_CASE("The application's error handler and messages are left alone", "[communicator]") {
  int sent = 41;
  int received = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::Grid<1> grid(comm, {.cells = 100, .periodic = {true}});
  hc::Field<int, 1> field(grid);
  hc::Halo(grid, field).exchange(hc::Stream(), field);
  MPI_Send(&sent, 1, MPI_INT, comm.process(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(received == sent);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  CHECK((handler == MPI_ERRORS_ARE_FATAL));
}

#if HALOCLINE_HAS_CUDA && CUDART_VERSION >= 12050
TEST_CASE("A thread that has chosen no GPU is lent one, and left without", "[communicator]") {
  needs_gpu();
  void* found = nullptr;
  HALOCLINE_CUDA(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &found, 12000, cudaEnableDefault));
  const auto has_context = [&] {
    void* context = nullptr;
    return reinterpret_cast<int (*)(void**)>(found)(&context) == 0 && context != nullptr;
  };
  const hc::Device device = world().device();
  std::array<bool, 3> had_context{};
  std::vector<int> got;
  std::thread([&] {
    had_context[0] = has_context();
    {
      hc::detail::gpu::ScopedDevice scope(-1);
      scope.enter(device.ordinal());
      had_context[1] = has_context() && hc::detail::gpu::current() == device.ordinal();
      hc::Buffer<int> buffer(device);
      buffer.assign({}, pattern<int>(100, 1, 2));
      got = buffer.to_host({});
    }
    had_context[2] = has_context();
  }).join();
  CHECK(had_context == std::array{false, true, false});
  CHECK(got == pattern<int>(100, 1, 2));
}
#endif

TEST_CASE("An NCCL communicator of the application's can be adopted", "[adopt]") {
  const std::string reason = world().why_not(hc::Transport::nccl);
  if (!reason.empty()) SKIP(reason);
  const hc::Communicator comm(MPI_COMM_WORLD, {.transport = hc::Transport::nccl, .nccl = {world().nccl()}});
  CHECK(comm.nccl() == world().nccl());
  hc::Buffer<int> value(comm.device());
  value.assign({}, std::vector{comm.rank()});
  hc::AllReduce<int>(comm, 1, hc::Op::max).run(hc::Stream(), value, value);
  CHECK(value.to_host({})[0] == comm.size() - 1);
  if (comm.size() == 1) return;
  const auto reversed = world().split(0, -comm.rank());
  CHECK_THAT(setup_error([&] { hc::Communicator(reversed.value().mpi(), {.nccl = {world().nccl()}}); }),
             ContainsSubstring("but it must be rank 0"));
}

}  // namespace testing
