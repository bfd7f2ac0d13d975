// Finds the functions of update that may read a field which the same call writes.
//
// Nothing shows which cells a function reads, but its bytes show which memory it can reach. Where that
// includes a field of the call, the results go to arrays aside, and into the fields once all are computed.
#pragma once

#include <halocline/detail/field/field_description.hpp>
#include <halocline/detail/plan/engine.hpp>
#include <halocline/detail/step/update_launch.hpp>

#include <sys/mman.h>
#include <unistd.h>

namespace halocline::detail {

// Of one rank.
class InPlaceUpdates {
 public:
  // Throws if the function was made for the memory that the fields had before a swap.
  bool may_read(const Engine& halo, const UpdateBlocks& blocks, FieldList fields, const UpdateWork& work) {
    if (blocks.first == blocks.end) return false;
    const int local = blocks.local;
    list_written(fields, local);
    bool reaches_fields = false;
    bool may_hide = false;
    for (int block = blocks.first; block < blocks.end && !reaches_fields; ++block) {
      for_each_address(work.function(block),
                       [&](const void* address) { reaches_fields = reaches_fields || is_written(address); });
      may_hide = may_hide || (!blocks.device.is_gpu() && may_hide_views(halo, local, work.function(block)));
    }
    // The first block with cells stands for all.
    int first = blocks.first;
    while (first + 1 < blocks.end && fields[0]->blocks[first].box.empty()) ++first;
    const Span<const std::byte> function = work.function(first);
    const std::byte* const memory = fields[0]->blocks[first].data;
    const auto was_for_other_memory = [&](const LastCall& last) {
      if (last.kind != work.kind() || last.memory == memory || last.function.size() != function.size())
        return false;
      // Where pointers to fields are swapped, the variable changes too. Then only the very same function
      // counts.
      return last.variable == fields[0]
                 ? has_same_arrays(halo, local, function, last.function)
                 : std::equal(last.function.begin(), last.function.end(), function.data());
    };
    if (reaches_fields && any_of(recent_, was_for_other_memory)) {
      misuse(
          "the function of update on plan '", halo.info().name, "' has computed another field before, and ",
          "would now read the one that it writes: a View does not follow a swap, so make the function anew ",
          "in each step. For a step in place, take the old value as a parameter");
    }
    LastCall& last = last_like(work.kind(), fields[0]);
    last.memory = memory;
    last.function.clear();
    last.function.append(function.data(), function.size());
    return reaches_fields || may_hide;
  }

 private:
  struct LastCall {
    const void* kind = nullptr;
    const FieldDescription* variable = nullptr;  // the first field
    const std::byte* memory = nullptr;           // what that held
    Vector<std::byte> function{};
  };

  void list_written(FieldList fields, int local) {
    written_.clear();
    for (std::size_t i = 0; i < fields.size(); ++i) {
      for (const Array& array : fields[i]->arrays[local])
        written_.push_back({Region::at(array.data).offset, Region::at(array.data).offset + array.bytes});
    }
    std::sort(written_.begin(), written_.end());
    for (std::size_t i = 1; i < written_.size(); ++i)
      written_[i].second = std::max(written_[i].second, written_[i - 1].second);
  }

  [[nodiscard]] bool is_written(const void* address) const {
    const std::int64_t at = Region::at(address).offset;
    const auto* const after = std::upper_bound(written_.begin(), written_.end(), std::pair(at, INT64_MAX));
    return after != written_.begin() && at < after[-1].second;
  }

  static bool is_array(const Engine& halo, int local, const void* address) {
    return halo.has_seen(local, address) || Allocation::containing(address) != nullptr;
  }

  // Its other words may be numbers that change from step to step, or padding.
  static bool has_same_arrays(const Engine& halo, int local, Span<const std::byte> function,
                              const Vector<std::byte>& earlier) {
    bool same = true;
    for (std::size_t at = 0; same && at < function.size(); at += sizeof(void*)) {
      for_each_address(function.subspan(at, sizeof(void*)), [&](const void* address) {
        same =
            std::memcmp(&function[at], &earlier[at], sizeof address) == 0 || !is_array(halo, local, address);
      });
    }
    return same;
  }

  static bool is_mapped(const void* address) {
    static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const char* const start =
        static_cast<const char*>(address) - reinterpret_cast<std::uintptr_t>(address) % page;
    return msync(const_cast<char*>(start), 1, MS_ASYNC) == 0;
  }

  // On the CPU a function can also come by a view through a reference or a global variable. So it must show
  // that it has views of its own, and that it has no other address.
  static bool may_hide_views(const Engine& halo, int local, Span<const std::byte> function) {
    bool has_array = false;
    bool has_other = false;
    for_each_address(function, [&](const void* address) {
      const bool known = is_array(halo, local, address);
      has_array = has_array || known;
      has_other = has_other || (!known && is_mapped(address));
    });
    return has_other || !has_array;
  }

  // The last call with such a function on this variable. It has no function if none is remembered.
  LastCall& last_like(const void* kind, const FieldDescription* variable) {
    for (LastCall& last : recent_) {
      if (last.kind == kind && last.variable == variable) return last;
    }
    LastCall& oldest = recent_[calls_++ % recent_.size()];
    oldest.kind = kind;
    oldest.variable = variable;
    oldest.function.clear();
    return oldest;
  }

  std::array<LastCall, 16> recent_{};
  std::size_t calls_ = 0;
  // Where the arrays of a call begin, rising, and how far they or earlier ones reach.
  Vector<std::pair<std::int64_t, std::int64_t>> written_;
};

}  // namespace halocline::detail
