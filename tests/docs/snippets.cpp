// Compiles the manual's snippets. Each function declares what its snippet takes for granted.
#include <halocline/fft.hpp>
#include <halocline/particles.hpp>

#include <cmath>

namespace hc = halocline;

namespace snippets {

using Vec3 = std::array<float, 3>;
using Ids = std::vector<std::int64_t>;

void first_exchange(int argc, char** argv) {
#include "tutorials-1.inc"
}

struct Step {
  hc::View<double, 3> u;
  hc::View<double, 3> next;
  HALOCLINE_HOST_DEVICE void operator()(std::int64_t i, std::int64_t j, std::int64_t k) const {
    next(i, j, k) = u(i - 1, j, k);
  }
};
void overlap(const hc::Communicator& comm, const hc::Grid<3>& grid, hc::Stream stream) {
#include "tutorials-2.inc"
}

void messages(const hc::Communicator& comm, hc::Stream stream) {
#include "tutorials-3.inc"
}

void several_gpus(int argc, char** argv) {
#include "tutorials-4.inc"
}

void staggered(const hc::Communicator& comm, int ny, int nx, double* my_array) {
#include "grids-1.inc"
}

hc::View<float, 3> components(const hc::Grid<3>& grid, int count) {
#include "grids-2.inc"
  return third;
}

void selections(const hc::Grid<2>& grid, hc::Stream stream, const std::vector<double*>& my_arrays,
                const std::vector<bool>& wanted) {
#include "grids-3.inc"
}

void walls(const hc::Communicator& comm, hc::Stream stream, int ny, int nx) {
#include "grids-4.inc"
}

void lattice_boltzmann(const hc::Grid<3>& grid, hc::Stream stream,
                       const std::vector<std::vector<int>>& d3q19) {
#include "grids-5.inc"
}

void boxes(const hc::Communicator& comm, hc::Stream stream, const std::vector<hc::Box<3>>& my_boxes,
           void (*compute)(hc::View<double, 3>, hc::Box<3>)) {
#include "grids-6.inc"
}

void tripolar(const hc::Communicator& comm, hc::Stream stream, hc::Halo& halo, hc::Field<double, 2>& v,
              int rows, int columns, int opposite) {
#include "grids-7.inc"
}

void pencils(const hc::Communicator& comm, hc::Stream stream, int nz, int ny, int nx) {
#include "grids-8.inc"
}

using Boxes = std::vector<hc::Box<2>>;
void regrid(const hc::Communicator& comm, hc::Stream stream, const hc::Grid<2>& grid, hc::Field<double, 2>& u,
            hc::Halo& halo, const hc::GridOptions<2>& options, const Boxes& new_boxes) {
#include "levels-1.inc"
}

void two_levels(const hc::Communicator& comm, hc::Stream stream, const hc::Grid<2>& coarse_grid,
                hc::Field<double, 2>& coarse, hc::Index<2> coarse_cells, const Boxes& coarsened_boxes) {
#include "levels-2.inc"
}

void overlapping(const hc::Communicator& comm, hc::Stream stream, const hc::Grid<2>& grid,
                 hc::Field<double, 2>& u, int ny, int nx) {
#include "levels-3.inc"
}

#include "time-steps-1.inc"
void whole_steps(const hc::Grid<2>& grid, hc::Stream stream, int steps) {
#include "time-steps-2.inc"
}

using Plane = hc::Field<double, 2>;
void in_place(hc::Halo& halo, hc::Stream stream, Plane& u, const Plane& f) {
#include "time-steps-3.inc"
}

void with_a_norm(const hc::Communicator& comm, const hc::Grid<2>& grid, hc::Stream stream, Plane& a, Plane& b,
                 Plane& next_a, Plane& next_b, int steps) {
#include "time-steps-4.inc"
}

#include "time-steps-5.inc"
void by_blocks(const hc::Grid<2>& grid, hc::Halo& halo, hc::Stream stream, const Plane& tracers,
               Plane& next) {
#include "time-steps-6.inc"
}

#include "time-steps-7.inc"

void loops(hc::Device device, hc::Stream stream, const hc::Grid<3>& grid, const Step& function) {
#include "time-steps-8.inc"
}

#if HALOCLINE_HAS_CUDA
void registered(const hc::Communicator& comm, const hc::Grid<3>& grid, double* pointer, std::size_t count) {
#include "time-steps-9.inc"
}
#endif

void coupled(MPI_Comm part) {
#include "clusters-1.inc"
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

// The snippet declares the type of its own steps.
#define steps std::vector<Header>()
double pp_pme(const hc::Communicator& comm, hc::Stream stream, const hc::RoleLayout& layout,
              hc::Buffer<Vec3>& x, hc::Buffer<float>& q, hc::Buffer<Vec3>& mesh_f,
              const hc::PmeResult& result) {
  double energy = 0;
#include "roles-1.inc"
  return energy;
}
#undef steps

void pipelined(hc::PmeChannel<int, Vec3>& channel, hc::Stream stream, const std::vector<hc::Stream>& lanes) {
  const auto spread = [](hc::Stream, const auto&) {};
#include "roles-2.inc"
}

using Arrays = std::vector<hc::ParticleArray>;
void live_counts(hc::PmeChannel<int, Vec3>& channel, hc::ParticleHalo<3>& halo, hc::Stream stream,
                 const Arrays& arrays, hc::Buffer<Vec3>& x, hc::Buffer<float>& q, hc::Buffer<Vec3>& mesh_f) {
  using Channel = hc::PmeChannel<int, Vec3>;
#include "roles-3.inc"
}

void particle_steps(const hc::Communicator& comm, hc::Stream stream, int steps, hc::Buffer<Vec3>& x,
                    hc::Buffer<int>& type, hc::Buffer<Vec3>& v, hc::Buffer<Vec3>& f) {
#include "particles-1.inc"
}

void particle_graph(const hc::Communicator& comm, hc::Stream stream, hc::ParticleHalo<3>& halo,
                    const Arrays& arrays, void (*move_particles)(const hc::ParticleCounts*),
                    void (*compute_forces)(const hc::ParticleCounts*)) {
#include "particles-2.inc"
}

void changing_box(hc::ParticleHalo<3>& halo, hc::Stream stream, const Arrays& arrays,
                  hc::SimulationBox<3> box, double seconds_of_this_rank) {
#include "particles-3.inc"
}

void deep_halo(const hc::Communicator& comm, hc::Stream stream, int n, int depth, int steps) {
#include "scaling-1.inc"
}

hc::Box<3> tiles(const hc::Communicator& comm) {
#include "scaling-2.inc"
  return mine;
}

void poisson(const hc::Communicator& comm, hc::Stream stream, double lx, double ly, double lz) {
#include "fft-1.inc"
}

void spectra(const hc::Grid<3>& grid, hc::Stream stream, hc::Field<double, 3>& velocity,
             hc::Field<double, 3>& pressure) {
#include "fft-2.inc"
}

void coordinator(int argc, char** argv) {
#include "sweep-1.inc"
}

}  // namespace snippets
