// Finds the functions of update that may read a field which the same call writes.
//
// Nothing shows which cells a function reads, but its bytes show which memory it can reach. Where that
// includes a field of the call, the results go to arrays aside, and into the fields once all are computed.
#pragma once

#include <halocline/detail/exchange/engine.hpp>
#include <halocline/detail/grid/field_description.hpp>
#include <halocline/detail/grid/update_launch.hpp>

namespace halocline::detail {

// Of one rank.
class InPlaceUpdates {
 public:
  // Throws if the function was made for the memory that the fields had before a swap.
  bool may_read(const Engine& halo, int local, FieldList fields, const UpdateWork& work) {
    const Span<const std::byte> function = work.function(local);
    std::uint64_t addresses = 0;
    bool reaches_fields = false;
    for_each_address(function, [&](const std::byte* address) {
      addresses = (addresses ^ reinterpret_cast<std::uintptr_t>(address)) * 0x9e3779b97f4a7c15;
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const Array& array = array_of(*fields[i], local);
        const std::int64_t distance = Region::at(address).offset - Region::at(array.data).offset;
        reaches_fields = reaches_fields || (distance >= 0 && distance < array.bytes);
      }
    });
    const LastCall call{work.kind(), fields[0], array_of(*fields[0], local).data, addresses};
    LastCall& last = last_like(call);
    if (reaches_fields && last.addresses == call.addresses && last.memory != call.memory) {
      misuse(
          "the function of update on plan '", halo.info().name,
          "' was made before its fields were swapped, and would read the field that it writes: a View does ",
          "not follow std::swap, so make the function anew in each step");
    }
    last = call;
    return reaches_fields ||
           (!halo.context()->device(local).is_gpu() && may_hide_views(halo, local, function));
  }

  // The size is the same in every call, so a graph may keep the address.
  void make_room(Device device, std::size_t bytes) {
    if (room_) return;
    const DeviceGuard guard(device);
    const gpu::RelaxedCapture allows_allocation(device.is_gpu());
    room_ = std::make_unique<Allocation>(device, bytes, Pinning::no);
  }

  [[nodiscard]] std::byte* room() const { return room_->data(); }

 private:
  struct LastCall {
    const void* kind = nullptr;
    const FieldDescription* variable = nullptr;  // the first field
    const std::byte* memory = nullptr;           // what that held
    std::uint64_t addresses = 0;                 // a hash of those in the function
  };

  static const Array& array_of(const FieldDescription& field, int local) {
    return field.arrays[static_cast<std::size_t>(local)][0];
  }

  // On the CPU a function can also come by a view through a reference or a global variable. So it must show
  // that it has views of its own, and that it has no other address.
  static bool may_hide_views(const Engine& halo, int local, Span<const std::byte> function) {
    bool has_array = false;
    bool has_other = false;
    for_each_address(function, [&](const void* address) {
      const bool is_array = halo.has_seen(local, address) || Allocation::containing(address) != nullptr;
      (is_array ? has_array : has_other) = true;
    });
    return has_other || !has_array;
  }

  // The last call with such a function on the same variable; `call` itself if none is remembered.
  LastCall& last_like(const LastCall& call) {
    for (LastCall& last : recent_) {
      if (last.kind == call.kind && last.variable == call.variable) return last;
    }
    return recent_[calls_++ % recent_.size()] = call;
  }

  std::array<LastCall, 16> recent_{};
  std::size_t calls_ = 0;
  std::unique_ptr<Allocation> room_;
};

}  // namespace halocline::detail
