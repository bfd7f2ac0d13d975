// The general way of Halo::update, block by block: for any stagger and components, and for results that go
// aside.
#pragma once

#include <halocline/detail/field/field_description.hpp>
#include <halocline/detail/step/cell_results.hpp>

namespace halocline::detail {

// One block of a field. Its axes are x, y, z and the component, and strides count elements.
struct CellArray {
  std::byte* origin;  // the first owned cell
  std::int64_t strides[4];
  std::int64_t ends[4];

  static CellArray of(const FieldDescription& field, int block, const Decomposition& grid) {
    const FieldBlock& held = field.blocks[block];
    const Order order = grid.options().order;
    const View<std::byte, max_axes> cells(nullptr, held.box, held.strides.cells);
    const Index<3> strides = by_speed(held.strides.cells, field.axes, order, 0);
    const Index<3> ends =
        by_speed(grid.local_box(field.own.first + block, field.stagger).end, field.axes, order, 1);
    return {held.data + cells.offset({}) * field.type->size,
            {strides[0], strides[1], strides[2], held.strides.components},
            {ends[0], ends[1], ends[2], field.components.count()}};
  }

  // The same cells without gaps, `used` bytes into `room`, which grows by them.
  [[nodiscard]] CellArray aside(std::byte* room, std::int64_t& used, std::int64_t element_size) const {
    CellArray dense = *this;
    dense.origin = room != nullptr ? room + used : nullptr;
    std::int64_t elements = 1;
    for (int axis = 0; axis < 4; ++axis) dense.strides[axis] = std::exchange(elements, elements * ends[axis]);
    used += round_up(elements * element_size, Allocation::alignment);
    return dense;
  }

  [[nodiscard]] HALOCLINE_HOST_DEVICE bool has(std::int64_t x, std::int64_t y, std::int64_t z,
                                               int component) const {
    return x < ends[0] && y < ends[1] && z < ends[2] && component < ends[3];
  }

  // Null if the block has no such value.
  template <class T>
  [[nodiscard]] HALOCLINE_HOST_DEVICE T* find(std::int64_t x, std::int64_t y, std::int64_t z,
                                              int component) const {
    if (!has(x, y, z, component)) return nullptr;
    return reinterpret_cast<T*>(origin) +
           (x * strides[0] + y * strides[1] + z * strides[2] + component * strides[3]);
  }

  template <class T, int N>
  [[nodiscard]] View<T, N> view(Order order) const {
    Box<N> box;
    Index<N> steps;
    for (int step = 0; step < N; ++step) {
      box.end[axis_by_speed(N, order, step)] = ends[step];
      steps[axis_by_speed(N, order, step)] = strides[step];
    }
    return {reinterpret_cast<T*>(origin), box, steps};
  }
};

// The bounds of what `arrays` hold: cells, as x, y and z, and its components.
struct CellRange {
  Box<3> cells{};
  int components = 1;
  bool is_plain = true;  // all have those cells, and one component

  explicit CellRange(Span<const CellArray> arrays) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      for (int axis = 0; axis < 3; ++axis) {
        is_plain = is_plain && arrays[i].ends[axis] == arrays[0].ends[axis];
        cells.end[axis] = std::max(cells.end[axis], arrays[i].ends[axis]);
      }
      components = std::max(components, static_cast<int>(arrays[i].ends[3]));
    }
    is_plain = is_plain && components == 1;
  }

  // A thread does several cells only where that leaves threads enough.
  [[nodiscard]] Tiles<1> tiles() const {
    constexpr std::int64_t enough_threads = 1 << 16;
    Tiles<1> all;
    if (!all.add(cells, cells.extent(1) > 1 && cells.size() > enough_threads ? most_tile_rows : 1))
      misuse("update on a GPU takes blocks of fewer than 2^30 cells along each axis");
    return all;
  }
};

// One block of a call. The old values are those of `old`, and the results go to `written`.
template <class... T>
struct BlockUpdate {
  CellArray old[sizeof...(T)];
  CellArray written[sizeof...(T)];
  int components;
  Order order;

  // Computes one component of a cell, if any field has it. A field that lacks it has the old value 0 there,
  // and gets no result.
  template <int N, class Function, class Real, std::size_t... field>
  HALOCLINE_HOST_DEVICE void compute(Function& function, Running<Real>& running, std::int64_t x,
                                     std::int64_t y, std::int64_t z, int component,
                                     std::index_sequence<field...> /*fields*/) const {
    if ((!old[field].has(x, y, z, component) && ...)) return;
    const bool swaps = order == Order::column_major;
    const std::int64_t last = swaps && N == 3 ? z : swaps && N == 2 ? y : x;
    const Values<T...> results = take_results<T...>(
        evaluate<N, Order::row_major>(function, last, swaps && N == 2 ? x : y, swaps && N == 3 ? x : z,
                                      Component{component},
                                      value_at(old[field].template find<T>(x, y, z, component))...),
        running);
    (store_at(written[field].template find<T>(x, y, z, component), results.template get<field>()), ...);
  }

 private:
  template <class Value>
  HALOCLINE_HOST_DEVICE static Value value_at(const Value* place) {
    if constexpr (std::is_default_constructible_v<Value>) {
      return place != nullptr ? *place : Value{};
    } else {
      alignas(Value) const std::byte zeros[sizeof(Value)]{};
      return *(place != nullptr ? place : reinterpret_cast<const Value*>(zeros));
    }
  }
  template <class Value>
  HALOCLINE_HOST_DEVICE static void store_at(Value* place, const Value& value) {
    if (place != nullptr) *place = value;
  }
};

// As the function of an update, it copies `old` to `written`.
template <class Axes, class... T>
struct OldValues;
template <int... axis, class... T>
struct OldValues<std::integer_sequence<int, axis...>, T...> {
  HALOCLINE_HOST_DEVICE Values<T...> operator()(typename AxisIndex<axis>::Type... /*cell*/,
                                                const T&... old) const {
    return Values<T...>(old...);
  }
};

}  // namespace halocline::detail
