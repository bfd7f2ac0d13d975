// The tasks that combine the boxes which arrive for one lane. Those of a block overlap, so they are cut into
// pieces that do not, and each piece combines its sources in the order of their arrival.
#pragma once

#include <halocline/detail/decomposition/overlay.hpp>
#include <halocline/detail/field/lane_boxes.hpp>

namespace halocline::detail {

class BoxSums {
 public:
  // `end` is the lane's end that gets the sums.
  BoxSums(const LaneBoxes& boxes, const Lane::End& end)
      : boxes_(boxes),
        end_(end),
        axes_(boxes.axes()),
        latest_(static_cast<std::size_t>(boxes.blocks_of(end).count), none) {}

  void reserve(std::size_t arrivals) {
    arrivals_.reserve(arrivals);
    steps_.reserve(arrivals * static_cast<std::size_t>(axes_));
  }

  // `block` is in the job's numbering. `source` is where the box's values lie.
  void add(int block, const WideBox& box, const WideEnd& source, unsigned mirrors, bool is_old_value) {
    std::size_t& latest = latest_[block - boxes_.blocks_of(end_).first];
    *arrivals_.append_unset(1) = {latest,       source.offset, source.strides[boxes_.component_axis()],
                                  source.array, mirrors,       is_old_value};
    boxes_.fix(arrivals_.back().array, arrivals_.back().offset);
    latest = arrivals_.size() - 1;
    Step* const steps = steps_.append_unset(static_cast<std::size_t>(axes_));
    for (int step = 0; step < axes_; ++step)
      steps[step] = {box.begin[axis_of(step)], box.end[axis_of(step)], source.strides[1 + step]};
  }

