// A Halo for a list of fields whose length, types and number of axes are known only at run time.
#pragma once

#include <halocline/grid/any_field.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline::detail {

class HaloEngine;

class HaloBase : public Plan {
 protected:
  // The arguments of a constructor. They are gathered out of line, so that callers compile no list.
  struct Given;
  static void take(Given& given, const AnyField& field);
  static void take(Given& given, const PlanOptions& options);

  // Both are collective.
  HaloBase(const Communicator& comm, const SharedGrid& grid, FunctionRef<void(Given&)> give);
  HaloBase(const Communicator& comm, const SharedGrid& grid, const std::vector<AnyField>& fields,
           const PlanOptions& options);

  // These do what Halo::replan and Halo::set_walls say.
  void replan_list(const Communicator& of_grid, const SharedGrid& grid, Span<const AnyField> fields);
  void set_constants(const Streams& streams, std::size_t field, const PerSide<Wall>& walls);

  // The fields must be laid out as those of the set-up.
  void run_fields(const Streams& streams, FieldList fields, const Request& request);
  void run_list(const Streams& streams, const std::vector<AnyField>& fields, const Request& request,
                const Selection& selection);

  [[nodiscard]] HaloEngine& halo_engine() const;

 private:
  friend class KernelPlan;
};

}  // namespace halocline::detail
