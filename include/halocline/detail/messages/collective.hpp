// What AllReduce and Broadcast share.
#pragma once

#include <halocline/plan/plan.hpp>

namespace halocline::detail {

inline void expect_root(const Communicator& comm, int root) {
  if (root < 0 || root >= comm.size())
    misuse("the root is ", root, ", but the ranks are 0 to ", comm.size() - 1);
}

// For transports without collectives the plan also lists a part for each pair of ranks: on one node, and
// where `transport` names one that leaves a node.
PlanSpec describe_collective(const Communicator& comm, Collective collective, const ElementType& type,
                             std::size_t count, Transport transport);

// Collective. Passes `comm` on, once all ranks have given the same arguments.
inline Communicator after_agreeing(const Communicator& comm, const char* what, const std::string& arguments) {
  require_same(comm, cat("making ", what), what, arguments);
  return comm;
}

// A collective's input may lie in its output only at the element `place`, where it belongs.
template <class T>
void expect_apart_or_at(const Plan& plan, Span<const T> in, Span<T> out, std::size_t place) {
  const std::less<> before;
  if (in.size() == 0 || in.data() == out.data() + place || !before(in.data(), out.data() + out.size()) ||
      !before(out.data(), in.data() + in.size()))
    return;
  misuse("the input of plan '", plan.info().name,
         "' overlaps its output, where it can only begin at element ", place);
}

inline PlanOptions forward_only(PlanOptions options) {
  options.reverse = false;
  return options;
}

}  // namespace halocline::detail
