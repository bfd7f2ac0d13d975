// What all linear maps do, and those that have no grid.
#include "linear_map.hpp"

#include <halocline/detail/mesh/index_routes.hpp>
#include <halocline/detail/messages/collective.hpp>
#include <halocline/detail/plan/engine.hpp>

namespace halocline::python {
namespace {

using detail::cat;
using detail::misuse;

// JAX calls from a thread of its own, and so does PyTorch's backward pass on a GPU.
void expect_thread_for_mpi() {
  int level = MPI_THREAD_SERIALIZED;
  int is_main = 0;
  if (detail::mpi_running()) MPI_Query_thread(&level);
  if (level >= MPI_THREAD_SERIALIZED || (MPI_Is_thread_main(&is_main) == MPI_SUCCESS && is_main != 0)) return;
  misuse(
      "the framework calls from another thread than the one that started MPI, which needs "
      "MPI_THREAD_SERIALIZED or "
      "more: ask for that where the program starts MPI");
}

class SumMap final : public LinearMap {
 public:
  SumMap(const Communicator& comm, const PlanOptions& options)
      : LinearMap(comm, "sum", "all ranks", options), transport_(options.transport) {}

 private:
  [[nodiscard]] bool is_own_adjoint() const override { return true; }
  [[nodiscard]] detail::PlanSpec describe(const LinearForm& form, const LinearEnds& /*ends*/) const override {
    const detail::ElementType& type = c::entry_of(form.type).element;
    return detail::describe_collective(comm(), {}, type, static_cast<std::size_t>(form.outer * form.inner),
                                       transport_);
  }

  Transport transport_;
};

class MeshPadding final : public LinearMap {
 public:
  MeshPadding(const c::MapObject& mesh, const PlanOptions& options)
      : LinearMap(mesh.comm(), "pad", "the ghosts of a mesh", options),
        routes_(mesh.routes()[0]),
        owned_(routes_.size - routes_.received) {}

 private:
  [[nodiscard]] bool adds_in_reverse() const override { return true; }

  // Each outer index has parts of its own.
  [[nodiscard]] detail::PlanSpec describe(const LinearForm& form, const LinearEnds& /*ends*/) const override {
    const detail::ElementType type = form.element();
    const std::int64_t lengths[] = {owned_ * type.size, routes_.size * type.size};
    detail::RankSpec one{
        .arrays = {{type, nullptr, form.outer * lengths[0]}, {type, nullptr, form.outer * lengths[1]}}};
    routes_.add_parts(one, 0, 1);
    expect_ghosts_last(one, lengths[0]);
    if (!form.is_adjoint && owned_ > 0) {
      one.sends.push_back(detail::contiguous_part(comm().rank(), 1, 0, type.size, 0, owned_));
      one.receives.push_back(detail::contiguous_part(comm().rank(), 1, 1, type.size, 0, owned_));
    }
    detail::PlanSpec plan;
    detail::RankSpec& all = plan.ranks.push_back({.arrays = one.arrays});
    for (std::int64_t index = 0; index < form.outer; ++index) {
      for (const std::size_t end : {0U, 1U}) {
        for (detail::Part part : end == 0 ? one.sends : one.receives) {
          part.region.offset += index * lengths[end];
          (end == 0 ? all.sends : all.receives).push_back(part);
        }
      }
    }
    return plan;
  }

  void expect_ghosts_last(const detail::RankSpec& spec, std::int64_t owned_bytes) const {
    const auto sends_ghost = [&](const detail::Part& part) { return part.reach > owned_bytes; };
    const auto comes_early = [&](const detail::SharedList& list) {
      return std::ranges::min(*list.indices) < owned_;
    };
    if (std::ranges::any_of(spec.sends, sends_ghost) || std::ranges::any_of(routes_.receives, comes_early))
      misuse("pad needs an IndexMap whose ghosts come after the owned elements, and are not sent on");
  }

  void begin_adjoint(const LinearForm& form, const LinearEnds& ends, Stream stream) const override {
    const std::int64_t size = form.element().size;
    for (std::int64_t index = 0; index < form.outer; ++index) {
      detail::copy_bytes(comm().device(), stream, ends[1] + index * routes_.size * size,
                         ends[0] + index * owned_ * size, static_cast<std::size_t>(owned_ * size));
    }
  }

  detail::IndexRoutes routes_;
  std::int64_t owned_;
};

}  // namespace

// The plan keeps no address of its set-up, since a framework gives each call other memory.
LinearMap::FormPlan::FormPlan(const LinearMap& map, const LinearForm& of, const LinearEnds& ends,
                              const PlanOptions& options)
    : Plan(map.comm_, map.kind_, options,
           [&] {
             detail::PlanSpec spec = map.describe(of, ends);
             for (detail::Array& array : spec.ranks[0].arrays) array.data = nullptr;
             spec.has_variants = true;
             return spec;
           }),
      form(of) {}

void LinearMap::FormPlan::run(const LinearEnds& ends, Stream stream, const detail::Request& request) {
  const detail::Vector<detail::Array>& planned = engine().spec().ranks[0].arrays;
  for (std::size_t i = 0; i < ends.size(); ++i)
    engine().bind_one(0, i, {planned[i].type, ends[i], planned[i].bytes});
  execute(stream, request);
}

LinearMap::FormPlan& LinearMap::plan_for(const LinearForm& form, const LinearEnds& ends, Stream stream) {
  constexpr std::size_t most_plans = 64;
  const auto known = std::ranges::find(plans_, form, &FormPlan::form);
  if (known != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, known);
    return plans_.front();
  }
  PlanOptions options = options_;
  options.name = cat(form.is_adjoint ? "gradient of " : "", options_.name.empty() ? kind_ : options_.name,
                     " on ", form.text());
  const std::string what = cat(options.name, " for ", text_);
  if (const Device device = comm_.device();
      device.is_gpu() && !detail::gpu::identify(device.ordinal(), stream))
    misuse(what, " must run once, which plans it, before it is captured in a CUDA graph");
  detail::require_same(comm_, cat("planning a differentiable ", kind_), "the differentiable call", what);
  if (plans_.size() == most_plans) plans_.pop_back();
  options.tune = false;
  options.reverse = form.is_adjoint && adds_in_reverse();
  return plans_.emplace_front(*this, form, ends, options);
}

void LinearMap::run(const LinearForm& given, int purpose, std::byte* input, std::byte* output,
                    Stream stream) {
  if (given.outer == 0 || given.inner == 0) return;
  expect_thread_for_mpi();
  LinearForm form = given;
  form.is_adjoint = given.is_adjoint && !is_own_adjoint();
  const LinearEnds ends = form.is_adjoint ? LinearEnds{output, input} : LinearEnds{input, output};
  FormPlan& plan = plan_for(form, ends, stream);
  const bool reverses = form.is_adjoint && adds_in_reverse();
  if (reverses) begin_adjoint(form, ends, stream);
  plan.run(ends, stream,
           {.direction = reverses ? detail::Direction::reverse : detail::Direction::forward,
            .variant = static_cast<std::uint8_t>(2 * purpose + (given.is_adjoint ? 1 : 0))});
}

std::shared_ptr<LinearMap> padding_map(const c::MapObject& mesh, const PlanOptions& options) {
  return std::make_shared<MeshPadding>(mesh, options);
}

std::shared_ptr<LinearMap> sum_map(const Communicator& comm, const PlanOptions& options) {
  return std::make_shared<SumMap>(comm, options);
}

}  // namespace halocline::python
