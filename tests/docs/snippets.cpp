// Compiles the manual's snippets. Each function declares what its snippet takes for granted.
#include <halocline/halocline.hpp>

#include <cmath>

namespace hc = halocline;

namespace snippets {

using Vec3 = std::array<float, 3>;
using Ids = std::vector<std::int64_t>;

void readme(int argc, char** argv, hc::Stream stream) {
#include "README-1.inc"
}

void first_exchange(int argc, char** argv, hc::Stream stream) {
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

#include "time-steps-1.inc"
void whole_steps(const hc::Grid<2>& grid, hc::Stream stream, int steps) {
#include "time-steps-2.inc"
}

using Plane = hc::Field<double, 2>;
void with_a_norm(const hc::Communicator& comm, const hc::Grid<2>& grid, hc::Stream stream, Plane& a, Plane& b,
                 Plane& next_a, Plane& next_b, int steps) {
#include "time-steps-3.inc"
}

void loops(hc::Device device, hc::Stream stream, const hc::Grid<3>& grid, const Step& function) {
#include "time-steps-4.inc"
}

#if HALOCLINE_HAS_CUDA
void registered(const hc::Communicator& comm, const hc::Grid<3>& grid, double* pointer, std::size_t count) {
#include "time-steps-5.inc"
}
#endif

void coupled(MPI_Comm part) {
#include "clusters-1.inc"
}

void saving(const hc::Halo& halo, const hc::AllReduce<double>& norm) {
#include "benchmark-1.inc"
}

void index_halo(const hc::Communicator& comm, hc::Stream stream, const Ids& owned_ids, const Ids& ghost_ids,
                const std::vector<std::array<double, 3>>& ghost_shifts) {
#include "particles-1.inc"
}

void migrate(const hc::Communicator& comm, hc::Stream stream, const std::vector<int>& destinations,
             hc::Buffer<std::int64_t>& id, hc::Buffer<Vec3>& x, hc::Buffer<Vec3>& v) {
#include "particles-2.inc"
}

// The snippet declares the type of its own steps.
#define steps std::vector<Header>()
double pp_pme(const hc::Communicator& comm, hc::Stream stream, const hc::RoleLayout& layout,
              hc::Buffer<Vec3>& x, hc::Buffer<float>& q, hc::Buffer<Vec3>& mesh_f,
              const hc::PmeResult& result) {
  double energy = 0;
#include "particles-3.inc"
  return energy;
}
#undef steps

void pipelined(hc::PmeChannel<int, Vec3>& channel, hc::Stream stream, const std::vector<hc::Stream>& lanes) {
  const auto spread = [](hc::Stream, const auto&) {};
#include "particles-4.inc"
}

void deep_halo(const hc::Communicator& comm, hc::Stream stream, int n, int depth, int steps) {
#include "scaling-1.inc"
}

hc::Box<3> tiles(const hc::Communicator& comm) {
#include "scaling-2.inc"
  return mine;
}

void coordinator(int argc, char** argv) {
#include "sweep-1.inc"
}

}  // namespace snippets
