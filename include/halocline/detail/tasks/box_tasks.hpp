// Makes BoxTasks from boxes of any size and any number of axes.
#pragma once

#include <halocline/core/box.hpp>
#include <halocline/core/span.hpp>
#include <halocline/detail/tasks/boxes.hpp>

#include <algorithm>

namespace halocline::detail {

// Those of a grid, with one for components on either side.
inline constexpr int wide_box_axes = max_axes + 2;

// What the ends of a task have in common. Axes come fastest first.
struct WideShape {
  int axes = 0;
  std::int64_t counts[wide_box_axes]{};
  std::int64_t element_size = 0;
  Scalar scalar = Scalar::none;

  [[nodiscard]] std::int64_t bytes() const {
    std::int64_t all = element_size;
    for (int axis = 0; axis < axes; ++axis) all *= counts[axis];
    return all;
  }
};

// As a BoxEnd.
struct WideEnd {
  std::int64_t offset = 0;
  std::int64_t strides[wide_box_axes]{};
  std::int32_t array = 0;
  bool negates = false;
  bool is_replaced = false;

  // Elements without gaps, in the order of the axes.
  static WideEnd dense(const WideShape& shape, std::int32_t array, std::int64_t offset) {
    WideEnd end{.offset = offset, .array = array};
    for (int axis = 0; axis < shape.axes; ++axis)
      end.strides[axis] = axis == 0 ? shape.element_size : end.strides[axis - 1] * shape.counts[axis - 1];
    return end;
  }
};

// The tasks of one launch, on the host.
struct BoxTasks {
  Vector<BoxTask> tasks{};
  Vector<BoxEnd> sources{};
  bool are_sums = false;

  void reserve(std::size_t count, std::size_t sources_each) {
    tasks.reserve(count);
    sources.reserve(count * sources_each);
  }

  void append(const BoxTasks& more) {
    for (const BoxTask& task : more.tasks)
      tasks.push_back(task).first_source += static_cast<std::uint32_t>(sources.size());
    sources.append(more.sources);
  }

  [[nodiscard]] std::int64_t bytes() const {
    std::int64_t total = 0;
    for (const BoxTask& task : tasks) total += task.bytes();
    return total;
  }

  // `ends` are the target, and then the sources. No count is 0.
  // NOLINTNEXTLINE(misc-no-recursion): each level halves an axis
  void add(const WideShape& shape, Span<const WideEnd> ends) {
    const int axis = add_if_it_fits(shape, ends);
    if (axis < 0) return;
    WideShape half = shape;
    half.counts[axis] /= 2;
    add(half, ends);
    Vector<WideEnd> further(ends.data(), ends.data() + ends.size());
    for (WideEnd& end : further) end.offset += half.counts[axis] * end.strides[axis];
    half.counts[axis] = shape.counts[axis] - half.counts[axis];
    add(half, further);
  }

 private:
  // The axes of a task: those of a shape that have more than one element, where those that continue each
  // other are one.
  struct Axes {
    std::int64_t run;
    std::int64_t counts[wide_box_axes];
    int kept[wide_box_axes];
    int size = 0;
    int slowest = -1;  // of the shape's

    Axes(const WideShape& shape, Span<const WideEnd> ends) : run(shape.element_size) {
      for (int axis = 0; axis < shape.axes; ++axis) {
        if (shape.counts[axis] == 1) continue;
        slowest = axis;
        const auto has_gap = [&](const WideEnd& end) {
          return end.strides[axis] != (size == 0 ? run : counts[size - 1] * end.strides[kept[size - 1]]);
        };
        std::size_t without = 0;
        while (without < ends.size() && !has_gap(ends[without])) ++without;
        if (without == ends.size()) {
          (size == 0 ? run : counts[size - 1]) *= shape.counts[axis];
        } else {
          kept[size] = axis;
          counts[size++] = shape.counts[axis];
        }
      }
    }
  };

  // Returns -1, or else the axis across which the box must be cut.
  int add_if_it_fits(const WideShape& shape, Span<const WideEnd> ends) {
    constexpr std::int64_t largest = 1 << 29;
    const Axes axes(shape, ends);
    if (axes.slowest >= 0 && (axes.size > box_axes || shape.bytes() > largest)) return axes.slowest;
    int too_far = -1;
    const auto narrow = [&](const WideEnd& wide, BoxEnd& end) {
      end = {wide.offset, {}, wide.array, wide.negates, wide.is_replaced};
      for (int axis = 0; axis < axes.size; ++axis) {
        end.strides[axis] = static_cast<std::int32_t>(wide.strides[axes.kept[axis]]);
        if (end.strides[axis] != wide.strides[axes.kept[axis]]) too_far = axes.kept[axis];
      }
    };
    const std::size_t first = sources.size();
    BoxTask& task = *tasks.append_unset(1);
    narrow(ends[0], task.to);
    for (int axis = 0; axis < box_axes; ++axis)
      task.counts[axis] = axis < axes.size ? static_cast<std::uint32_t>(axes.counts[axis]) : 1;
    task.run = static_cast<std::uint32_t>(axes.run);
    task.first_source = static_cast<std::uint32_t>(first);
    task.sources = static_cast<std::uint32_t>(ends.size() - 1);
    task.scalar = shape.scalar;
    BoxEnd* const added = sources.append_unset(task.sources);
    for (std::size_t i = 1; i < ends.size(); ++i) narrow(ends[i], added[i - 1]);
    if (too_far >= 0 || (!are_sums && axes.size < box_axes && join_last_two())) {
      tasks.pop_back();
      sources.erase(added, sources.end());
    }
    return too_far;
  }

  // The ghosts at the two ends of the contiguous axis lie side by side in memory: the end of one row and the
  // start of the next. Made into one copy, they fetch that memory once. No copy spans two allocations.
  bool join_last_two() {
    constexpr std::uint32_t short_run = 64;
    const BoxTask& task = tasks.back();
    if (tasks.size() < 2 || task.run >= short_run) return false;
    BoxTask& last = tasks.end()[-2];
    BoxEnd& source = sources.end()[-2];
    const auto are_alike = [](const BoxEnd& a, const BoxEnd& b) {
      bool alike = a.array == b.array && a.array != fixed_address && a.negates == b.negates &&
                   std::abs(b.offset - a.offset) <= INT32_MAX;
      for (int axis = 0; axis < box_axes; ++axis) alike = alike && a.strides[axis] == b.strides[axis];
      return alike;
    };
    if (last.run != task.run || last.scalar != task.scalar ||
        !std::equal(last.counts, last.counts + box_axes, task.counts) || !are_alike(last.to, task.to) ||
        !are_alike(source, sources.back()))
      return false;
    const auto put_first = [](auto* list, auto value) {
      for (int axis = 0; axis < box_axes; ++axis) std::swap(list[axis], value);
    };
    put_first(last.counts, 2U);
    put_first(last.to.strides, static_cast<std::int32_t>(task.to.offset - last.to.offset));
    put_first(source.strides, static_cast<std::int32_t>(sources.back().offset - source.offset));
    return true;
  }
};

}  // namespace halocline::detail
