// The ranks of a test. Every process makes up the whole job's data from one seed, and so knows every answer.
#pragma once

#include <halocline/comm/communicator.hpp>
#include <halocline/core/buffer.hpp>
#include <halocline/detail/core/variables.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>

namespace hc = halocline;

using Float3 = std::array<float, 3>;
using Double4 = std::array<double, 4>;
// One vector for each rank of the job.
template <class T>
using Table = std::vector<std::vector<T>>;

#define REQUIRE_REFUSED(call, Kind, words) \
  REQUIRE_THROWS_MATCHES(call, hc::Kind,   \
                         Catch::Matchers::MessageMatches(Catch::Matchers::ContainsSubstring(words)))

class Job {
 public:
  // One rank in each process, or one in even processes and two in odd ones. They are made once, because
  // starting NCCL takes seconds.
  static Job& get(bool mixed = false) {
    std::optional<Job>& job = all()[mixed ? 1 : 0];
    if (!job) job.emplace(mixed);
    if (!job->obstacle_.empty()) SKIP(job->obstacle_);
    return *job;
  }
  static std::array<std::optional<Job>, 2>& all() {
    static std::array<std::optional<Job>, 2> jobs;
    return jobs;
  }

  explicit Job(bool mixed)
      : comm(MPI_COMM_WORLD, {.devices = mixed ? uneven_devices() : std::vector<hc::Device>()}) {
    for (int local = 0; local < comm.local_size(); ++local)
      streams.push_back(owned_.emplace_back(comm.device(local)));
    // NCCL takes two ranks of one process on one GPU only in some set-ups.
    if (mixed && hc::detail::env("HALOCLINE_TRANSPORT") == "nccl")
      obstacle_ = comm.why_not(hc::Transport::nccl);
  }

  // The rows of this process's ranks.
  template <class T>
  std::vector<T> own(const std::vector<T>& table) const {
    return {table.begin() + comm.rank(0), table.begin() + comm.rank(0) + comm.local_size()};
  }

  template <class T>
  void upload(const Table<T>& table, std::vector<hc::Buffer<T>>& buffers) const {
    for (int local = 0; local < comm.local_size(); ++local) {
      if (std::ssize(buffers) == local) buffers.emplace_back(comm.device(local));
      buffers[local].assign(streams[local], table[comm.rank(local)]);
    }
  }
  template <class T>
  std::vector<hc::Buffer<T>> upload(const Table<T>& table) const {
    std::vector<hc::Buffer<T>> buffers;
    upload(table, buffers);
    return buffers;
  }

  template <class T>
  bool holds(const std::vector<hc::Buffer<T>>& buffers, const Table<T>& table) const {
    comm.synchronize(streams);
    Table<T> found;
    for (int local = 0; local < comm.local_size(); ++local)
      found.push_back(buffers[local].to_host(streams[local]));
    return found == own(table);
  }

  hc::Communicator comm;
  hc::Streams streams;

 private:
  static std::vector<hc::Device> uneven_devices() {
    const hc::Communicator plain(MPI_COMM_WORLD);
    return std::vector<hc::Device>(1 + plain.process() % 2, plain.device());
  }

  std::vector<hc::OwnedStream> owned_;
  std::string obstacle_;
};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  int below(std::size_t end) { return static_cast<int>(engine_() % end); }

  // Reals have many magnitudes, so that the order of a sum shows in its bits.
  template <class T>
  T value() {
    T result{};
    if constexpr (std::is_floating_point_v<T>) {
      result = std::ldexp(static_cast<T>(below(2000001) - 1000000) / 7, below(12) - 20);
    } else if constexpr (std::is_integral_v<T>) {
      result = static_cast<T>(below(1000000));
    } else {
      for (auto& number : result) number = value<typename T::value_type>();
    }
    return result;
  }

  template <class T>
  Table<T> table(const std::vector<std::size_t>& sizes) {
    Table<T> rows;
    for (const std::size_t size : sizes) {
      for (T& element : rows.emplace_back(size)) element = value<T>();
    }
    return rows;
  }

  // Up to `most` for each rank, and none for the rank `empty`.
  std::vector<std::size_t> sizes(int ranks, std::size_t most, int empty) {
    std::vector<std::size_t> result;
    for (int rank = 0; rank < ranks; ++rank)
      result.push_back(rank == empty ? 0 : most / 2 + below(most / 2 + 1));
    return result;
  }

 private:
  std::mt19937 engine_;
};
