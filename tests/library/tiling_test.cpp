// Grids of the user's own boxes, cut anywhere. HALOCLINE_TEST_TILINGS is how many are exchanged.
#include "random_tiling.hpp"

namespace testing {
namespace {

// Exchanges the tiling of this seed, and returns whether it has a distant owner.
template <int N>
bool check_tiling(const hc::Communicator& comm, hc::Transport transport, unsigned seed) {
  INFO("seed " << seed << ", " << comm.size() << " ranks");
  std::mt19937 random(seed);
  const Tiling<N> tiling(random, comm.size());
  const auto first = tiling.boxes.begin() + comm.rank(0);
  check_halo(hc::Grid<N>(comm, tiling.options, std::vector(first, first + comm.local_size())),
             {.transport = transport}, static_cast<Storage>(pick(random, 0, 2)),
             static_cast<hc::Op>(pick(random, 0, 2)));
  return tiling.has_distant_owner();
}

}  // namespace

TEST_CASE("Tilings with cuts anywhere get the cells of the global index", "[tilings][long]") {
  const hc::Transport transport = each_transport();
  const auto count =
      static_cast<unsigned>(std::stoul(hc::detail::env("HALOCLINE_TEST_TILINGS").value_or("300")));
  // On the CPU, processes own several ranks, which gives many boxes at little cost.
  std::vector<hc::Communicator> comms{world()};
  for (std::size_t each = 2; each <= 4 && !world().device().is_gpu(); ++each) {
    comms.emplace_back(MPI_COMM_WORLD, hc::CommunicatorOptions{.devices = std::vector<hc::Device>(each)});
  }
  unsigned awkward = 0;
  for (unsigned seed = 0; seed < count; ++seed) {
    const hc::Communicator& comm = comms[seed / 7 % comms.size()];
    const unsigned kind = seed % 7;
    awkward += kind == 0  ? check_tiling<1>(comm, transport, seed)
               : kind < 5 ? check_tiling<2>(comm, transport, seed)
                          : check_tiling<3>(comm, transport, seed);
  }
  if (world().rank() == 0)
    std::printf("%u tilings, %u with a ghost whose owner does not touch it\n", count, awkward);
  if (comms.back().size() >= 8) CHECK(awkward >= count / 20);
}

TEST_CASE("A corner's ghosts may belong to a block that does not touch it", "[halo]") {
  needs_ranks(4);
  const hc::Transport transport = each_transport();
  const auto comm = world().split(world().rank() < 4 ? 0 : -1);
  if (!comm) return;
  const hc::Box<2> boxes[] = {{{0, 0}, {6, 9}}, {{0, 9}, {6, 20}}, {{6, 0}, {13, 11}}, {{6, 11}, {13, 20}}};
  check_halo(hc::Grid<2>(*comm, {.cells = {13, 20}, .halo = 3, .corners = true}, boxes[comm->rank()]),
             {.transport = transport}, Storage::library);
}

}  // namespace testing
