// Messages between ranks.
#include <halocline/exchange/transfer.hpp>

#include "support/check.hpp"
#include "support/job.hpp"
#include "support/memory.hpp"
#include "support/ring.hpp"

#include <span>

namespace hc = halocline;

namespace release {
namespace {

// Each rank sends two arrays to the rank `distance` further on. They meet by key, not by order.
struct Ring {
  DeviceArrays<int> out;
  DeviceArrays<int> in;
  std::vector<hc::Message> messages;

  Ring(const hc::Communicator& comm, int distance) {
    for (int local = 0; local < comm.local_size(); ++local) {
      const int rank = comm.rank(local);
      const int to = (rank + distance) % comm.size();
      const int from = (rank + distance * (comm.size() - 1)) % comm.size();
      const hc::Span<const int> sent = out.emplace_back(std::vector<int>(10));
      const hc::Span<int> received = in.emplace_back(std::vector<int>(10));
      messages.push_back(hc::send(sent.subspan(0, 5), {.from = rank, .to = to, .key = 1}));
      messages.push_back(hc::send(std::span(sent.data() + 5, 5), {rank, to, 2}));
      messages.push_back(hc::receive(std::span(received.data() + 5, 5), hc::Address{from, rank, 2}));
      messages.push_back(hc::receive(received.subspan(0, 5), {.from = from, .to = rank, .key = 1}));
    }
  }
};

void exchange(const Job& job, hc::Transfer& transfer, Ring& ring, int distance, int step) {
  const int ranks = job.comm.size();
  for (int local = 0; local < job.comm.local_size(); ++local)
    ring.out[local].write(data_of<int>(job.comm.rank(local), 10, step));
  transfer.exchange(job.streams);
  job.wait();
  for (int local = 0; local < job.comm.local_size(); ++local)
    CHECK(ring.in[local].read() ==
          data_of<int>((job.comm.rank(local) + distance * (ranks - 1)) % ranks, 10, step));
}

void use_host_memory(const hc::Communicator& host, const hc::PlanOptions& options) {
  const int next = (host.rank() + 1) % host.size();
  const int previous = (host.rank() + host.size() - 1) % host.size();
  const std::vector<double> out = data_of<double>(host.rank(), 3, 1);
  std::vector<double> in(3);
  hc::Transfer transfer(host, {hc::send(out, {.to = next}), hc::receive(in, {.from = previous})}, options);
  transfer.exchange(hc::Stream());
  CHECK(in == data_of<double>(previous, 3, 1));
  if (options.transport != hc::Transport::automatic) CHECK(transfer.transport() == options.transport);
}

void run() {
  for (const Job& job : jobs()) {
    Ring near(job.comm, 1);
    Ring far(job.comm, 2);
    hc::Transfer made(job.comm, near.messages);
    hc::Transfer transfer(job.comm, {});
    transfer.exchange(job.streams);
    hc::Transfer moved = std::move(made);
    transfer = std::move(moved);
    for (int step = 0; step < 3; ++step) exchange(job, transfer, near, 1, step);
    transfer.replan(far.messages);
    exchange(job, transfer, far, 2, 3);
  }
  const hc::Communicator host = jobs().front().comm.on_host();
  use_host_memory(host, {.transport = hc::Transport::mpi});
  use_host_memory(host, {.transport = hc::Transport::staged});
  use_host_memory(host, {.tune = true, .capturable = true});

  std::vector<int> unmatched(3);
  CHECK(
      throws<hc::SetupError>([&] { const hc::Transfer wrong(host, {hc::receive(unmatched, {.from = 0})}); }));
}

const Program program("exchange/transfer.hpp", run);

}  // namespace

void with_started_ring(const hc::PlanOptions& options, const std::function<void(hc::Plan&)>& finish) {
  const Job& job = jobs().front();
  constexpr std::size_t count = ring_bytes / sizeof(int);
  const int next = (job.comm.rank() + 1) % job.comm.size();
  const int previous = (job.comm.rank() + job.comm.size() - 1) % job.comm.size();
  const DeviceArray<int> out(data_of<int>(job.comm.rank(), count, 4));
  DeviceArray<int> in{std::vector<int>(count)};
  hc::Transfer ring(job.comm, {hc::send(out, {.to = next}), hc::receive(in, {.from = previous})}, options);
  ring.start(job.streams);
  finish(ring);
  job.wait();
  CHECK(in.read() == data_of<int>(previous, count, 4));
}

}  // namespace release
