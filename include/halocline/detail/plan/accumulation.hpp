// The launch that combines received parts into their arrays.
#pragma once

#include <halocline/detail/plan/arrival_order.hpp>

namespace halocline::detail {

// Contributions lie in the buffer in the order of their senders' ranks on every transport, and are combined
// in that order.
class Accumulation {
 public:
  void assign(Device device, Stream stream, const PlanSpec& plan, std::size_t local,
              const Vector<Contribution>& contributions, const std::byte* buffer) {
    const Vector<Array>& arrays = plan.ranks[local].arrays;
    const bool all_reduce = plan.collective.has_value();
    Vector<Vector<Contribution>> by_array(arrays.size());
    for (const Contribution& each : contributions) by_array[each.part->region.array].push_back(each);
    Vector<Combine> tasks;
    Vector<std::int64_t> lists;
    Vector<ListPlaces> places;  // by task
    for (std::size_t array = 0; array < arrays.size(); ++array) {
      if (by_array[array].empty()) continue;
      const ElementType& type = arrays[array].type;
      Combine task{};
      task.array = plan.fixed ? fixed_address : static_cast<std::int32_t>(array);
      task.offset = plan.fixed ? Region::at(arrays[array].data).offset : 0;
      task.scalar = type.scalar;
      task.components = type.size / size_of(type.scalar);
      task.received = buffer;
      if (all_reduce) {
        task.elements = contributions[0].part->bytes / size_of(type.scalar);
        task.layers = static_cast<std::int64_t>(contributions.size());
        task.layer_stride = round_up(contributions[0].part->bytes, Allocation::alignment);
        if (task.elements > 0) tasks.push_back(task);
        continue;
      }
      const Offsets twins = twins_of(by_array[array], type.size);
      for (const Arrivals& arrivals : sort_arrivals(by_array[array], type.size, plan.combines)) {
        if (arrivals.moves.empty()) continue;
        places.push_back(append_lists(arrivals.moves, twins, lists));
        task.elements = places.back().firsts - places.back().targets;
        task.replaces = arrivals.replace;
        tasks.push_back(task);
      }
    }
    const std::int64_t* list = lists_.upload(device, stream, lists);
    for (std::size_t i = 0; i < places.size(); ++i) {
      tasks[i].targets = list + places[i].targets;
      tasks[i].firsts = list + places[i].firsts;
      tasks[i].sources = list + places[i].sources;
      if (places[i].twins == places[i].first_twins) continue;
      tasks[i].first_twins = list + places[i].first_twins;
      tasks[i].twins = list + places[i].twins;
    }
    tasks_.assign(device, stream, tasks, all_reduce);
  }

  void run(Stream stream, const Bases& bases, Op op) const { tasks_.run(stream, bases, op); }
  [[nodiscard]] std::size_t buffer_bytes() const { return lists_.capacity(); }

 private:
  using Offsets = Vector<OffsetPair>;  // sorted

  struct Arrivals {
    bool replace;   // the old values of their elements do not count
    Offsets moves;  // with their places in the buffer
  };

  // Where the lists of a Combine begin.
  struct ListPlaces {
    std::int64_t targets = 0;
    std::int64_t firsts = 0;
    std::int64_t sources = 0;
    std::int64_t first_twins = 0;
    std::int64_t twins = 0;
  };

  static Offsets twins_of(const Vector<Contribution>& contributions, std::int64_t element_size) {
    Offsets twins;
    for (const auto& [part, offset] : contributions) {
      for (std::size_t i = 0; part->twins && i < part->twins->size(); i += 2) {
        twins.push_back({part->region.offset + (*part->twins)[i] * element_size,
                         part->region.offset + (*part->twins)[i + 1] * element_size});
      }
    }
    std::sort(twins.begin(), twins.end());
    return twins;
  }

  // What arrives for the elements that keep their old values, and for those that do not.
  static std::array<Arrivals, 2> sort_arrivals(const Vector<Contribution>& contributions,
                                               std::int64_t element_size, bool all_replace) {
    Vector<Contribution> of_old_values = contributions;
    of_old_values.erase_if([](const Contribution& each) { return each.part->use != PartUse::old_value; });
    Offsets moves = sorted_arrivals(contributions, element_size);
    if (of_old_values.empty()) return {Arrivals{all_replace, std::move(moves)}, Arrivals{true, {}}};
    const Offsets old_values = sorted_arrivals(of_old_values, element_size);
    Arrivals first{all_replace, {}};
    Arrivals second{true, {}};
    auto old = old_values.begin();
    std::size_t kept = 0;
    for (const auto& move : moves) {
      while (old != old_values.end() && old->element < move.element) ++old;
      const bool has_old_value = old != old_values.end() && old->element == move.element;
      (has_old_value ? second.moves.emplace_back() : moves[kept++]) = move;
    }
    moves.resize(kept);
    first.moves = std::move(moves);
    return {std::move(first), std::move(second)};
  }

  static ListPlaces append_lists(const Offsets& moves, const Offsets& twins, Vector<std::int64_t>& lists) {
    const auto begins_element = [&](std::size_t i) {
      return i == 0 || moves[i].element != moves[i - 1].element;
    };
    std::int64_t elements = 0;
    for (std::size_t i = 0; i < moves.size(); ++i) elements += begins_element(i) ? 1 : 0;
    ListPlaces places{.targets = std::ssize(lists)};
    places.firsts = places.targets + elements;
    places.sources = places.firsts + elements + 1;
    places.first_twins = places.sources + std::ssize(moves);
    places.twins = places.first_twins + (twins.empty() ? 0 : elements + 1);
    lists.resize(static_cast<std::size_t>(places.twins) + twins.size());
    std::int64_t* const list = lists.data();
    // Each move writes the start of the next element, which a later one overwrites if the element goes on.
    std::int64_t element = -1;
    for (std::size_t i = 0; i < moves.size(); ++i) {
      element += begins_element(i) ? 1 : 0;
      list[places.targets + element] = moves[i].element;
      list[places.firsts + element + 1] = static_cast<std::int64_t>(i) + 1;
      list[places.sources + static_cast<std::int64_t>(i)] = moves[i].other;
    }
    if (twins.empty()) return places;
    auto twin = twins.begin();
    for (element = 0; element < elements; ++element) {
      while (twin != twins.end() && twin->element < list[places.targets + element]) ++twin;
      list[places.first_twins + element] = twin - twins.begin();
    }
    list[places.first_twins + elements] = std::ssize(twins);
    for (std::size_t i = 0; i < twins.size(); ++i)
      list[places.twins + static_cast<std::int64_t>(i)] = twins[i].other;
    return places;
  }

  Scratch lists_;
  CombineList tasks_;
};

}  // namespace halocline::detail
