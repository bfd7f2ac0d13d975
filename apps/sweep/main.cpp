// One coordinator without a GPU, and one worker for each GPU: mpirun -n N+1 halocline-sweep.
#include <halocline/comm/roles.hpp>
#include <halocline/comm/runtime.hpp>
#include <halocline/core/buffer.hpp>
#include <halocline/plan/transfer.hpp>

#include "common/guarded_main.hpp"
#include "results.hpp"

namespace sweep {
namespace {

namespace hc = halocline;

struct Rows {
  std::int64_t first;
  std::int64_t count;
};

Rows rows_of(const hc::RoleLayout& layout, int worker, const Table& table) {
  const auto start = [&](int index) { return table.masses.count * index / layout.count(hc::Role::worker); };
  const int index = layout.index(worker);
  return {start(index), start(index + 1) - start(index)};
}

// Each worker's rows go straight to their place in the coordinator's array.
std::vector<hc::Message> collection(const hc::RoleLayout& layout, int rank, const Table& table,
                                    hc::Span<double> angles) {
  if (layout.role(rank) == hc::Role::worker) return {hc::send(angles, {.to = layout.server(rank)})};
  std::vector<hc::Message> messages;
  for (const int worker : layout.clients(rank)) {
    const Rows rows = rows_of(layout, worker, table);
    const auto place = angles.subspan(rows.first * table.impacts.count, rows.count * table.impacts.count);
    messages.push_back(hc::receive(place, {.from = worker}));
  }
  return messages;
}

void run(const Settings& settings, const common::CommandLine& line) {
  const hc::Communicator comm(MPI_COMM_WORLD, {.transport = hc::parse_transport(line.transport())});
  if (comm.size() < 2)
    throw hc::UsageError("a coordinator needs workers: start N + 1 processes for N GPUs, as in mpirun -n 2");
  const auto layout = hc::RoleLayout::coordinator(comm.size());
  const bool coordinates = layout.role(comm.rank()) == hc::Role::coordinator;
  const Table& table = settings.table;
  const Rows rows = coordinates ? Rows{0, table.masses.count} : rows_of(layout, comm.rank(), table);

  const hc::OwnedStream stream(comm.device());
  hc::Buffer<double> angles;
  comm.agree(coordinates ? objection_to(settings) : "");
  comm.collectively([&] { angles = hc::Buffer<double>(comm.device(), rows.count * table.impacts.count); });
  hc::Transfer transfer(comm, collection(layout, comm.rank(), table, angles), {.name = "results"});

  // Neither the first launch of the kernel nor the first touch of the pages belongs to the time.
  if (coordinates) {
    std::fill_n(angles.data(), angles.size(), 0.0);
  } else if (rows.count > 0) {
    compute_rows(comm.device(), stream, table, rows.first, angles.span().subspan(0, table.impacts.count));
  }
  comm.synchronize(stream);
  comm.barrier();

  const double start = MPI_Wtime();
  if (!coordinates) compute_rows(comm.device(), stream, table, rows.first, angles);
  comm.synchronize(stream);
  Timing timing{.compute_seconds = MPI_Wtime() - start};
  transfer.exchange(stream);
  comm.synchronize(stream);
  timing.seconds = MPI_Wtime() - start;

  MPI_Allreduce(MPI_IN_PLACE, &timing.compute_seconds, 1, MPI_DOUBLE, MPI_MAX, comm.mpi());
  const std::vector<hc::RankInfo> ranks = comm.gather_rank_info();
  if (!coordinates) return;
  const Job job{layout.count(hc::Role::worker), ranks.back().device.is_gpu() ? "gpu" : "cpu",
                to_string(transfer.transport())};
  present(settings, job, timing, angles, line.json());
}

}  // namespace
}  // namespace sweep

int main(int argc, char** argv) {
  namespace hc = halocline;
  common::CommandLine line("halocline-sweep",
                           "The deflection of light, 4GM / (c^2 b), over masses and impact parameters. "
                           "Start one process more than there are GPUs.");
  sweep::Settings settings(line);
  return common::guarded_main(
      line, argc, argv, [&] { return hc::Runtime(argc, argv, line.runtime({.coordinator = true})); },
      [&](const hc::Runtime&) {
        sweep::run(settings, line);
        return 0;
      });
}
