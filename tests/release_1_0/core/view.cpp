// Strided access to the user's array.
#include <halocline/core/view.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

static_assert(hc::Order::row_major != hc::Order::column_major);

void run() {
  std::vector<int> cells = data_of<int>(0, 40, 0);
  const hc::Box<2> box{{-1, -2}, {3, 4}};
  const hc::View<int, 2> view(cells.data(), box, {10, 1});
  CHECK(view.data() == cells.data() && view.box() == box && view.strides() == hc::Index<2>(10, 1));
  CHECK(view.offset({1, 0}) == 22 && view(1, 0) == datum(0, 22, 0) && view.span_size() == 36);
  view[{2, 3}] = -1;
  view(std::int64_t{0}, std::size_t{1}) = -2;
  const hc::View<const int, 2> readable = view;
  CHECK(cells[35] == -1 && cells[13] == -2 && &readable(2, 3) == &cells[35]);

  const hc::View<int, 1> line{cells.data(), {2, 6}, 3};
  const hc::View<int, 3> block(cells.data(), {{0, 0, 0}, {2, 3, 4}}, {1, 2, 6});
  CHECK(&line(4) == &cells[6] && &line[5] == &cells[9] && &block(1, 2, 3) == &cells[23]);
  CHECK(hc::View<int, 2>().span_size() == 0 && hc::View<int, 2>().data() == nullptr);
}

const Program program("core/view.hpp", run);

}  // namespace
}  // namespace release
