// The Coulomb forces on ions in a periodic box, with the work divided as GROMACS divides it:
//
//   mpiexec -n 4 halocline-example-pp-pme
//
// Each particle (PP) rank owns a slab of the box, and computes the short-range forces with a halo of atoms.
// Meanwhile PME ranks compute the long-range forces. To stay short, they sum Ewald's waves directly, where a
// real code has a mesh and an FFT. A job of one rank does both parts itself.
// The physics comes first; for the communication, start at main() and run_pp_rank().
#include <halocline/halocline.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <optional>
#include <vector>

namespace hc = halocline;

constexpr int side = 6;  // of the box, which has one atom in each unit cube
constexpr int atom_count = side * side * side;
constexpr double cutoff = 2.5;
static_assert(2 * cutoff <= side, "the check at the end counts only the nearest image of an atom");
constexpr double skin = 0.5;                  // the halo is this much wider, so that the atoms may move
constexpr int wave_count = 11 * 11 * 11 / 2;  // from -5 to 5 along each axis; k also stands for -k
constexpr int steps = 4;
constexpr double mobility = 0.005;  // a step moves an atom by this times its force
constexpr double pi = std::numbers::pi;

struct Vec {
  using value_type = double;  // tells the library what to add in shifts and sums
  double x = 0, y = 0, z = 0;
};
HALOCLINE_HOST_DEVICE Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HALOCLINE_HOST_DEVICE Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HALOCLINE_HOST_DEVICE Vec operator*(double s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
HALOCLINE_HOST_DEVICE double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

// The physics: a disordered salt crystal, and the two parts of Ewald's sum.
double charge(int id) { return (id / (side * side) + id / side + id) % 2 == 0 ? 1 : -1; }
Vec first_position(int id) {
  const auto at = [&](int cube, int seed) { return cube % side + 0.5 + 0.25 * std::sin(seed * id + seed); };
  return {at(id / (side * side), 17), at(id / side, 29), at(id, 43)};
}
HALOCLINE_HOST_DEVICE double nearest_image(double d) { return d - side * round(d / side); }
HALOCLINE_HOST_DEVICE Vec pair_force(Vec d, double charges) {
  const double r = sqrt(dot(d, d));
  return r < cutoff ? charges * (erfc(r) / r + 2 / sqrt(pi) * exp(-r * r)) / (r * r) * d : Vec{};
}
HALOCLINE_HOST_DEVICE Vec wave(std::int64_t index, double box) {
  const auto along = [](std::int64_t digit) { return static_cast<double>(digit % 11 - 5); };
  return 2 * pi / box * Vec{along(index / 121), along(index / 11), along(index)};
}
// `cosines` and `sines` are the sums of q cos(k·x) and q sin(k·x) over all atoms.
HALOCLINE_HOST_DEVICE Vec wave_force(Vec k, double box, Vec x, double q, double cosines, double sines) {
  const double strength = 8 * pi / (box * box * box) * exp(-dot(k, k) / 4) / dot(k, k);
  return q * strength * (sin(dot(k, x)) * cosines - cos(dot(k, x)) * sines) * k;
}

// What the PP ranks announce before each step. A real code adds flags, such as whether it wants energies.
struct Header {
  double box;
};
using Channel = hc::PmeChannel<Header, Vec, double>;

// The long-range forces. Each rank of `comm` holds some of the atoms.
struct LongRange {
  hc::Communicator comm;
  hc::Buffer<double> sums{comm.device(), 2 * wave_count};
  hc::AllReduce<double> over_ranks{comm, 2 * wave_count};

  void compute(hc::Stream stream, double box, const Channel::Atoms& atoms) {
    const auto x = atoms.coordinates;
    const auto q = atoms.charges;
    const auto f = atoms.forces;
    const auto sum = sums.span();
    hc::for_each(comm.device(), stream, wave_count, [=] HALOCLINE_HOST_DEVICE(std::int64_t w) {
      const Vec k = wave(w, box);
      sum[2 * w] = sum[2 * w + 1] = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        sum[2 * w] += q[i] * cos(dot(k, x[i]));
        sum[2 * w + 1] += q[i] * sin(dot(k, x[i]));
      }
    });
    over_ranks.run(stream, sums, sums);
    hc::for_each(comm.device(), stream, std::ssize(x), [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
      f[i] = {};
      for (std::int64_t w = 0; w < wave_count; ++w)
        f[i] = f[i] + wave_force(wave(w, box), box, x[i], q[i], sum[2 * w], sum[2 * w + 1]);
    });
  }
};

