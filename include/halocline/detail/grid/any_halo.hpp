// A Halo for a list of fields whose length, types and number of axes are known only at run time.
#pragma once

#include <halocline/detail/grid/decomposition.hpp>
#include <halocline/detail/grid/field_description.hpp>
#include <halocline/exchange/plan.hpp>

namespace halocline::detail {

// All lists of fields go by local rank, and then by field.
class AnyHalo : public Plan {
 public:
  // Collective. `list_fields` may throw on any rank.
  AnyHalo(const Communicator& comm, const Decomposition& decomposition, const PlanOptions& options,
          const std::function<std::vector<FieldDescription>()>& list_fields);

 protected:
  // Gives the next run the fields of a local rank, which must be laid out as those of the set-up.
  void bind_fields(int local, Span<const FieldDescription> fields);

 private:
  AnyHalo(const Communicator& comm, const Decomposition& decomposition, const PlanOptions& options,
          const std::function<std::vector<FieldDescription>()>& list_fields,
          std::vector<FieldDescription>&& listed);

  std::vector<FieldDescription> planned_;
};

}  // namespace halocline::detail

#if HALOCLINE_DEFINITIONS
#include <halocline/detail/grid/any_halo_definitions.hpp>
#endif
