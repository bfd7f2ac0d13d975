// The launch that combines received parts into their arrays.
#pragma once

#include <halocline/detail/exchange/lowering.hpp>

namespace halocline::detail {

// Contributions lie in the buffer in the order of their senders' ranks on every transport, and are combined
// in that order.
class Accumulation {
 public:
  void assign(Device device, Stream stream, const PlanSpec& plan, std::size_t local,
              const std::vector<Contribution>& contributions, const std::byte* buffer) {
    const std::vector<Array>& arrays = plan.ranks[local].arrays;
    const bool all_reduce = plan.collective.has_value();
    std::vector<std::vector<Contribution>> by_array(arrays.size());
    for (const Contribution& each : contributions)
      by_array[static_cast<std::size_t>(each.part->region.array)].push_back(each);
    std::vector<Combine> tasks;
    std::vector<std::int64_t> lists;
    for (std::size_t array = 0; array < arrays.size(); ++array) {
      if (by_array[array].empty()) continue;
      const ElementType& type = arrays[array].type;
      Combine task{};
      task.array = plan.fixed ? fixed_address : static_cast<std::int32_t>(array);
      task.offset = plan.fixed ? Region::at(arrays[array].data).offset : 0;
      task.scalar = type.scalar;
      task.components = type.size / size_of(type.scalar);
      task.received = buffer;
      task.replaces = plan.combines;
      if (all_reduce) {
        task.elements = contributions[0].part->bytes / size_of(type.scalar);
        task.layers = static_cast<std::int64_t>(contributions.size());
        task.layer_stride = round_up(contributions[0].part->bytes, Allocation::alignment);
      } else {
        task.elements = list_sources(by_array[array], type.size, lists);
      }
      if (task.elements > 0) tasks.push_back(task);
    }
    const std::int64_t* list = lists_.upload(device, stream, lists);
    for (std::size_t i = 0, at = 0; !all_reduce && i < tasks.size(); ++i) {
      const auto elements = static_cast<std::size_t>(tasks[i].elements);
      tasks[i].targets = list + at;
      tasks[i].firsts = list + at + elements;
      tasks[i].sources = list + at + 2 * elements + 1;
      at += 2 * elements + 1 + static_cast<std::size_t>(lists[at + 2 * elements]);
    }
    tasks_.assign(device, stream, tasks, all_reduce);
  }

  void run(Stream stream, const Bases& bases, Op op) const { tasks_.run(stream, bases, op); }
  [[nodiscard]] std::size_t buffer_bytes() const { return lists_.capacity(); }

 private:
  // Appends an array's targets, firsts and sources to `lists`, and returns the number of targets.
  static std::int64_t list_sources(const std::vector<Contribution>& contributions, std::int64_t element_size,
                                   std::vector<std::int64_t>& lists) {
    std::vector<std::pair<std::int64_t, std::int64_t>> moves;
    for (const auto& [part, offset] : contributions) {
      for (std::int64_t at = 0; at < part->bytes; at += element_size) {
        moves.emplace_back(part->region.offset + part->region.locate(at), offset + at);
      }
    }
    std::sort(moves.begin(), moves.end());
    std::vector<std::int64_t> firsts;
    for (std::size_t i = 0; i < moves.size(); ++i) {
      if (i > 0 && moves[i].first == moves[i - 1].first) continue;
      lists.push_back(moves[i].first);
      firsts.push_back(static_cast<std::int64_t>(i));
    }
    lists.insert(lists.end(), firsts.begin(), firsts.end());
    lists.push_back(static_cast<std::int64_t>(moves.size()));
    for (const auto& [target, source] : moves) lists.push_back(source);
    return static_cast<std::int64_t>(firsts.size());
  }

  Scratch lists_;
  CombineList tasks_;
};

}  // namespace halocline::detail
