// A Halo for a list of fields whose length, types and number of axes are known only at run time.
#pragma once

#include <halocline/detail/step/update_launch.hpp>
#include <halocline/plan/plan.hpp>
#include <halocline/grid/any_field.hpp>

namespace halocline::detail {

struct HaloState;

class HaloBase : public Plan {
 protected:
  // Collective.
  HaloBase(const Communicator& comm, const std::shared_ptr<const Decomposition>& grid,
          const std::vector<AnyField>& fields, const PlanOptions& options);

  void run_list(const Streams& streams, const std::vector<AnyField>& fields, const Request& request,
                const Selection& selection);

 private:
  HaloBase(const Communicator& comm, const std::shared_ptr<HaloState>& state, const PlanOptions& options);
};

// These take the engine of an HaloBase.

// Throws if the Grid::interior that the user has been given holds cells which the halo exchanges.
void expect_interior_spared(const Engine& halo);
// Gives the next run its fields, which must be laid out as those of the set-up.
void bind_fields(Engine& halo, FieldList fields, Direction direction);
// Checks the memory that gets the result of a local rank's reduction.
void check_result(Engine& halo, int local, const Array& result);
// Computes the fields, and exchanges them.
void run_update(Engine& halo, const Streams& streams, FieldList fields, const UpdateWork& work);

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
class KernelPlan {
 public:
  // Collective.
  KernelPlan(const HaloBase& halo, const KernelDescription& kernel);

  // `launch` queues the kernel, on the current GPU.
  void run(Stream stream, FieldList fields, const std::function<void(Stream)>& launch) const;
  [[nodiscard]] const HaloLinks& links() const { return links_; }

 private:
  std::weak_ptr<Engine> halo_;
  HaloLinks links_;
};

}  // namespace halocline::detail
