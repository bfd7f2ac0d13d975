// Index and box arithmetic.
#include <halocline/core/box.hpp>

#include "support/check.hpp"

namespace hc = halocline;

namespace release {
namespace {

static_assert(hc::Box<2>{{1, 2}, {4, 7}}.size() == 15);

void run() {
  hc::Index<3> index;
  CHECK(index == hc::Index<3>(0, 0, 0));
  index[1] = 5;
  const hc::Index<3> mixed{1, std::size_t{2}, std::int64_t{1} << 40};
  CHECK((index + mixed)[1] == 7 && (index - mixed)[2] == -(std::int64_t{1} << 40) && index != mixed);
  const hc::Index<1> from_a_number = 4;
  CHECK(from_a_number[0] == 4 && hc::Box<1>{2, 9}.size() == 7);

  const hc::Box<2> box{.begin = {1, -2}, .end = {4, 3}};
  CHECK(box.extent(0) == 3 && box.extent(1) == 5 && box.size() == 15 && !box.empty());
  CHECK(box.contains({1, 2}) && !box.contains({4, 2}) && !box.contains({1, -3}));
  CHECK(box.shifted({10, 2}) == hc::Box<2>{{11, 0}, {14, 5}});
  CHECK(hc::intersect(box, {{2, -5}, {9, 1}}) == hc::Box<2>{{2, -2}, {4, 1}});
  CHECK(intersect(box, box.shifted({7, 0})).empty() && hc::Box<3>{}.empty());
  CHECK(hc::to_string(box.end) == "(4, 3)" && to_string(box) == "(1, -2) to (4, 3)");
}

const Program program("core/box.hpp", run);

}  // namespace
}  // namespace release
