// The untyped side of Halo::update and of a HaloKernel: the user's computation, run with a halo's exchange.
#pragma once

#include <halocline/detail/halo/halo_base.hpp>
#include <halocline/detail/step/update_launch.hpp>

namespace halocline::detail {

// Checks the memory that gets the result of a local rank's reduction.
void check_result(HaloEngine& halo, int local, const Array& result);
// Computes the fields, and exchanges them. `work` has so many `functions`.
void run_update(HaloEngine& halo, const Streams& streams, FieldList fields, std::size_t functions,
                const UpdateWork& work);

// A user's kernel, and how it is launched.
struct KernelDescription {
  const void* kernel;
  std::array<std::int64_t, 3> blocks;
  std::array<std::int64_t, 3> threads;
  std::size_t shared_bytes;
  bool reads_ghosts;
  int axes;
  Vector<ElementType> types;
  bool is_deliverable;
};

// A halo's plan for a user's kernel. It does not keep the halo alive.
class KernelPlan {
 public:
  // Collective.
  KernelPlan(const HaloBase& halo, const KernelDescription& kernel);

  // The kernel is queued between these two, on the stream that the first returns.
  [[nodiscard]] Stream begin(Stream stream, FieldList fields) const;
  void end(Stream stream) const;

  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const HaloLinks& links() const { return links_; }

 private:
  [[nodiscard]] HaloEngine& halo() const;

  std::weak_ptr<Engine> halo_;
  std::string title_;
  Device device_;
  HaloLinks links_;
  std::uint64_t set_up_;  // of the halo, for which `links_` hold
};

}  // namespace halocline::detail
