// A Halo for a list of fields whose length, types and number of axes are known only at run time.
#pragma once

#include <halocline/detail/grid/decomposition.hpp>
#include <halocline/detail/grid/field_description.hpp>
#include <halocline/detail/grid/update_launch.hpp>
#include <halocline/exchange/plan.hpp>

namespace halocline::detail {

// All lists of fields go by local rank, and then by field.
class AnyHalo : public Plan {
 public:
  // Collective. `list_fields` may throw on any rank.
  AnyHalo(const Communicator& comm, const Decomposition& decomposition, const PlanOptions& options,
          const std::function<std::vector<FieldDescription>()>& list_fields);

 private:
  AnyHalo(const Communicator& comm, const Decomposition& decomposition, const PlanOptions& options,
          const std::function<std::vector<FieldDescription>()>& list_fields,
          std::vector<FieldDescription>&& listed);
};

// These take the engine of an AnyHalo.

// Gives the next run the fields of a local rank, which must be laid out as those of the set-up.
void bind_fields(Engine& halo, int local, Span<const FieldDescription> fields);
// The same for fields whose cells are to be written, and which must therefore differ.
void bind_outputs(Engine& halo, int local, Span<const FieldDescription> fields);
// Checks the memory that gets the result of a local rank's reduction.
void check_result(Engine& halo, int local, const Array& result);
// Computes the bound fields, and exchanges them.
void run_update(Engine& halo, const Streams& streams, const UpdateWork& work);

// A user's kernel, and how it is launched.
struct KernelDescription {
  const void* kernel;
  std::array<std::int64_t, 3> blocks;
  std::array<std::int64_t, 3> threads;
  std::size_t shared_bytes;
  bool reads_ghosts;
  int axes;
  std::vector<ElementType> types;
  bool is_deliverable;
};

// A halo's plan for a user's kernel. It does not keep the halo alive.
class AnyHaloKernel {
 public:
  // Collective.
  AnyHaloKernel(const AnyHalo& halo, const KernelDescription& kernel);

  // `launch` queues the kernel, on the current GPU.
  void run(Stream stream, Span<const FieldDescription> fields,
           const std::function<void(Stream)>& launch) const;
  [[nodiscard]] const HaloLinks& links() const { return links_; }

 private:
  std::weak_ptr<Engine> halo_;
  HaloLinks links_;
};

}  // namespace halocline::detail

#if HALOCLINE_DEFINITIONS
#include <halocline/detail/grid/any_halo_definitions.hpp>
#include <halocline/detail/grid/halo_step_definitions.hpp>
#endif