// A PME rank serves the steps that its PP ranks announce, until they stop it.
void run_pme_rank(const hc::Communicator& pme, hc::Stream stream, Channel& channel) {
  LongRange long_range{pme};
  while (const std::optional<Header> header = channel.next(stream)) {
    channel.exchange_coordinates(stream);
    long_range.compute(stream, header->box, channel.atoms());
    channel.exchange_forces(stream);
  }
  pme.synchronize(stream);
}

// The same steps for the whole box on one CPU core, without the library. Returns the last forces.
std::vector<Vec> serial_forces() {
  std::vector<Vec> x(atom_count), f(atom_count);
  for (int i = 0; i < atom_count; ++i) x[i] = first_position(i);
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < atom_count; ++i) {
      f[i] = {};
      for (int j = 0; j < atom_count; ++j) {
        const Vec d = x[i] - x[j];
        const Vec nearest{nearest_image(d.x), nearest_image(d.y), nearest_image(d.z)};
        if (j != i) f[i] = f[i] + pair_force(nearest, charge(i) * charge(j));
      }
    }
    for (int w = 0; w < wave_count; ++w) {
      const Vec k = wave(w, side);
      double cosines = 0, sines = 0;
      for (int i = 0; i < atom_count; ++i) cosines += charge(i) * std::cos(dot(k, x[i]));
      for (int i = 0; i < atom_count; ++i) sines += charge(i) * std::sin(dot(k, x[i]));
      for (int i = 0; i < atom_count; ++i) f[i] = f[i] + wave_force(k, side, x[i], charge(i), cosines, sines);
    }
    for (int i = 0; i < atom_count; ++i) x[i] = x[i] + mobility * f[i];
  }
  return f;
}

