// Molecular dynamics of a Lennard-Jones liquid in a periodic box:
//
//   mpiexec -n 4 halocline-example-lennard-jones
//
// A ParticleHalo gives each rank the atoms of one domain, and ghosts of the atoms around it. To stay short, a
// rank tries all pairs of its atoms, where a real code would make a neighbour list after each rebuild.
#include <halocline/particles.hpp>

#include <cmath>
#include <cstdio>
#include <vector>

namespace hc = halocline;

constexpr int row = 7;  // atoms along an edge of the box
constexpr int atom_count = row * row * row;
constexpr double side = 1.1 * row;
constexpr double cutoff = 2.5;
constexpr double dt = 0.004;
constexpr int steps = 100;

struct Vec {
  using value_type = double;  // tells the library what to add in shifts and sums
  double x = 0, y = 0, z = 0;
};
HALOCLINE_HOST_DEVICE Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HALOCLINE_HOST_DEVICE Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HALOCLINE_HOST_DEVICE Vec operator*(double s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
HALOCLINE_HOST_DEVICE double square(Vec a) { return a.x * a.x + a.y * a.y + a.z * a.z; }

HALOCLINE_HOST_DEVICE Vec pair_force(Vec d) {
  const double r2 = square(d), r6 = r2 * r2 * r2;
  return r2 < cutoff * cutoff ? 24 * (2 / r6 - 1) / (r6 * r2) * d : Vec{};
}
Vec first_position(int id) {
  const auto at = [](int place) { return side * (place % row) / row; };
  return {at(id / (row * row)), at(id / row), at(id)};
}
Vec first_velocity(int id) {
  return 2 * Vec{std::sin(17 * id), std::sin(29 * id + 1), std::sin(43 * id + 2)};
}

// The same steps for the whole box on one CPU core, without the library. Returns the last velocities.
std::vector<Vec> serial_velocities() {
  const auto nearest = [](double d) { return d - side * std::round(d / side); };
  std::vector<Vec> x(atom_count), v(atom_count);
  for (int i = 0; i < atom_count; ++i) x[i] = first_position(i), v[i] = first_velocity(i);
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < atom_count; ++i) {
      for (int j = 0; j < atom_count; ++j) {
        const Vec d = x[i] - x[j];
        if (j != i) v[i] = v[i] + dt * pair_force({nearest(d.x), nearest(d.y), nearest(d.z)});
      }
    }
    for (int i = 0; i < atom_count; ++i) x[i] = x[i] + dt * v[i];
  }
  return v;
}

int main(int argc, char** argv) try {
  const hc::Runtime runtime(argc, argv);
  const hc::Communicator comm(MPI_COMM_WORLD);
  const hc::OwnedStream stream(comm.device());

  // A rank may begin with any atoms. The first rebuild takes each to the rank that owns its place.
  std::vector<int> ids;
  std::vector<Vec> positions, velocities;
  for (int i = comm.rank(); i < atom_count; i += comm.size()) {
    ids.push_back(i);
    positions.push_back(first_position(i));
    velocities.push_back(first_velocity(i));
  }
  hc::Buffer<int> id(comm.device());
  hc::Buffer<Vec> x(comm.device()), v(comm.device()), f(comm.device());
  id.assign(stream, ids);
  x.assign(stream, positions);
  v.assign(stream, velocities);

  // With a half shell, just one rank computes each pair. The skin lets the ghosts serve for several steps.
  hc::ParticleHalo<3> halo(comm, ids.size(),
                           {.box = hc::SimulationBox<3>::orthogonal({side, side, side}),
                            .periodic = {true, true, true},
                            .reach = cutoff,
                            .skin = 0.3,
                            .shell = hc::Shell::half});
  const std::vector arrays{hc::positions(x), hc::owned(v), hc::owned(id, {.components = 1}), hc::summed(f)};
  const hc::ParticleCounts* const counts = halo.device_counts();

  int rebuilds = 0;
  for (int step = 0; step < steps; ++step) {
    if (halo.needs_rebuild(stream, arrays)) {
      halo.rebuild(stream, arrays);  // moves atoms to their owners, and chooses and fills the ghosts
      ++rebuilds;
    } else {
      halo.exchange(stream, arrays);  // brings the ghosts' positions up to date
    }
    // A rebuild makes the buffers grow when they need room, so their spans are taken after it.
    const hc::Span<Vec> xs = x.span(), vs = v.span(), fs = f.span();
    const auto room = static_cast<std::int64_t>(halo.room());
    hc::for_each(comm.device(), stream, room, [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
      const std::int64_t all = counts->owned + counts->ghosts;
      if (i >= all) return;
      const std::int64_t partners = i < counts->owned ? all : counts->owned;  // two ghosts are no pair here
      Vec sum;
      for (std::int64_t j = 0; j < partners; ++j) sum = j == i ? sum : sum + pair_force(xs[i] - xs[j]);
      fs[i] = sum;
    });
    halo.accumulate(stream, hc::Op::sum, arrays);  // adds the force on each ghost to its owner's atom
    hc::for_each(comm.device(), stream, room, [=] HALOCLINE_HOST_DEVICE(std::int64_t i) {
      if (i >= counts->owned) return;
      vs[i] = vs[i] + dt * fs[i];
      xs[i] = xs[i] + dt * vs[i];
    });
  }

  const std::vector<Vec> expected = serial_velocities();
  const std::int64_t owned = halo.counts(stream).owned;
  ids = id.to_host(stream);
  velocities = v.to_host(stream);
  int right = 0;
  for (std::int64_t i = 0; i < owned; ++i) right += square(velocities[i] - expected[ids[i]]) < 1e-18 ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_SUM, comm.mpi());
  if (comm.rank() == 0) {
    std::printf("%d steps with %d rebuilds, %d of %d velocities equal the serial ones: %s\n", steps, rebuilds,
                right, atom_count, right == atom_count ? "right" : "WRONG");
  }
  return right == atom_count ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
