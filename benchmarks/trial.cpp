#include "trial.hpp"

namespace halocline::bench {
namespace {

// Enough for a graph's launch not to count, and few enough for a large message not to take seconds.
int runs_in_batch(const Settings& settings, std::int64_t bytes_sent) {
  return bytes_sent <= settings.batch_limit ? 20 : 2;
}

std::size_t swept_elements(const Session& session) {
  const std::int64_t chosen = session.settings().sweep_bytes;
  const std::int64_t fallback = std::int64_t{session.job().device.is_gpu() ? 64 : 1} << 20;
  return static_cast<std::size_t>(chosen > 0 ? chosen : fallback) / sizeof(double);
}

}  // namespace

Trial::Trial(Session& session, const Case& which)
    : session_(session), job_(session.job()), mode_(which.mode), legs_(which.pattern->legs) {
  session.comm().collectively([&] {
    checker_.emplace(job_);
    if (mode_ == Mode::overlap) swept_ = Buffer<double>(job_.device, swept_elements(session));
  });
  workload_ = which.pattern->make(Rig(session, which.variant, mode_ == Mode::graph), which.size);
  try {
    exchange_ = workload_->connect();
  } catch (const SetupError& error) {
    if (!which.may_not_fit) throw;
    why_skipped_ = error.what();
    return;
  }
  description_ = exchange_->describe();

  std::array<std::int64_t, 3> largest{workload_->bytes_sent(), description_.buffer_bytes,
                                      description_.capturable ? 0 : 1};
  MPI_Allreduce(MPI_IN_PLACE, largest.data(), largest.size(), MPI_INT64_T, MPI_MAX, job_.mpi);
  bytes_sent_ = largest[0];
  description_.buffer_bytes = largest[1];
  runs_ = runs_in_batch(session.settings(), bytes_sent_);
  if (mode_ == Mode::graph && largest[2] != 0) {
    why_skipped_ = description_.path + " cannot be captured in a graph";
    return;
  }

  // The first exchange connects, which NCCL must not do inside a capture.
  exchange_->run(job_.stream);
  session.comm().synchronize(job_.stream);
  if (mode_ == Mode::graph) {
    graph_ = Graph::capture(job_.device, job_.stream, [this] {
      for (int run = 0; run < runs_; ++run) exchange_->run(job_.stream);
    });
  }
  time(1, [this] { queue_batch(); });
}

void Trial::queue_batch() {
  for (int run = 0; run < runs_; ++run) {
    exchange_->announce();
    if (graph_) continue;
    if (mode_ == Mode::overlap) {
      exchange_->start(job_.stream);
      sweep(job_, swept_);
      exchange_->finish(job_.stream);
    } else {
      exchange_->run(job_.stream);
    }
  }
  if (graph_) graph_->launch(job_.stream);
}

Trial::Lap Trial::time(std::int64_t batches, const std::function<void()>& batch) const {
  session_.comm().synchronize(job_.stream);
  MPI_Barrier(job_.mpi);
  const double start = MPI_Wtime();
  batch();
  // Only the first batch shows the host's cost: later, a full queue makes it wait for the GPU.
  const double queued = MPI_Wtime();
  for (std::int64_t i = 1; i < batches; ++i) batch();
  session_.comm().synchronize(job_.stream);
  const auto exchanges = static_cast<double>(batch_size());
  std::array<double, 2> slowest{(MPI_Wtime() - start) / static_cast<double>(batches), queued - start};
  MPI_Allreduce(MPI_IN_PLACE, slowest.data(), slowest.size(), MPI_DOUBLE, MPI_MAX, job_.mpi);
  return {slowest[0] / exchanges, slowest[1] / exchanges};
}

double Trial::time_repeated(std::int64_t batches, const std::function<void()>& step) const {
  const auto batch = [&] {
    for (int run = 0; run < runs_; ++run) step();
  };
  return time(batches, batch).total;
}

// In a graph, so that this is the time of the kernel and not of its launch.
double Trial::time_phase(std::int64_t batches, Phase phase) const {
  int exists = exchange_->run_only(phase, job_.stream) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &exists, 1, MPI_INT, MPI_MAX, job_.mpi);
  if (exists == 0) return 0;
  const Graph graph = Graph::capture(job_.device, job_.stream, [&] {
    for (int run = 0; run < runs_; ++run) exchange_->run_only(phase, job_.stream);
  });
  graph.launch(job_.stream);
  return time(batches, [&] { graph.launch(job_.stream); }).total;
}

Sample Trial::sample(std::int64_t batches) {
  workload_->fill(++round_);
  const Lap lap = time(batches, [this] { queue_batch(); });
  workload_->check(*checker_, round_);
  int arrived = checker_->passed() ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &arrived, 1, MPI_INT, MPI_MIN, job_.mpi);

  Times times{.total = lap.total, .host = lap.host};
  if (mode_ == Mode::overlap) {
    times.kernel_alone = time_repeated(batches, [this] { sweep(job_, swept_); });
    times.exchange_alone = time_repeated(batches, [this] { exchange_->run(job_.stream); });
  } else if (session_.settings().breakdown) {
    times.pack = time_phase(batches, Phase::pack);
    times.unpack = time_phase(batches, Phase::unpack);
  }
  return {times, arrived != 0};
}

}  // namespace halocline::bench
