// The forms in which a user holds a field's cells.
#include <halocline/patterns/field_memory.hpp>

#include "support/check.hpp"

#include <span>

namespace hc = halocline;

namespace release {
namespace {

// Stand-ins with the members of an mdspan, a Kokkos view and a cudaPitchedPtr.
struct Mdspan {
  using element_type = float;
  float* first;
  static constexpr std::size_t rank() { return 2; }
  float* data_handle() const { return first; }
  std::size_t extent(std::size_t axis) const { return axis == 0 ? 4 : 5; }
  std::size_t stride(std::size_t axis) const { return axis == 0 ? 7 : 1; }
};

struct KokkosView {
  using value_type = float;
  static constexpr unsigned rank = 2;
  float* first;
  float* data() const { return first; }
  std::size_t size() const { return 20; }
  std::size_t extent(std::size_t axis) const { return axis == 0 ? 4 : 5; }
  std::size_t stride(std::size_t axis) const { return axis == 0 ? 1 : 6; }
  bool span_is_contiguous() const { return false; }
};

struct PitchedPointer {
  void* ptr;
  std::size_t pitch, xsize, ysize;
};

hc::Index<2> strides(const hc::FieldMemory<float, 2>& memory, const float* first,
                     hc::Order order = hc::Order::row_major) {
  const hc::View<float, 2> view = memory.view(hc::Box<2>{{-1, -1}, {3, 4}}, order);
  CHECK(&view(-1, -1) == first);
  return view.strides();
}

void run() {
  using Pair = hc::Index<2>;
  std::vector<float> cells(200);
  float* first = cells.data();
  std::vector<float> exact(20);
  CHECK(strides(first, first) == Pair(5, 1) && strides(first, first, hc::Order::column_major) == Pair(1, 4));
  CHECK(strides({first, {12, 2}}, first) == Pair(12, 2) && strides(exact, exact.data()) == Pair(5, 1));
  CHECK(strides(hc::Span(first, 20), first) == Pair(5, 1) &&
        strides(std::span(first, 20), first) == Pair(5, 1));
  CHECK(strides(Mdspan{first}, first) == Pair(7, 1) && strides(KokkosView{first}, first) == Pair(1, 6));
  CHECK(strides(hc::pitched(first, 32), first) == Pair(8, 1));
  CHECK(strides(hc::Pitched<float>{first, 36}, first) == Pair(9, 1));
  CHECK(strides(hc::Pitched<float>{.data = first, .pitch = 40}, first) == Pair(10, 1));
  CHECK(throws<hc::UsageError>([&] { strides(hc::Span(first, 19), first); }));

  hc::FieldMemory<float, 3> block;
  block = PitchedPointer{first, 32, 20, 6};
  CHECK(block.view({{0, 0, 0}, {3, 4, 5}}, hc::Order::row_major).strides() == hc::Index<3>(48, 8, 1));
}

const Program program("patterns/field_memory.hpp", run);

}  // namespace
}  // namespace release
