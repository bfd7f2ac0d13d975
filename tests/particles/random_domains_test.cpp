// Seeded random boxes, cuts, reaches and motions. HALOCLINE_TEST_BOXES sets how many.
#include "swarm.hpp"

namespace {

double between(Dice& dice, double low, double high) { return low + (high - low) * dice.below(1000001) / 1e6; }

// Some lie on each other or on a face of the box, which leaves a domain without any volume.
std::vector<double> random_cuts(Dice& dice, int domains) {
  std::vector<double> cuts;
  for (int i = 1; i < domains; ++i)
    cuts.push_back(dice.below(3) == 0 ? dice.below(5) / 4.0 : between(dice, 0, 1));
  std::ranges::sort(cuts);
  return cuts;
}

template <int N>
hc::ParticleOptions<N> random_options(Dice& dice, int ranks) {
  hc::ParticleOptions<N> options;
  const bool is_triclinic = dice.below(2) == 0;
  for (int a = 0; a < N; ++a) {
    options.box.edges[a][a] = dice.below(2) == 0 ? 4 + dice.below(5) : between(dice, 4, 9);
    for (int k = 0; k < N && is_triclinic; ++k)
      options.box.edges[a][k] += k == a ? 0 : between(dice, -1.5, 1.5);
    options.box.origin[a] = dice.below(2) == 0 ? 0 : between(dice, -20, 20);
    options.periodic[a] = dice.below(4) > 0;
  }
  // Some reach past the whole box.
  options.reach = dice.below(8) == 0 ? between(dice, 3, 5.5) : between(dice, 0, 2);
  options.skin = dice.below(3) == 0 ? 0 : between(dice, 0.05, 0.6);
  options.shell = dice.below(2) == 0 ? hc::Shell::full : hc::Shell::half;
  if (dice.below(3) == 0) return options;
  options.ranks.fill(1);
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) options.ranks[dice.below(N)] *= factor;
  }
  for (int a = 0; a < N && dice.below(3) > 0; ++a) options.cuts[a] = random_cuts(dice, options.ranks[a]);
  return options;
}

// They may lie in a clump, on cuts and faces, a hair outside the box, or many boxes away.
template <int N>
Table<Particle> random_particles(Dice& dice, const hc::ParticleOptions<N>& options, int ranks) {
  const Space space(options.box, options.periodic, 0);
  const int count = dice.below(10) == 0 ? dice.below(3) : options.reach > 2 ? 40 : 40 + dice.below(120);
  const int holders = dice.below(3) == 0 ? 1 : ranks;
  const double clump = dice.below(4) == 0 ? 0.3 : 1;
  Table<Particle> table(ranks);
  for (int id = 0; id < count; ++id) {
    Triple s{};
    for (int a = 0; a < N; ++a) {
      const double awkward[] = {dice.below(5) / 4.0, -1e-9, 1 - 1e-9, -1e-17, between(dice, -30, 30)};
      s[a] = dice.below(6) == 0 ? awkward[dice.below(5)] : between(dice, 0, clump);
    }
    table[ranks - 1 - dice.below(holders)].push_back({id, space.point(s)});
  }
  return table;
}

// A twin on the CPU, with other rooms, must have the same particles in the same order, and the same sums.
template <int N, class Real>
void try_random_box(const Job& job, Dice& dice) {
  const hc::ParticleOptions<N> options = random_options<N>(dice, job.comm.size());
  const Table<Particle> first = random_particles(dice, options, job.comm.size());
  const auto storage = static_cast<Storage>(dice.below(3));
  hc::ParticleOptions<N> tight = options;
  tight.spare = 0;
  tight.spare_particles = 0;
  Swarm<N, Real> swarm(job.comm, job.streams, options, first, storage);
  Swarm<N, Real> twin(job.comm.on_host(), std::vector<hc::Stream>(job.comm.local_size()), tight, first,
                      storage);
  const auto on_both = [&](auto action) {
    action(swarm);
    action(twin);
    REQUIRE((swarm.read() == twin.read()));
  };
  for (int step = 1; step <= 3; ++step) {
    CAPTURE(step);
    swarm.rebuild();
    twin.halo.rebuild(twin.streams, twin.arrays);
    on_both([&](auto& each) {
      each.shake(-step, 0.28 * options.skin);
      if (step % 2 == 0) return each.halo.exchange(each.streams, each.positions);
      each.halo.start(each.streams, each.arrays);
      each.halo.finish(each.streams);
    });
    swarm.check_pairs();
    const auto sums = [&](auto& each) {
      return each.check_sums([&] {
        if (step % 2 == 1) return each.halo.accumulate(each.streams, hc::Op::sum, each.arrays);
        each.halo.start_accumulate(each.streams, hc::Op::sum, each.arrays);
        each.halo.finish(each.streams);
      });
    };
    const std::vector<double> found = sums(swarm);
    REQUIRE((found == sums(twin)));
    const double jump = std::array{0.1, 1.0, 20.0}[dice.below(3)];
    hc::Cuts<N> cuts = swarm.halo.cuts();
    for (std::vector<double>& of_axis : cuts) {
      if (dice.below(4) == 0) of_axis = random_cuts(dice, static_cast<int>(of_axis.size()) + 1);
    }
    on_both([&](auto& each) {
      each.shake(step, jump);
      each.halo.set_cuts(each.streams, cuts);
    });
  }
}

}  // namespace

TEST_CASE("random boxes give exactly the pairs of a brute-force search", "[random]") {
  const Job& job = Job::get(GENERATE(false, true));
  const int boxes = std::stoi(hc::detail::env("HALOCLINE_TEST_BOXES").value_or("24"));
  for (int box = 0; box < boxes; ++box) {
    const int seed = 100000 * job.comm.size() + box;
    CAPTURE(seed);
    Dice dice(seed);
    constexpr std::array kinds{try_random_box<3, float>, try_random_box<2, double>, try_random_box<3, double>,
                               try_random_box<2, float>};
    kinds[box % 4](job, dice);
  }
}
