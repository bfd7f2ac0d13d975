#include "by_hand/mpi.hpp"

#include <halocline/core/buffer.hpp>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace halocline::bench {

// post() and wait() are separate calls, which the MPI checker cannot follow.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)
MpiMessages::MpiMessages(const Job& job, Direction direction, std::vector<RawMessage> messages,
                         Requests requests, int tag)
    : comm_(job.mpi),
      direction_(direction),
      messages_(std::move(messages)),
      persistent_(requests == Requests::persistent),
      tag_(tag),
      requests_(messages_.size(), MPI_REQUEST_NULL) {
  for (std::size_t i = 0; i < messages_.size(); ++i) {
    const auto [data, bytes, peer] = messages_[i];
    if (!std::in_range<int>(bytes)) detail::misuse("one MPI message cannot hold ", bytes, " bytes");
    if (!persistent_) continue;
    if (direction_ == Direction::send) {
      MPI_Send_init(data, static_cast<int>(bytes), MPI_BYTE, peer, tag_, comm_, &requests_[i]);
    } else {
      MPI_Recv_init(data, static_cast<int>(bytes), MPI_BYTE, peer, tag_, comm_, &requests_[i]);
    }
  }
}

MpiMessages::~MpiMessages() {
  for (MPI_Request& request : requests_) {
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  }
}

void MpiMessages::post() {
  // MPI_Startall may start them in any order, and the order is what pairs messages to one peer.
  for (std::size_t i = 0; i < messages_.size(); ++i) {
    const auto [data, bytes, peer] = messages_[i];
    if (persistent_) {
      MPI_Start(&requests_[i]);
    } else if (direction_ == Direction::send) {
      MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, peer, tag_, comm_, &requests_[i]);
    } else {
      MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, peer, tag_, comm_, &requests_[i]);
    }
  }
}

void MpiMessages::wait() {
  if (requests_.empty()) return;
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

void wait_for_stream(const Job& job, [[maybe_unused]] Stream stream) {
  if (job.device.is_gpu()) HALOCLINE_CUDA(cudaStreamSynchronize(stream));
}

std::string mpi_path(const Job& job, Requests requests) {
  return detail::cat(job.device.is_gpu() ? "GPU-aware MPI" : "MPI",
                     requests == Requests::persistent ? ", persistent" : "");
}

namespace {

class MpiExchange final : public Exchange {
 public:
  MpiExchange(const Job& job, Traffic traffic, Requests requests)
      : job_(job),
        traffic_(std::move(traffic)),
        path_(mpi_path(job, requests)),
        sends_(job, MpiMessages::Direction::send, traffic_.sends, requests),
        receives_(job, MpiMessages::Direction::receive, traffic_.receives, requests),
        inbox_free_(job.device),
        side_(job.device) {}

  void run(Stream stream) override {
    pack(stream);
    transfer(stream);
    traffic_.run(Phase::unpack, stream);
  }

  void start(Stream stream) override { pack(side_.fork(stream)); }

  void finish(Stream stream) override {
    transfer(side_.get());
    if (traffic_.run(Phase::unpack, side_.get())) side_.join(stream);
  }

  bool run_only(Phase phase, Stream stream) override { return traffic_.run(phase, stream); }

  [[nodiscard]] Description describe() const override { return {path_, false, traffic_.buffer_bytes}; }

 private:
  void pack(Stream stream) {
    if (!traffic_.pack) return;
    inbox_free_.record(stream);
    traffic_.pack(stream);
  }

  void transfer(Stream stream) {
    if (traffic_.pack) {
      // The receives are posted while the pack kernel runs, once the last unpack has left their buffer.
      if (job_.device.is_gpu()) HALOCLINE_CUDA(cudaEventSynchronize(inbox_free_.get()));
      receives_.post();
      wait_for_stream(job_, stream);
    } else {
      wait_for_stream(job_, stream);
      receives_.post();
    }
    sends_.post();
    receives_.wait();
    sends_.wait();
  }

  Job job_;
  Traffic traffic_;
  std::string path_;
  MpiMessages sends_;
  MpiMessages receives_;
  Event inbox_free_;
  SideStream side_;
};

// Over UCX, Open MPI can move GPU memory without knowing it for such. It would then add on the host, and
// crash.
bool mpi_reduces_gpu_memory() {
#if defined(MPIX_CUDA_AWARE_SUPPORT)
  return MPIX_Query_cuda_support() != 0;
#elif defined(OPEN_MPI)
  return false;
#else
  return true;
#endif
}

class MpiAllReduce final : public Exchange {
 public:
  MpiAllReduce(const Job& job, Span<const double> in, Span<double> out)
      : job_(job),
        in_(in),
        out_(out),
        host_(job.device, job.device.is_gpu() && !mpi_reduces_gpu_memory() ? in.size() : 0) {}

  void run(Stream stream) override {
    const int count = static_cast<int>(in_.size());
    if (host_.size() == 0) {
      wait_for_stream(job_, stream);
      MPI_Allreduce(in_.data(), out_.data(), count, MPI_DOUBLE, MPI_SUM, job_.mpi);
      return;
    }
    copy(job_.device, stream, in_, host_);
    wait_for_stream(job_, stream);
    MPI_Allreduce(MPI_IN_PLACE, host_.data(), count, MPI_DOUBLE, MPI_SUM, job_.mpi);
    copy(job_.device, stream, host_, out_);
  }

  [[nodiscard]] Description describe() const override {
    return {host_.size() == 0 ? mpi_path(job_, Requests::immediate) : "MPI through pinned memory", false,
            static_cast<std::int64_t>(host_.size() * sizeof(double))};
  }

 private:
  Job job_;
  Span<const double> in_;
  Span<double> out_;
  PinnedBuffer<double> host_;
};

}  // namespace

std::unique_ptr<Exchange> mpi_exchange(const Job& job, Traffic traffic, Requests requests) {
  return std::make_unique<MpiExchange>(job, std::move(traffic), requests);
}

std::unique_ptr<Exchange> mpi_all_reduce(const Job& job, Span<const double> in, Span<double> out) {
  return std::make_unique<MpiAllReduce>(job, in, out);
}

}  // namespace halocline::bench
