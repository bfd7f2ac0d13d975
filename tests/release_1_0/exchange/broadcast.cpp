// One rank's elements to all.
#include <halocline/exchange/broadcast.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"

namespace hc = halocline;

namespace release {
namespace {

void run() {
  for (const Job& job : jobs()) {
    const int last = job.comm.size() - 1;
    hc::Broadcast<int> from_first(job.comm, 6, 0);
    hc::Broadcast<int> from_last(job.comm, 6, last, hc::PlanOptions{.name = "settings"});
    DeviceArrays<int> arrays;
    for (int local = 0; local < job.comm.local_size(); ++local)
      arrays.emplace_back(data_of<int>(job.comm.rank(local), 6, 0));
    from_first.run(job.streams, arrays);
    job.wait();
    for (int local = 0; local < job.comm.local_size(); ++local) {
      CHECK(arrays[local].read() == data_of<int>(0, 6, 0));
      arrays[local].write(data_of<int>(job.comm.rank(local), 6, 1));
    }
    from_last.start(job.streams, arrays);
    from_last.finish(job.streams);
    job.wait();
    for (const auto& array : arrays) CHECK(array.read() == data_of<int>(last, 6, 1));
  }
}

const Program program("exchange/broadcast.hpp", run);

}  // namespace
}  // namespace release
