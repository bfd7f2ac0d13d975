// The arrays that an exchange is given, checked against those that its plan was made for.
#pragma once

#include <halocline/detail/plan/memory_check.hpp>

namespace halocline::detail {

// What a plan expects of the arrays of one rank. An array seen before costs two comparisons; a new one, a
// question to the driver.
class ArraySlots {
 public:
  explicit ArraySlots(const RankSpec& spec) {
    for (const Array& array : spec.arrays) slots_.push_back({array.type, array.bytes});
  }

  [[nodiscard]] std::size_t size() const { return slots_.size(); }

  // Returns whether the array is plain memory, in the sense of Array::plain.
  bool check(const Context& context, int local, std::size_t number, const Array& array,
             const std::string& name) {
    Slot& slot = slots_[number];
    if (array.type != slot.type) {
      misuse(name, " was made for ", slot.type.name, " as array ", number, ", but was given ",
             array.type.name);
    }
    if (array.bytes != slot.bytes) {
      misuse(name, " needs ", slot.bytes / slot.type.size, " elements in array ", number, " of rank ",
             context.rank(local), ", but was given ", array.bytes / slot.type.size,
             array.bytes > slot.bytes ? ": plan again for that size, or give a subspan" : "");
    }
    return slot.known.check(context, local, array, number, name).plain;
  }

  void expect_apart(const Bases& bases, std::size_t first_written, const std::string& name) const {
    for (std::size_t written = first_written; written < size(); ++written) {
      for (std::size_t other = 0; other < written; ++other) {
        const auto distance = Region::at(bases.of[written]).offset - Region::at(bases.of[other]).offset;
        if (distance >= bytes(other) || -distance >= bytes(written) || bytes(other) == 0 ||
            bytes(written) == 0)
          continue;
        misuse(name, " cannot work in place, nor take memory twice: its array ", written, " overlaps array ",
               other);
      }
    }
  }

  [[nodiscard]] bool has_seen(const void* address) const {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    for (const Slot& slot : slots_) {
      for (const CheckedMemory& known : slot.known.ranges()) {
        if (at >= known.begin && at < known.end) return true;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] std::int64_t bytes(std::size_t number) const { return slots_[number].bytes; }

  struct Slot {
    ElementType type;
    std::int64_t bytes;
    KnownMemory<4> known{};
  };
  Vector<Slot> slots_;
};

}  // namespace halocline::detail
