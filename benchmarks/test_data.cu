#include "test_data.hpp"

#include <halocline/core/for_each.hpp>

namespace halocline::bench {
namespace {

HALOCLINE_HOST_DEVICE float real_at(std::uint64_t seed, std::int64_t index) {
  return static_cast<float>(1 + (word_at(seed, index) >> 48U));
}

struct CellValues {
  Index<3> origin;
  Index<3> period;
  std::uint64_t seed;

  HALOCLINE_HOST_DEVICE double operator()(const Index<3>& cell) const {
    std::int64_t index = 0;
    for (int axis = 0; axis < 3; ++axis)
      index = index * period[axis] + (origin[axis] + cell[axis] + period[axis]) % period[axis];
    return static_cast<double>(word_at(seed, index) >> 12U);
  }
};

CellValues cell_values(const Subdomain& domain, int round, int field) {
  return {domain.origin, domain.global_cells, data_seed(round, 0, field)};
}

}  // namespace

void fill_words(const Job& job, Span<std::uint64_t> words, std::uint64_t seed) {
  for_each(job.device, job.stream, words.size(),
           [=] HALOCLINE_HOST_DEVICE(std::int64_t i) { words.data()[i] = word_at(seed, i); });
}

void fill_summands(const Job& job, Span<double> values, int round) {
  const double weight = job.rank + 1;
  const std::uint64_t seed = data_seed(round, 0, 0);
  for_each(job.device, job.stream, values.size(),
           [=] HALOCLINE_HOST_DEVICE(std::int64_t i) { values.data()[i] = weight * real_at(seed, i); });
}

void fill_reals(const Job& job, Span<float> values, std::uint64_t seed, std::size_t first) {
  const auto offset = static_cast<std::int64_t>(first);
  for_each(job.device, job.stream, values.size(),
           [=] HALOCLINE_HOST_DEVICE(std::int64_t i) { values.data()[i] = real_at(seed, offset + i); });
}

void fill_cells(const Job& job, const Subdomain& domain, const Box<3>& box, int round) {
  int field = 0;
  for (const View<double, 3>& view : domain.fields) {
    const CellValues values = cell_values(domain, round, field++);
    for_each(job.device, job.stream, box,
             [=] HALOCLINE_HOST_DEVICE(std::int64_t i, std::int64_t j, std::int64_t k) {
               view(i, j, k) = values({i, j, k});
             });
  }
}

void Checker::expect_words(Span<const std::uint64_t> words, std::uint64_t seed) {
  int* wrong = wrong_.data();
  for_each(job_.device, job_.stream, words.size(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (words.data()[i] != word_at(seed, i)) *wrong = 1;
  });
}

void Checker::expect_sums(Span<const double> sums, int round) {
  int* wrong = wrong_.data();
  const double weights = 0.5 * job_.size * (job_.size + 1);
  const std::uint64_t seed = data_seed(round, 0, 0);
  for_each(job_.device, job_.stream, sums.size(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (sums.data()[i] != weights * real_at(seed, i)) *wrong = 1;
  });
}

void Checker::expect_reals(Span<const float> values, std::uint64_t seed, std::size_t first) {
  int* wrong = wrong_.data();
  const auto offset = static_cast<std::int64_t>(first);
  for_each(job_.device, job_.stream, values.size(), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
    if (values.data()[i] != real_at(seed, offset + i)) *wrong = 1;
  });
}

void Checker::expect_cells(const Subdomain& domain, const Box<3>& box, int round) {
  int* wrong = wrong_.data();
  int field = 0;
  for (const View<double, 3>& view : domain.fields) {
    const CellValues values = cell_values(domain, round, field++);
    for_each(job_.device, job_.stream, box,
             [=] HALOCLINE_HOST_DEVICE(std::int64_t i, std::int64_t j, std::int64_t k) {
               if (view(i, j, k) != values({i, j, k})) *wrong = 1;
             });
  }
}

bool Checker::passed() {
  const bool device_agrees = wrong_.to_host(job_.stream).front() == 0;
  detail::zero_bytes(job_.device, job_.stream, wrong_.data(), sizeof(int));
  return std::exchange(right_, true) && device_agrees;
}

void sweep(const Job& job, Span<double> values) {
  for_each(job.device, job.stream, values.size(),
           [=] HALOCLINE_HOST_DEVICE(std::int64_t i) { values.data()[i] = 0.5 * values.data()[i] + 1; });
}

}  // namespace halocline::bench
