// Finds the cuts that share out the load evenly along each axis.
#pragma once

#include <halocline/detail/domains/domain_job.hpp>

#include <numeric>

namespace halocline::detail {

// How the load is spread along the axes, in equal bins of each layer of domains. It counts in integers, so
// that all ranks get the same sums.
class LoadProfile {
 public:
  explicit LoadProfile(const DomainLayout& layout) : layout_(layout) {
    for (int a = 0; a < 3; ++a) first_bin_[a + 1] = first_bin_[a] + layout.axis(a).domains() * bins_in_layer;
    loads_.resize(static_cast<std::size_t>(first_bin_[3]));
  }

  // `share` is the rank's load over the greatest of any rank.
  void add(Span<const Point> samples, double share) {
    constexpr double units = 1 << 30;
    for (int a = 0; a < 3; ++a) {
      const AxisLayout& axis = layout_.axis(a);
      const Vector<double> cuts = axis.cuts();
      for (std::size_t i = 0; i < samples.size(); ++i) {
        const double fraction = is_below(samples[i].at[a], huge_length) ? samples[i].at[a] : 0;
        const int layer = interval_of(fraction, cuts.data(), axis.domains());
        const double width = axis.lower_face(layer + 1) - axis.lower_face(layer);
        const double bin = width > 0 ? (fraction - axis.lower_face(layer)) / width * bins_in_layer : 0;
        loads_[first_bin_[a] + layer * bins_in_layer +
               static_cast<int>(std::clamp(bin, 0.0, bins_in_layer - 1.0))] +=
            std::llround(share * units / static_cast<double>(samples.size()));
      }
    }
  }

  // Collective. Without any load the cuts stay.
  Cuts<3> even_cuts(const ProcessGroup& group) {
    group.all_reduce(loads_.data(), first_bin_[3], MPI_INT64_T, MPI_SUM);
    Cuts<3> all;
    for (int a = 0; a < 3; ++a) {
      const AxisLayout& axis = layout_.axis(a);
      std::vector<double>& cuts = all[static_cast<std::size_t>(a)] = axis.cuts();
      const std::int64_t* const loads = &loads_[first_bin_[a]];
      const std::int64_t total =
          std::accumulate(loads, loads + axis.domains() * bins_in_layer, std::int64_t{0});
      std::int64_t before = 0;
      int bin = 0;
      for (std::size_t cut = 0; cut < cuts.size() && total > 0; ++cut) {
        const std::int64_t due = total / axis.domains() * static_cast<std::int64_t>(cut + 1);
        while (before + loads[bin] <= due) before += loads[bin++];
        const int layer = bin / bins_in_layer;
        const double within =
            (bin % bins_in_layer + static_cast<double>(due - before) / static_cast<double>(loads[bin])) /
            bins_in_layer;
        const double end = axis.lower_face(layer + 1);
        cuts[cut] = std::min(end, std::fma(within, end - axis.lower_face(layer), axis.lower_face(layer)));
      }
    }
    return all;
  }

 private:
  static constexpr int bins_in_layer = 256;

  const DomainLayout& layout_;
  int first_bin_[4]{};
  Vector<std::int64_t> loads_;
};

// Collective, inside a call.
inline Cuts<3> balanced_cuts(DomainJob& job, ParticleArrays arrays, const PerRank<double>& given) {
  constexpr std::int64_t most_samples = 16384;
  Vector<Vector<Point>> samples;
  Vector<double> loads;
  collectively(job.comm, "in ParticleHalo::balance", [&] {
    if (given.size() > 0) expect_per_rank("a load", given.size(), job.comm.local_size());
    for (int local = 0; local < job.comm.local_size(); ++local) {
      DomainRank& rank = job.rank(local);
      const std::int64_t owned = job.counts_of(rank).owned;
      const double load = loads.push_back(given.size() > 0 ? given[local] : static_cast<double>(owned));
      if (!is_below(load, huge_length) || load < 0)
        misuse("rank ", rank.number, " has the load ", load, ", but that must be 0 or more");
      rank.arrays.bind(arrays, position_uses);
      rank.arrays.expect_length(owned, "those that it owns");
      samples.push_back(rank.sample(std::min(owned, most_samples)));
    }
  });
  const ProcessGroup& group = job.context().group;
  const double greatest = group.max(*std::max_element(loads.begin(), loads.end()));
  LoadProfile profile(job.layout);
  for (std::size_t local = 0; local < loads.size() && greatest > 0; ++local)
    profile.add(samples[local], loads[local] / greatest);
  return profile.even_cuts(group);
}

}  // namespace halocline::detail
