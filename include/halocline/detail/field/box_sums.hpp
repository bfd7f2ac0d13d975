// The tasks that combine the boxes which arrive for one lane. Those of a block overlap, so they are cut into
// pieces that do not, and each piece combines its sources in the order in which they came.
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

  void reserve(std::size_t contributions) {
    contributions_.reserve(contributions);
    steps_.reserve(contributions * static_cast<std::size_t>(axes_));
  }

  // `block` is in the job's numbering. `source` is where the box's values lie.
  void add(int block, const WideBox& box, const WideEnd& source, unsigned mirrors, bool is_old_value) {
    std::size_t& latest = latest_[block - boxes_.blocks_of(end_).first];
    *contributions_.append_unset(1) = {latest,       source.offset, source.strides[boxes_.component_axis()],
                                       source.array, mirrors,       is_old_value};
    boxes_.fix(contributions_.back().array, contributions_.back().offset);
    latest = contributions_.size() - 1;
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
      work.contributions.clear();
      for (std::size_t each = latest_[i]; each != none; each = contributions_[each].earlier)
        *work.contributions.append_unset(1) = each;
      std::reverse(work.contributions.begin(), work.contributions.end());
      WideEnd target = boxes_.place_of(end_, block, {});
      boxes_.fix(target.array, target.offset);
      if (is_like(model, target, work.contributions)) {
        repeat(model, target, work.contributions, tasks);
        continue;
      }
      model.target = target;
      model.contributions = work.contributions;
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
  struct Contribution {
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
    Vector<std::size_t> contributions;
    Vector<std::size_t> origins;  // for each source of its tasks, a position in `contributions`
    std::size_t first_task = 0;
    std::size_t end_task = 0;
  };
  // Lists for one block after another.
  struct Work {
    Overlay overlay;
    Vector<std::size_t> contributions;
    Vector<WideBox> boxes;
    Vector<WideEnd> ends;
    Vector<unsigned> mirrors;
  };

  [[nodiscard]] int axis_of(int step) const { return end_.walk[static_cast<std::size_t>(step)]; }
  [[nodiscard]] const Step* steps_of(std::size_t contribution) const {
    return &steps_[contribution * static_cast<std::size_t>(axes_)];
  }

  [[nodiscard]] bool is_like(const Model& model, const WideEnd& target,
                             const Vector<std::size_t>& contributions) const {
    bool alike = contributions.size() == model.contributions.size() && target.array == model.target.array &&
                 std::equal(target.strides, target.strides + wide_box_axes, model.target.strides);
    for (std::size_t i = 0; alike && i < contributions.size(); ++i) {
      const Contribution& a = contributions_[contributions[i]];
      const Contribution& b = contributions_[model.contributions[i]];
      alike = a.component_stride == b.component_stride && a.array == b.array && a.mirrors == b.mirrors &&
              a.is_old_value == b.is_old_value &&
              std::equal(steps_of(contributions[i]), steps_of(contributions[i]) + axes_,
                         steps_of(model.contributions[i]));
    }
    return alike;
  }

  void repeat(const Model& model, const WideEnd& target, const Vector<std::size_t>& contributions,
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
        sources[i].offset += contributions_[contributions[*origin]].offset -
                             contributions_[model.contributions[*origin]].offset;
      }
    }
  }

  void list_boxes(Work& work) const {
    work.boxes.resize(work.contributions.size());
    for (std::size_t i = 0; i < work.boxes.size(); ++i) {
      for (int step = 0; step < axes_; ++step) {
        work.boxes[i].begin[axis_of(step)] = steps_of(work.contributions[i])[step].begin;
        work.boxes[i].end[axis_of(step)] = steps_of(work.contributions[i])[step].end;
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
      const Contribution& contribution = contributions_[work.contributions[covering[i]]];
      const Step* const steps = steps_of(work.contributions[covering[i]]);
      WideEnd& source = work.ends[i + 1];
      source.offset = contribution.offset;
      source.array = contribution.array;
      source.negates = false;
      source.strides[boxes_.component_axis()] = contribution.component_stride;
      for (int step = 0; step < axes_; ++step) {
        source.strides[1 + step] = steps[step].stride;
        source.offset += (piece.begin[axis_of(step)] - steps[step].begin) * steps[step].stride;
      }
      work.mirrors[i + 1] = contribution.mirrors;
      if (contribution.is_old_value) work.ends[0].is_replaced = true;
    }
    boxes_.add_task(tasks, boxes_.shape_of(end_, piece), {work.ends.data(), covering.size() + 1},
                    work.mirrors.data());
  }

  const LaneBoxes& boxes_;
  const Lane::End& end_;
  int axes_;
  Vector<std::size_t> latest_;  // the last contribution for each block of this process
  Vector<Contribution> contributions_;
  Vector<Step> steps_;
};

}  // namespace halocline::detail
