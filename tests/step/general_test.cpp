// An update of staggered fields with components, on any layout, against loops on the host and an exchange.
#include "grids/test_field.hpp"
#include "kernels.hpp"

namespace testing {
namespace {

template <int N>
using Whole = hc::Field<std::int64_t, N>;

// The memory of each block.
using Image = std::vector<std::vector<std::int64_t>>;

template <int N>
class Mirror {
 public:
  Mirror(const hc::Grid<N>& grid, const hc::FieldOptions& options, int salt)
      : field(grid, options), twin(grid, options), grid_(grid) {
    for (int block = 0; block < grid.blocks(); ++block)
      image.push_back(
          pattern<std::int64_t>(field.span(block).size(), 100 * grid.comm().rank(0) + block, salt));
  }

  [[nodiscard]] hc::ComponentViews<std::int64_t, N> views(Image& of, int block) const {
    const hc::ComponentViews<const std::int64_t, N> all = field.components(block);
    return {{of[static_cast<std::size_t>(block)].data(), all[0].box(), all[0].strides()},
            all.count(),
            all.stride()};
  }

  void upload(const OwnStreams& streams, Whole<N>& to) const {
    for (int block = 0; block < grid_.blocks(); ++block) {
      const int local = grid_.local_rank_of(block);
      hc::copy(grid_.comm().device(local), streams[local], image[static_cast<std::size_t>(block)],
               to.span(block));
    }
    grid_.comm().synchronize(streams);
  }

  [[nodiscard]] Image download(const OwnStreams& streams, const Whole<N>& from) const {
    Image got = image;
    grid_.comm().synchronize(streams);
    for (int block = 0; block < grid_.blocks(); ++block) {
      const int local = grid_.local_rank_of(block);
      hc::copy(grid_.comm().device(local), streams[local], from.span(block),
               got[static_cast<std::size_t>(block)]);
    }
    grid_.comm().synchronize(streams);
    return got;
  }

  Whole<N> field;
  Whole<N> twin;
  Image image;

 private:
  hc::Grid<N> grid_;
};

// Does on the images what stir() says, and returns the sum of one block.
template <int N>
std::int64_t stir_on_host(Mirror<N>& a, Mirror<N>& b, int block) {
  Image before = a.image;
  const auto read = a.views(before, block);
  hc::Box<N> all = a.field.local_box(block);
  for (int axis = 0; axis < N; ++axis)
    all.end[axis] = std::max(all.end[axis], b.field.local_box(block).end[axis]);
  std::int64_t sum = 0;
  each_cell<N>(all, [&](const hc::Index<N>& at) {
    for (int component = 0; component < std::max(read.count(), b.views(b.image, block).count());
         ++component) {
      const std::int64_t term = stirred<N>(read, at, component);
      bool is_held = false;
      for (Mirror<N>* each : {&a, &b}) {
        const auto views = each->views(each->image, block);
        if (component >= views.count() || !each->field.local_box(block).contains(at)) continue;
        views[component][at] = (each == &a ? 2 : 3) * views[component][at] + term;
        is_held = true;
      }
      if (is_held) sum += term;
    }
  });
  return sum;
}

template <int N>
void check_update(const hc::Communicator& comm, hc::Transport transport, std::mt19937& random) {
  const hc::Grid<N> grid = random_grid(comm, random_options<N>(random), random);
  Mirror<N> a(grid, random_field_options(random, N), 1);
  Mirror<N> b(grid, random_field_options(random, N), 2);
  hc::Halo halo(grid, a.field, b.field, hc::PlanOptions{.transport = transport});
  const OwnStreams streams(comm);
  std::vector<hc::Buffer<std::int64_t>> sums;
  hc::Reduction<std::int64_t> reduction;
  for (int local = 0; local < comm.local_size(); ++local)
    reduction.results.push_back(sums.emplace_back(comm.device(local), 1));
  for (const bool in_place : {false, true}) {
    INFO("in place: " << in_place);
    a.upload(streams, a.field);
    a.upload(streams, a.twin);
    b.upload(streams, b.field);
    stir(halo, streams, grid, in_place ? a.field : a.twin, a.field, b.field, reduction);
    std::vector<std::int64_t> expected(sums.size());
    for (int block = 0; block < grid.blocks(); ++block)
      expected[static_cast<std::size_t>(grid.local_rank_of(block))] += stir_on_host(a, b, block);
    a.upload(streams, a.twin);
    b.upload(streams, b.twin);
    halo.exchange(streams, a.twin, b.twin);
    REQUIRE((a.download(streams, a.field) == a.download(streams, a.twin)));
    REQUIRE((b.download(streams, b.field) == b.download(streams, b.twin)));
    for (std::size_t local = 0; local < sums.size(); ++local)
      REQUIRE(sums[local].to_host(streams[static_cast<int>(local)])[0] == expected[local]);
  }
}

}  // namespace

TEST_CASE("An update takes staggered fields, components and several boxes", "[update]") {
  const hc::Transport transport = each_transport();
  for (unsigned seed = 0; seed < 24; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const hc::Communicator& comm =
        seed % 3 == 0 && !world().device().is_gpu() ? several_per_process() : world();
    seed % 2 == 0 ? check_update<2>(comm, transport, random) : check_update<3>(comm, transport, random);
  }
}

}  // namespace testing
