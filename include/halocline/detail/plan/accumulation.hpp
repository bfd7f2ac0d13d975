// The launch that combines received parts into their arrays.
#pragma once

#include <halocline/detail/core/tables.hpp>
#include <halocline/detail/plan/lowering.hpp>

#include <bit>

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
    Runs runs;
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
        task.items = contributions[0].part->bytes / size_of(type.scalar);
        task.layers = static_cast<std::int64_t>(contributions.size());
        task.layer_stride = round_up(contributions[0].part->bytes, Allocation::alignment);
      } else {
        task.items = runs.add_array(by_array[array], type.size);
      }
      if (task.items > 0) tasks.push_back(task);
    }
    const ChainEntry* entries = make_chains(device, stream, runs);
    for (std::size_t i = 0; i < tasks.size() && !all_reduce; entries += tasks[i++].items)
      tasks[i].entries = entries;
    tasks_.assign(device, stream, tasks, all_reduce);
  }

  void run(Stream stream, const Bases& bases, Op op) const { tasks_.run(stream, bases, op); }
  [[nodiscard]] std::size_t buffer_bytes() const { return chains_.capacity(); }

 private:
  struct Runs {
    Vector<ChainRun> all;
    Vector<const Vector<std::int64_t>*> twins;  // by run, and mostly null
    std::int32_t entries = 0;

    // Returns how many entries it has.
    std::int32_t add_array(const Vector<Contribution>& contributions, std::int64_t size) {
      const std::size_t first_run = all.size();
      const std::int32_t first = entries;
      const auto size_bits = static_cast<std::int16_t>(std::bit_width(static_cast<std::uint64_t>(size)) - 1);
      for (const bool of_twins : {false, true}) {
        for (const auto& [part, positions, offset] : contributions) {
          const std::int64_t count = !of_twins     ? part->bytes / size
                                     : part->twins ? std::ssize(*part->twins) / 2
                                                   : 0;
          if (count == 0) continue;
          if (count >= INT32_MAX - entries || offset + part->bytes > ChainEntry::unit * UINT32_MAX)
            misuse("a rank accumulates less than 16 GiB, in fewer than 2^31 elements, in one plan");
          const auto kind = of_twins                          ? ChainEntry::Kind::twin
                            : part->use == PartUse::old_value ? ChainEntry::Kind::old_value
                                                              : ChainEntry::Kind::arrival;
          all.push_back({part->region, size, offset, entries, first, 0, size_bits, kind}).region.positions =
              positions;
          twins.push_back(of_twins ? part->twins.get() : nullptr);
          entries += static_cast<std::int32_t>(count);
        }
      }
      for (std::size_t run = first_run; run < all.size(); ++run) all[run].in_array = entries - first;
      return entries - first;
    }
  };

  // They are ready in stream order.
  const ChainEntry* make_chains(Device device, Stream stream, Runs& runs) {
    if (runs.entries == 0) return nullptr;
    Tables twins;
    for (std::size_t run = 0; run < runs.all.size(); ++run) {
      if (runs.twins[run] != nullptr) twins.add(*runs.twins[run], runs.all[run].region.positions);
    }
    twins.upload(device, stream, twins_);
    const auto count = static_cast<std::size_t>(runs.entries);
    auto* const entries = reinterpret_cast<ChainEntry*>(
        chains_.reserve(device, count * (sizeof(ChainEntry) + 2 * sizeof(std::int32_t))));
    auto* const buckets = reinterpret_cast<std::int32_t*>(entries + count);
    ChainingPass pass{false,
                      !device.is_gpu(),
                      static_cast<std::int32_t>(runs.all.size()),
                      runs.entries,
                      runs_.upload(device, stream, runs.all),
                      entries,
                      buckets,
                      buckets + count};
    zero_bytes(device, stream, buckets, count * sizeof(std::int32_t));
    const DeviceGuard guard(device);
    for (const bool links : {false, true}) {
      pass.links = links;
      device.is_gpu() ? launch(chaining_kernel_slot.get(), {.blocks = divide_up(runs.entries, block_threads)},
                               stream, pass)
                      : run_chaining_pass(pass, 0, 1);
    }
    return entries;
  }

  Scratch runs_;
  Scratch twins_;
  Scratch chains_;
  CombineList tasks_;
};

}  // namespace halocline::detail
