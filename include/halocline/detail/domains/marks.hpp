// Turns the bitmap that the particles have marked into their places in lists. See pass.hpp.
#pragma once

#include <halocline/detail/domains/pass.hpp>

namespace halocline::detail {

HALOCLINE_HOST_DEVICE inline int count_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return __builtin_popcount(word);
#endif
}

HALOCLINE_HOST_DEVICE inline std::int64_t marked_words(const Pass& pass) {
  return (pass.state->counts.owned + Marks::word - 1) / Marks::word;
}

HALOCLINE_HOST_DEVICE inline std::int64_t marked_groups(const Pass& pass) {
  return (marked_words(pass) + Marks::group - 1) / Marks::group;
}

HALOCLINE_HOST_DEVICE inline std::uint32_t& word_of(const Marks& marks, int row, std::int64_t word) {
  return marks.bits[row * marks.groups * Marks::group + word];
}

HALOCLINE_HOST_DEVICE inline std::uint32_t bit_of(std::int64_t particle) {
  return 1U << static_cast<unsigned>(particle) % Marks::word;
}

// Every item of a word must call it, also those past the last particle. On a GPU they are one warp.
HALOCLINE_HOST_DEVICE inline void mark(const Marks& marks, int row, std::int64_t particle, bool is_in) {
  std::uint32_t& word = word_of(marks, row, particle / Marks::word);
#ifdef __CUDA_ARCH__
  const std::uint32_t votes = __ballot_sync(0xffffffffU, is_in);
  if (bit_of(particle) == 1) word = votes;
#else
  word = (word & ~bit_of(particle)) | bit_of(particle) * static_cast<std::uint32_t>(is_in);
#endif
}

HALOCLINE_HOST_DEVICE inline bool is_marked(const Marks& marks, int row, std::int64_t particle) {
  return (word_of(marks, row, particle / Marks::word) & bit_of(particle)) != 0;
}

HALOCLINE_HOST_DEVICE inline std::uint32_t members(const Marks& marks, const ParticleList& list,
                                                   std::int64_t word) {
  return word_of(marks, list.rows[0], word) & word_of(marks, list.rows[1], word) &
         word_of(marks, list.rows[2], word);
}

// How many particles of a list come before `particle`.
HALOCLINE_HOST_DEVICE inline std::int64_t place_in(const Pass& pass, int list, std::int64_t particle) {
  const Marks& marks = pass.marks;
  const std::int64_t word = particle / Marks::word;
  return marks.before_group[list * marks.groups + word / Marks::group] +
         marks.before_word[list * marks.groups * Marks::group + word] +
         count_bits(members(marks, pass.routes.list[list], word) & (bit_of(particle) - 1));
}

// Values that a GPU loads or stores in wide words, with all of those in flight together.
template <class T>
struct alignas(16) OfGroup {
  T at[Marks::group];

  HALOCLINE_HOST_DEVICE static OfGroup load(const T* first) {
    return *reinterpret_cast<const OfGroup*>(first);
  }
  HALOCLINE_HOST_DEVICE void store(T* first) const { *reinterpret_cast<OfGroup*>(first) = *this; }
};

// An item is one group of one list. It leaves its total in `before_group`.
HALOCLINE_HOST_DEVICE inline void count_group(const Pass& pass, std::int64_t item) {
  const Marks& marks = pass.marks;
  const std::int64_t list = item / marked_groups(pass);
  const std::int64_t group = item % marked_groups(pass);
  const std::int64_t first = group * Marks::group;
  const std::int64_t words = marked_words(pass) - first;
  const std::int32_t (&rows)[3] = pass.routes.list[list].rows;
  const auto row = [&](int axis) { return OfGroup<std::uint32_t>::load(&word_of(marks, rows[axis], first)); };
  const OfGroup<std::uint32_t> x = row(0);
  const OfGroup<std::uint32_t> y = row(1);
  const OfGroup<std::uint32_t> z = row(2);
  OfGroup<std::uint16_t> before;
  std::int32_t sum = 0;
  for (int i = 0; i < Marks::group; ++i) {
    before.at[i] = static_cast<std::uint16_t>(sum);
    sum += i < words ? count_bits(x.at[i] & y.at[i] & z.at[i]) : 0;
  }
  before.store(marks.before_word + list * marks.groups * Marks::group + first);
  marks.before_group[list * marks.groups + group] = sum;
}

HALOCLINE_HOST_DEVICE inline void scan_list(const Pass& pass, std::int64_t list) {
  const std::int64_t groups = marked_groups(pass);
  std::int32_t sum = 0;
  for (std::int64_t first = 0; first < groups; first += Marks::group) {
    std::int32_t* const place = pass.marks.before_group + list * pass.marks.groups + first;
    OfGroup<std::int32_t> values = OfGroup<std::int32_t>::load(place);
    for (int i = 0; i < Marks::group; ++i) {
      const std::int32_t total = i < groups - first ? values.at[i] : 0;
      values.at[i] = sum;
      sum += total;
    }
    values.store(place);
  }
  pass.routes.totals[list] = sum;
}

HALOCLINE_HOST_DEVICE inline void tally_list(const Pass& pass, std::int64_t list) {
  std::int64_t sum = 0;
  for (std::int64_t earlier = 0; earlier < list; ++earlier) sum += pass.routes.totals[earlier];
  pass.routes.begins[list] = sum;
  if (list == 0) pass.state->ghost_groups = 0;
}

}  // namespace halocline::detail
