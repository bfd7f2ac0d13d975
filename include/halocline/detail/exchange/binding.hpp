// The arrays that an exchange is given, checked against those that its plan was made for.
#pragma once

#include <halocline/detail/exchange/memory_check.hpp>

namespace halocline::detail {

// What a plan expects of the arrays of one rank. An array seen before costs two comparisons; a new one, a
// question to the driver.
class ArraySlots {
 public:
  ArraySlots(const RankSpec& spec, const std::optional<Collective>& collective) {
    for (const Array& array : spec.arrays) slots_.push_back({array.type, collective ? collective->bytes : 0});
    for (const std::vector<Part>* parts : {&spec.sends, &spec.receives}) {
      for (const Part& part : *parts) {
        std::int64_t& reach = slots_[static_cast<std::size_t>(part.region.array)].reach;
        reach = std::max(reach, part.reach);
      }
    }
  }

  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  [[nodiscard]] std::int64_t reach(std::size_t number) const { return slots_[number].reach; }

  // Returns whether the array is plain memory, in the sense of Array::plain.
  bool check(const Context& context, int local, std::size_t number, const Array& array,
             const std::string& name) {
    Slot& slot = slots_[number];
    if (array.type != slot.type) {
      misuse(name, " was made for ", slot.type.name, " as array ", number, ", but was given ",
             array.type.name);
    }
    if (array.bytes < slot.reach) {
      misuse(name, " needs ", slot.reach / slot.type.size, " elements in array ", number, " of rank ",
             context.rank(local), ", but was given ", array.bytes / slot.type.size);
    }
    for (const CheckedMemory& known : slot.known) {
      if (known.holds(array)) return known.plain;
    }
    CheckedMemory& oldest = slot.known[slot.checks++ % slot.known.size()];
    oldest = check_memory(context, local, array, cat("array ", number, " of ", name));
    return oldest.plain;
  }

 private:
  struct Slot {
    ElementType type;
    std::int64_t reach;  // the bytes that the array must have
    std::array<CheckedMemory, 4> known{};
    std::size_t checks = 0;
  };
  std::vector<Slot> slots_;
};

}  // namespace halocline::detail
