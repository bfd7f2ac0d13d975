// What the handles stand for.
#pragma once

#include "arrays.hpp"
#include "handles.hpp"

#include <halocline/detail/decomposition/decomposition.hpp>
#include <halocline/mesh/index_map.hpp>
#include <halocline/plan/plan.hpp>

namespace halocline::c {

struct CommObject : Communicator {
  using Handle = hc_comm;
  static constexpr const char* name = "hc_comm";
  explicit CommObject(Communicator comm) : Communicator(std::move(comm)) {}
};

struct GridObject {
  using Handle = hc_grid;
  static constexpr const char* name = "hc_grid";

  Communicator comm;
  std::shared_ptr<const detail::Decomposition> blocks;
};

struct MapObject : IndexMap {
  using Handle = hc_index_map;
  static constexpr const char* name = "hc_index_map";
  explicit MapObject(IndexMap map) : IndexMap(std::move(map)) {}
};

class PlanObject {
 public:
  using Handle = hc_plan;
  static constexpr const char* name = "hc_plan";

  virtual ~PlanObject() = default;
  virtual Plan& plan() = 0;
  // None for a plan whose arrays have no options.
  [[nodiscard]] virtual Span<const GivenField> fields() const = 0;
  virtual void launch(Stream stream, Span<const hc_array> arrays, const detail::Request& request) = 0;
};

inline void expect_forward(const PlanInfo& plan, const detail::Request& request) {
  if (request.direction == detail::Direction::reverse)
    misuse("plan '", plan.name, "' cannot accumulate: only halos and shared nodes can");
}

// Collective. Passes on what `read` returns. If it throws on any rank, all throw SetupError.
template <class Read>
auto read_collectively(const Communicator& comm, std::string_view step, const Read& read) {
  std::optional<decltype(read())> result;
  detail::collectively(comm, step, [&] { result.emplace(read()); });
  return std::move(*result);
}

// Collective.
PlanOptions read_plan_options(const Communicator& comm, const hc_plan_options* options);

inline Stream stream_of(hc_stream stream) { return static_cast<detail::gpu::StreamHandle>(stream); }
inline Op op_of(const hc_op& op) { return static_cast<Op>(checked(op, HC_SUM, HC_MAX, "hc_op")); }

}  // namespace halocline::c
