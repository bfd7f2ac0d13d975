// Every rank's elements to one, with counts that differ and may be 0.
#include <halocline/exchange/gather.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

std::size_t count_of(int rank) { return static_cast<std::size_t>((rank + 2) % 3) * 2; }

void use(const Job& job) {
  const int root = job.comm.size() - 1;
  const bool at_root = job.comm.process_of(root) == job.comm.process();
  std::vector<std::size_t> mine;
  for (int local = 0; local < job.comm.local_size(); ++local) mine.push_back(count_of(job.comm.rank(local)));
  hc::Gather<float> gather(job.comm, mine, root);

  for (int step = 0; step < 2; ++step) {
    std::vector<std::size_t> counts;
    std::vector<float> all;
    for (int rank = 0; at_root && rank < job.comm.size(); ++rank) {
      counts.push_back(count_of(rank));
      for (const float value : data_of<float>(rank, count_of(rank), step)) all.push_back(value);
    }
    CHECK(gather.counts() == counts && gather.total() == all.size());
    DeviceArrays<float> in;
    for (int local = 0; local < job.comm.local_size(); ++local)
      in.emplace_back(data_of<float>(job.comm.rank(local), mine[local], step));
    DeviceArray<float> out{std::vector<float>(all.size())};
    if (step == 0) {
      gather.run(job.streams, in, out);
    } else {
      gather.start(job.streams, in, at_root ? hc::Span<float>(out) : hc::Span<float>());
      gather.finish(job.streams);
    }
    job.wait();
    CHECK(out.read() == all);
  }
}

void run() {
  for (const Job& job : jobs()) use(job);
  const hc::Communicator host = jobs().front().comm.on_host();
  hc::Gather<float> gather(host, 1, 0, {.name = "one each"});
  std::vector<float> all(gather.total());
  gather.run(hc::Stream(), data_of<float>(host.rank(), 1, 2), all);
  if (host.rank() == 0) CHECK(all.back() == static_cast<float>(datum(host.size() - 1, 0, 2)));
}

const Program program("exchange/gather.hpp", run);

}  // namespace
}  // namespace release
