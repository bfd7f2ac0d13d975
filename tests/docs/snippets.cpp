// Compiles the manual's snippets. Each function declares what its snippet takes for granted.
#include <halocline/fft.hpp>
#include <halocline/particles.hpp>

#include <cmath>

namespace hc = halocline;

namespace snippets {

using Vec3 = std::array<float, 3>;
using Ids = std::vector<std::int64_t>;

struct Step {
  hc::View<double, 3> u;
  hc::View<double, 3> next;
  HALOCLINE_HOST_DEVICE void operator()(std::int64_t i, std::int64_t j, std::int64_t k) const {
    next(i, j, k) = u(i - 1, j, k);
  }
};

void first_exchange(const hc::Communicator& comm, hc::Stream stream, int nz, int ny, int nx) {
#include "grids-1.inc"
}

void overlap(const hc::Communicator& comm, hc::Stream stream, const hc::Grid<3>& grid, hc::Halo& halo,
             hc::Field<double, 3>& density, hc::Field<double, 3>& next, hc::Field<float, 3>& pressure) {
#include "grids-2.inc"
}

void staggered(const hc::Grid<2>& grid) {
#include "grids-3.inc"
}

hc::View<float, 3> components(const hc::Grid<3>& grid, int count,
                              const std::vector<std::vector<int>>& d3q19) {
#include "grids-4.inc"
  return third;
}

void selections(const hc::Grid<2>& grid, hc::Stream stream, const std::vector<double*>& my_arrays,
                const std::vector<bool>& wanted) {
#include "grids-5.inc"
}

void walls(const hc::Communicator& comm, hc::Stream stream, int ny, int nx) {
#include "grids-6.inc"
}

void tripolar(const hc::Communicator& comm, hc::Stream stream, hc::Halo& halo, hc::Field<double, 2>& v,
              int rows, int columns, int opposite) {
#include "grids-7.inc"
}

void pencils(const hc::Communicator& comm, hc::Stream stream, int nz, int ny, int nx) {
#include "grids-8.inc"
}

void deep_halo(const hc::Communicator& comm, hc::Stream stream, int n, int depth, int steps) {
#include "grids-9.inc"
}

void collectives(const hc::Communicator& comm, hc::Stream stream) {
#include "messages-1.inc"
}

void several_gpus(int argc, char** argv) {
#include "messages-2.inc"
}

using Plane = hc::Field<double, 2>;
void in_a_graph(const hc::Communicator& comm, hc::Stream stream, hc::Halo& halo, Plane& u,
                hc::AllReduce<double>& sum, hc::Buffer<double>& norm) {
#include "rules-1.inc"
}

void whole_steps(hc::Halo& halo, hc::Stream stream, Plane& u, Plane& next, int steps) {
#include "time-steps-1.inc"
}

void with_a_norm(const hc::Communicator& comm, hc::Stream stream, const hc::Grid<2>& grid, Plane& a, Plane& b,
                 hc::AllReduce<double>& over_ranks) {
#include "time-steps-2.inc"
}

void saving(const hc::Halo& halo, const hc::AllReduce<double>& norm) {
#include "benchmarks-1.inc"
}

void index_halo(const hc::Communicator& comm, hc::Stream stream, const Ids& owned_ids, const Ids& ghost_ids,
                const std::vector<std::array<double, 3>>& ghost_shifts) {
#include "meshes-1.inc"
}

std::size_t own_lists(const hc::Communicator& comm, int left, int right, double length) {
#include "meshes-2.inc"
  return appended.size() + placed.size();
}

void run_time_arrays(const hc::IndexMap& map, hc::Stream stream, hc::Buffer<double>& xyz,
                     std::vector<hc::Buffer<float>>& tracers) {
#include "meshes-3.inc"
}

void sparse(const hc::Communicator& comm, hc::Stream stream, std::int64_t first_row, std::int64_t end_row,
            const Ids& ghost_columns) {
#include "meshes-4.inc"
}

void shared_nodes(const hc::Communicator& comm, hc::Stream stream, const Ids& ids, hc::Buffer<double>& fx,
                  hc::Buffer<double>& fy, hc::Span<double> fz) {
#include "meshes-5.inc"
}

void migrate(const hc::Communicator& comm, hc::Stream stream, const std::vector<int>& destinations,
             hc::Buffer<std::int64_t>& id, hc::Buffer<Vec3>& x, hc::Buffer<Vec3>& v) {
#include "meshes-6.inc"
}

struct Header {
  double box[3];
};
void pp_pme(const hc::Communicator& comm, hc::Stream stream, const hc::RoleLayout& layout,
            hc::Buffer<Vec3>& x, hc::Buffer<float>& q, hc::Buffer<Vec3>& mesh_f,
            const std::vector<Header>& steps) {
#include "roles-1.inc"
}

using Arrays = std::vector<hc::ParticleArray>;
void live_counts(hc::PmeChannel<int, Vec3>& channel, hc::ParticleHalo<3>& halo, hc::Stream stream,
                 const Arrays& arrays, hc::Buffer<Vec3>& x, hc::Buffer<float>& q, hc::Buffer<Vec3>& mesh_f) {
  using Channel = hc::PmeChannel<int, Vec3>;
#include "roles-2.inc"
}

void pipelined(hc::PmeChannel<int, Vec3>& channel, hc::Stream stream, const std::vector<hc::Stream>& lanes) {
  const auto spread = [](hc::Stream, const auto&) {};
#include "roles-3.inc"
}

void own_arrays(hc::ParticleHalo<3>& halo, hc::Stream stream, double*& x, double*& v, std::size_t& capacity,
                void (*grow)(std::size_t)) {
#include "particles-1.inc"
}

void particle_graph(const hc::Communicator& comm, hc::Stream stream, hc::ParticleHalo<3>& halo,
                    const Arrays& arrays, void (*move_particles)(const hc::ParticleCounts*),
                    void (*compute_forces)(const hc::ParticleCounts*)) {
#include "particles-2.inc"
}

void spectra(const hc::Grid<3>& grid, hc::Stream stream, hc::Field<double, 3>& velocity,
             hc::Field<double, 3>& pressure) {
#include "fft-1.inc"
}

void coordinator(int argc, char** argv) {
#include "sweep-1.inc"
}

}  // namespace snippets