  // Most blocks of a level are like the one before, and only need its tasks at other places.
  void add_tasks(BoxTasks& tasks) const {
    Work work;
    Model model;
    for (int i = 0; i < std::ssize(latest_); ++i) {
      if (latest_[i] == none) continue;
      const int block = boxes_.blocks_of(end_).first + i;
      work.arrivals.clear();
      for (std::size_t each = latest_[i]; each != none; each = arrivals_[each].earlier)
        *work.arrivals.append_unset(1) = each;
      std::reverse(work.arrivals.begin(), work.arrivals.end());
      WideEnd target = boxes_.place_of(end_, block, {});
      boxes_.fix(target.array, target.offset);
      if (is_like(model, target, work.arrivals)) {
        repeat(model, target, work.arrivals, tasks);
        continue;
      }
      model.target = target;
      model.arrivals = work.arrivals;
      model.origins.clear();
      model.first_task = tasks.tasks.size();
      list_boxes(work);
      work.overlay.for_each_piece(work.boxes, axes_,
                                  [&](const WideBox& piece, Span<const std::size_t> covering) {
                                    const std::size_t known = tasks.tasks.size();
                                    add_task(block, piece, covering, work, tasks);
                                    for (std::size_t task = known; task < tasks.tasks.size(); ++task)
                                      model.origins.append(covering.data(), covering.size());
                                  });
      model.end_task = tasks.tasks.size();
    }
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;

  // There are very many, so each has only the axes that it needs, in `steps_`.
  struct Arrival {
    std::size_t earlier;  // for the same block
    std::int64_t offset;
    std::int64_t component_stride;
    std::int32_t array;
    unsigned mirrors;
    bool is_old_value;
  };
  struct Step {
    std::int64_t begin;
    std::int64_t end;
    std::int64_t stride;  // in the source

    friend bool operator==(const Step&, const Step&) = default;
  };
  // The last block whose tasks were worked out.
  struct Model {
    WideEnd target;
    Vector<std::size_t> arrivals;
    Vector<std::size_t> origins;  // for each source of its tasks, a position in `arrivals`
    std::size_t first_task = 0;
    std::size_t end_task = 0;
  };
  // Lists for one block after another.
  struct Work {
    Overlay overlay;
    Vector<std::size_t> arrivals;
    Vector<WideBox> boxes;
    Vector<WideEnd> ends;
    Vector<unsigned> mirrors;
  };

  [[nodiscard]] int axis_of(int step) const { return end_.walk[static_cast<std::size_t>(step)]; }
  [[nodiscard]] const Step* steps_of(std::size_t arrival) const {
    return &steps_[arrival * static_cast<std::size_t>(axes_)];
  }

  [[nodiscard]] bool is_like(const Model& model, const WideEnd& target,
                             const Vector<std::size_t>& arrivals) const {
    bool alike = arrivals.size() == model.arrivals.size() && target.array == model.target.array &&
                 std::equal(target.strides, target.strides + wide_box_axes, model.target.strides);
    for (std::size_t i = 0; alike && i < arrivals.size(); ++i) {
      const Arrival& a = arrivals_[arrivals[i]];
      const Arrival& b = arrivals_[model.arrivals[i]];
      alike = a.component_stride == b.component_stride && a.array == b.array && a.mirrors == b.mirrors &&
              a.is_old_value == b.is_old_value &&
              std::equal(steps_of(arrivals[i]), steps_of(arrivals[i]) + axes_, steps_of(model.arrivals[i]));
    }
    return alike;
  }

  void repeat(const Model& model, const WideEnd& target, const Vector<std::size_t>& arrivals,
              BoxTasks& tasks) const {
    const std::size_t* origin = model.origins.data();
    for (std::size_t number = model.first_task; number < model.end_task; ++number) {
      BoxTask& task = *tasks.tasks.append_unset(1);
      task = tasks.tasks[number];
      task.to.offset += target.offset - model.target.offset;
      const std::size_t first =
          std::exchange(task.first_source, static_cast<std::uint32_t>(tasks.sources.size()));
      BoxEnd* const sources = tasks.sources.append_unset(task.sources);
      for (std::size_t i = 0; i < task.sources; ++i, ++origin) {
        sources[i] = tasks.sources[first + i];
        sources[i].offset += arrivals_[arrivals[*origin]].offset - arrivals_[model.arrivals[*origin]].offset;
      }
    }
  }

  void list_boxes(Work& work) const {
    work.boxes.resize(work.arrivals.size());
    for (std::size_t i = 0; i < work.boxes.size(); ++i) {
      for (int step = 0; step < axes_; ++step) {
        work.boxes[i].begin[axis_of(step)] = steps_of(work.arrivals[i])[step].begin;
        work.boxes[i].end[axis_of(step)] = steps_of(work.arrivals[i])[step].end;
      }
    }
    if (work.ends.size() > work.boxes.size()) return;
    work.ends.resize(work.boxes.size() + 1);
    work.mirrors.resize(work.ends.size());
  }

  void add_task(int block, const WideBox& piece, Span<const std::size_t> covering, Work& work,
                BoxTasks& tasks) const {
    work.ends[0] = boxes_.place_of(end_, block, piece);
    for (std::size_t i = 0; i < covering.size(); ++i) {
      const Arrival& arrival = arrivals_[work.arrivals[covering[i]]];
      const Step* const steps = steps_of(work.arrivals[covering[i]]);
      WideEnd& source = work.ends[i + 1];
      source.offset = arrival.offset;
      source.array = arrival.array;
      source.negates = false;
      source.strides[boxes_.component_axis()] = arrival.component_stride;
      for (int step = 0; step < axes_; ++step) {
        source.strides[1 + step] = steps[step].stride;
        source.offset += (piece.begin[axis_of(step)] - steps[step].begin) * steps[step].stride;
      }
      work.mirrors[i + 1] = arrival.mirrors;
      if (arrival.is_old_value) work.ends[0].is_replaced = true;
    }
    boxes_.add_task(tasks, boxes_.shape_of(end_, piece), {work.ends.data(), covering.size() + 1},
                    work.mirrors.data());
  }

  const LaneBoxes& boxes_;
  const Lane::End& end_;
  int axes_;
  Vector<std::size_t> latest_;  // the last arrival for each block of this process
  Vector<Arrival> arrivals_;
  Vector<Step> steps_;
};

}  // namespace halocline::detail