// A PP rank. `channel` is null in a job without PME ranks. Returns how many of its atoms have the right
// force.
int run_pp_rank(const hc::Communicator& pp, hc::Stream stream, Channel* channel) {
  // The ghosts are only the atoms above the slab, so that just one rank computes each pair. Those beyond the
  // end of the box are periodic images, which the halo shifts by the side of the box.
  const double low = static_cast<double>(side) * pp.rank() / pp.size();
  const double high = static_cast<double>(side) * (pp.rank() + 1) / pp.size();
  std::vector<std::int64_t> ids, ghost_ids;
  std::vector<hc::Shift> shifts;
  std::vector<Vec> positions;
  std::vector<double> charges;
  for (int id = 0; id < atom_count; ++id) {
    const Vec at = first_position(id);
    if (low <= at.x && at.x < high) {
      ids.push_back(id);
      positions.push_back(at);
      charges.push_back(charge(id));
    }
    for (const double shift : {0, side}) {
      if (at.x + shift < high || at.x + shift >= high + cutoff + skin) continue;
      ghost_ids.push_back(id);
      shifts.push_back({shift, 0, 0});
    }
  }

  // The arrays hold the rank's own atoms and then the ghosts. The library finds the owner of each ghost.
  const auto map = hc::IndexMap::from_ids(pp, ids, ghost_ids, shifts);
  const std::size_t owned = ids.size();
  hc::Buffer<Vec> x(pp.device(), map.size()), f(pp.device(), map.size()), long_f(pp.device(), owned);
  hc::Buffer<double> q(pp.device(), map.size());
  const Channel::Atoms own{x.span().subspan(0, owned), q.span().subspan(0, owned), long_f};
  hc::copy(pp.device(), stream, positions, x.span().subspan(0, owned));
  hc::copy(pp.device(), stream, charges, q.span().subspan(0, owned));
  hc::IndexHalo<hc::Shifted<Vec>, double> atom_halo(map, x, q);
  hc::IndexHalo<Vec> force_halo(map, f, {.reverse = true});
  if (channel != nullptr) channel->replan(stream, own);  // sends the counts and the charges

  const hc::Span<Vec> xs = x.span(), fs = f.span(), long_fs = long_f.span();  // kernels take these by value
  const hc::Span<const double> qs = q.span();
  const auto short_range = [=] HALOCLINE_HOST_DEVICE(std::size_t i) {
    fs[i] = {};
    const std::size_t partners = i < owned ? xs.size() : owned;  // pairs of two ghosts belong to other ranks
    for (std::size_t j = 0; j < partners; ++j) {
      const Vec d = xs[i] - xs[j];  // along x, the ghosts are the periodic images
      if (j != i) fs[i] = fs[i] + pair_force({d.x, nearest_image(d.y), nearest_image(d.z)}, qs[i] * qs[j]);
    }
  };
  const auto move = [=] HALOCLINE_HOST_DEVICE(std::size_t i) {
    fs[i] = fs[i] + long_fs[i];
    xs[i] = xs[i] + mobility * fs[i];
  };

  std::optional<LongRange> long_range;
  if (channel == nullptr) long_range = LongRange{pp};
  for (int step = 0; step < steps; ++step) {
    if (channel != nullptr) {  // first, so that the PME rank works while this one does
      channel->announce({.box = side});
      channel->exchange_coordinates(stream);
    }
    atom_halo.exchange(stream, x, q);
    hc::for_each(pp.device(), stream, std::ssize(x), short_range);
    force_halo.accumulate(stream, hc::Op::sum, f);  // adds the force on each ghost to its owner's atom
    if (channel != nullptr) {
      channel->exchange_forces(stream);  // into long_f
    } else {
      long_range->compute(stream, side, own);
    }
    hc::for_each(pp.device(), stream, std::ssize(ids), move);
  }
  if (channel != nullptr) channel->stop();
  pp.synchronize(stream);

  const std::vector<Vec> found = f.to_host(stream);
  const std::vector<Vec> expected = serial_forces();
  int right = 0;
  for (std::size_t i = 0; i < owned; ++i) {
    const Vec error = found[i] - expected[ids[i]];
    if (std::sqrt(dot(error, error)) < 1e-10) ++right;
  }
  return right;
}

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::OwnedStream stream(comm.device());

  // A quarter of the ranks do PME. Each role gets a communicator, which only the ranks of that role hold.
  const int pme_ranks = comm.size() == 1 ? 0 : std::max(1, comm.size() / 4);
  const auto layout = hc::RoleLayout::pp_pme(comm.size(), pme_ranks);
  const std::optional<hc::Communicator> pp = hc::role_communicator(comm, layout, hc::Role::pp);
  const std::optional<hc::Communicator> pme = hc::role_communicator(comm, layout, hc::Role::pme);
  std::optional<Channel> channel;
  if (pme_ranks > 0) channel.emplace(comm, layout);

  int right = 0;
  if (pp) right = run_pp_rank(*pp, stream, channel ? &*channel : nullptr);
  if (pme) run_pme_rank(*pme, stream, *channel);

  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_SUM, comm.mpi());
  if (comm.rank() == 0) {
    std::printf("%s, %d of %d forces equal the serial ones: %s\n", to_string(layout).c_str(), right,
                atom_count, right == atom_count ? "right" : "WRONG");
  }
  return right == atom_count ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
