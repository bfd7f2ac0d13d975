// The arrays that an exchange is given, checked against those that its plan was made for.
#pragma once

#include <halocline/detail/exchange/memory_check.hpp>
#include <halocline/detail/exchange/schedule.hpp>

namespace halocline::detail {

// Local checks of a plan's arrays and parts. Fills in all of the blueprint but its links.
inline void check_arrays(const Context& context, CheckedPlan& plan, bool reverse, const std::string& name) {
  expect_per_rank("a list of messages", static_cast<int>(plan.spec.ranks.size()), context.local_size());
  for (int local = 0; local < context.local_size(); ++local) {
    const RankSpec& spec = plan.spec.ranks[static_cast<std::size_t>(local)];
    const auto refuse = [&](const std::string& problem) {
      misuse(name, ": rank ", context.rank(local), " ", problem);
    };
    if (!plan.spec.fixed && spec.arrays.size() > max_arrays) {
      refuse(cat("has ", spec.arrays.size(), " arrays, but a plan takes at most ", max_arrays));
    }
    Bases& bases = plan.bases.emplace_back();
    std::vector<char>& mpi_can_take = plan.mpi_can_take.emplace_back();
    for (const Array& array : spec.arrays) {
      const std::size_t number = mpi_can_take.size();
      const std::string what = cat(plan.spec.fixed ? "message " : "array ", number, " of ", name);
      const bool is_given = array.data != nullptr || plan.spec.fixed;
      mpi_can_take.push_back(is_given ? check_memory(context, local, array, what).mpi_can_take
                                      : !context.device(local).is_gpu());
      if (!plan.spec.fixed) bases.of[number] = array.data;
      if (reverse && array.type.scalar == Scalar::none) {
        refuse(cat("cannot accumulate ", array.type.name,
                   ": that needs float, double or integers of 32 or 64 bits (see ScalarOf)"));
      }
    }
    for (const std::vector<Part>* parts : {&spec.sends, &spec.receives}) {
      for (const Part& part : *parts) {
        const Array& array = spec.array(part);
        if (array.data != nullptr && part.reach > array.bytes) {
          refuse(cat("uses element ", part.reach / array.type.size - 1, " of array ", part.region.array,
                     ", which has ", array.bytes / array.type.size));
        }
        if (part.is_shifted() && array.type.scalar != Scalar::float32 &&
            array.type.scalar != Scalar::float64) {
          refuse(cat("cannot shift ", array.type.name, ": that needs floats or doubles (see ScalarOf)"));
        }
      }
    }
    const auto has_parts = !spec.sends.empty() || !spec.receives.empty();
    if (has_parts || plan.spec.collective) load_task_kernels(context.device(local));
  }
}

// One rank's. An array seen before costs two comparisons; a new one, a question to the driver.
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

  // Returns whether GPU-aware MPI can take the array.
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
      if (known.holds(array)) return known.mpi_can_take;
    }
    CheckedMemory& oldest = slot.known[slot.checks++ % slot.known.size()];
    oldest = check_memory(context, local, array, cat("array ", number, " of ", name));
    return oldest.mpi_can_take;
  }

 private:
  struct Slot {
    ElementType type;
    std::int64_t reach;
    std::array<CheckedMemory, 4> known{};
    std::size_t checks = 0;
  };
  std::vector<Slot> slots_;
};

}  // namespace halocline::detail
