#include "by_hand/pme_round_trip.hpp"

namespace halocline::bench {
namespace {

constexpr int coordinate_tag = 1;
constexpr int force_tag = 2;
constexpr int header_tag = 3;

class MpiPmeRoundTrip final : public Exchange {
 public:
  MpiPmeRoundTrip(const Job& job, const Traffic& coordinates, const Traffic& forces, Requests requests)
      : job_(job),
        is_pme_(job.rank == job.size - 1),
        path_(mpi_path(job, requests)),
        sends_(job, MpiMessages::Direction::send, is_pme_ ? forces.sends : coordinates.sends, requests,
               is_pme_ ? force_tag : coordinate_tag),
        receives_(job, MpiMessages::Direction::receive, is_pme_ ? coordinates.receives : forces.receives,
                  requests, is_pme_ ? coordinate_tag : force_tag) {}

  // Each side waits for its stream once, before it sends: for the coordinates, or for the forces.
  void run(Stream stream) override {
    if (is_pme_) {
      receives_.post();
      receives_.wait();
      wait_for_stream(job_, stream);
      sends_.post();
    } else {
      wait_for_stream(job_, stream);
      sends_.post();
      receives_.post();
      receives_.wait();
    }
    sends_.wait();
  }

  [[nodiscard]] Description describe() const override { return {path_, false, 0}; }

 private:
  Job job_;
  bool is_pme_;
  std::string path_;
  MpiMessages sends_;
  MpiMessages receives_;
};

class WithStepHeader final : public Exchange {
 public:
  WithStepHeader(const Job& job, std::unique_ptr<Exchange> round_trip)
      : job_(job), round_trip_(std::move(round_trip)) {}

  void announce() override {
    StepHeader header{.step = ++step_};
    if (job_.rank == job_.size - 2)
      MPI_Send(&header, sizeof header, MPI_BYTE, job_.rank + 1, header_tag, job_.mpi);
    if (job_.rank != job_.size - 1) return;
    MPI_Recv(&header, sizeof header, MPI_BYTE, job_.rank - 1, header_tag, job_.mpi, MPI_STATUS_IGNORE);
    header.expect_step(step_);
  }

  void run(Stream stream) override { round_trip_->run(stream); }
  [[nodiscard]] Description describe() const override { return round_trip_->describe(); }

 private:
  Job job_;
  std::unique_ptr<Exchange> round_trip_;
  std::int64_t step_ = 0;
};

}  // namespace

std::unique_ptr<Exchange> mpi_pme_round_trip(const Job& job, const Traffic& coordinates,
                                             const Traffic& forces, Requests requests) {
  return std::make_unique<MpiPmeRoundTrip>(job, coordinates, forces, requests);
}

std::unique_ptr<Exchange> with_step_header(const Job& job, std::unique_ptr<Exchange> round_trip) {
  return std::make_unique<WithStepHeader>(job, std::move(round_trip));
}

}  // namespace halocline::bench
