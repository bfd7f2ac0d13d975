// Sums, minima and maxima over all ranks.
#include <halocline/exchange/all_reduce.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

#include <algorithm>
#include <array>

namespace hc = halocline;

namespace release {
namespace {

constexpr std::size_t count = 5;

// The sign alternates, so that no one rank has all the minima.
std::vector<double> terms(int rank, int step) {
  std::vector<double> values = data_of<double>(rank, count, step);
  for (std::size_t i = rank % 2; i < count; i += 2) values[i] = -values[i];
  return values;
}

std::vector<double> combined(hc::Op op, int ranks, int step) {
  std::vector<double> all = terms(0, step);
  for (int rank = 1; rank < ranks; ++rank) {
    const std::vector<double> next = terms(rank, step);
    for (std::size_t i = 0; i < count; ++i)
      all[i] = op == hc::Op::sum   ? all[i] + next[i]
               : op == hc::Op::min ? std::min(all[i], next[i])
                                   : std::max(all[i], next[i]);
  }
  return all;
}

void use(const Job& job, hc::AllReduce<double> reduce, hc::Op op) {
  DeviceArrays<double> in;
  DeviceArrays<double> out;
  for (int local = 0; local < job.comm.local_size(); ++local) {
    in.emplace_back(terms(job.comm.rank(local), 0));
    out.emplace_back(terms(job.comm.rank(local), 1));
  }
  reduce.start(job.streams, out, out);
  reduce.finish(job.streams);
  job.wait();
  for (const auto& result : out) CHECK(result.read() == combined(op, job.comm.size(), 1));
  reduce.run(job.streams, in, out);
  job.wait();
  for (const auto& result : out) CHECK(result.read() == combined(op, job.comm.size(), 0));
}

void run() {
  for (const Job& job : jobs()) {
    use(job, hc::AllReduce<double>(job.comm, count), hc::Op::sum);
    use(job, {job.comm, count, hc::Op::min}, hc::Op::min);
    use(job, hc::AllReduce<double>(job.comm, count, hc::Op::max, {.name = "largest"}), hc::Op::max);
  }
  const hc::Communicator host = jobs().front().comm.on_host();
  using Pair = std::array<std::int64_t, 2>;
  hc::AllReduce<Pair> sum(host, 1);
  Pair total{};
  sum.run(hc::Stream(), std::vector<Pair>{{1, host.rank()}}, hc::Span(&total, 1));
  CHECK(total == Pair{host.size(), host.size() * (host.size() - 1) / 2});
}

const Program program("exchange/all_reduce.hpp", run);

}  // namespace
}  // namespace release
