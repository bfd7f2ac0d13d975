// The functions that any_halo.hpp declares.
#pragma once

#include <halocline/detail/grid/any_halo.hpp>
#include <halocline/detail/grid/halo_state.hpp>

HALOCLINE_BEGIN_UNOPTIMISED
namespace halocline::detail {

inline PlanSpec describe_halo(const Communicator& comm, const Decomposition& decomposition,
                              const std::vector<FieldDescription>& fields) {
  const AnyGridOptions& grid = decomposition.options();
  const std::size_t each = fields.size() / static_cast<std::size_t>(comm.local_size());
  PlanSpec plan;
  for (int local = 0; local < comm.local_size(); ++local) {
    const AnyBox owned = decomposition.box(comm.rank(local));
    const AnyBox cells = with_ghosts(AnyBox{{}, owned.end - owned.begin}, grid.halo);
    const auto own = Span(fields).subspan(each * static_cast<std::size_t>(local), each);
    for (std::size_t i = 0; i < each; ++i) {
      if (own[i].axes != grid.axes || own[i].box != cells) {
        misuse("field ", i, " belongs to another grid: it has the cells ", text_of(own[i].box, own[i].axes),
               ", not ", text_of(cells, grid.axes));
      }
      if (own[i].data == nullptr) misuse("field ", i, " is a null pointer");
    }
    plan.ranks.push_back(halo_parts(decomposition, comm.rank(local), own));
  }
  return plan;
}

HALOCLINE_DEFINE AnyHalo::AnyHalo(const Communicator& comm, const Decomposition& decomposition,
                                  const PlanOptions& options,
                                  const std::function<std::vector<FieldDescription>()>& list_fields)
    : AnyHalo(comm, decomposition, options, list_fields, {}) {}

// The base makes the list, and `listed` carries it to the body.
HALOCLINE_DEFINE AnyHalo::AnyHalo(const Communicator& comm, const Decomposition& decomposition,
                                  const PlanOptions& options,
                                  const std::function<std::vector<FieldDescription>()>& list_fields,
                                  std::vector<FieldDescription>&& listed)
    : Plan(comm, "halo", options,
           [&] { return describe_halo(comm, decomposition, listed = list_fields()); }) {
  const AnyGridOptions& grid = decomposition.options();
  const auto state = std::make_shared<HaloState>(HaloState{grid.order, {}});
  const std::size_t each = listed.size() / static_cast<std::size_t>(comm.local_size());
  std::size_t bytes = 0;
  const auto add_ranks = [&] {
    for (int local = 0; local < comm.local_size(); ++local) {
      const auto fields = Span(listed).subspan(each * static_cast<std::size_t>(local), each);
      const AnyBox owned = decomposition.box(comm.rank(local));
      HaloState::Rank& rank = state->ranks.emplace_back();
      rank.planned.assign(fields.data(), fields.data() + fields.size());
      rank.cells.end = by_speed(owned.end - owned.begin, grid.axes, grid.order, 1);
      if (!comm.device(local).is_gpu()) continue;
      rank.fused = std::make_unique<FusedHalo>(engine().prepared(), local, decomposition, fields);
      bytes += rank.fused->buffer_bytes();
    }
  };
  engine().context()->group.collectively(add_ranks);
  engine().keep(state, bytes);
}

[[noreturn, gnu::noinline]] inline void refuse_layout(const std::string& plan,
                                                      const FieldDescription& planned,
                                                      const FieldDescription& given) {
  const auto text = [](const FieldDescription& field) {
    return cat(text_of(field.box.end - field.box.begin, field.axes), " cells from ",
               text_of(field.box.begin, field.axes), " with the strides ",
               text_of(field.strides, field.axes));
  };
  misuse("plan '", plan, "' was made for ", text(planned), ", but was given ", text(given));
}

HALOCLINE_DEFINE void bind_fields(Engine& halo, int local, Span<const FieldDescription> fields) {
  const std::vector<FieldDescription>& planned = HaloState::of(halo).rank(local).planned;
  const std::string& name = halo.info().name;
  if (fields.size() != planned.size())
    misuse("plan '", name, "' was made for ", planned.size(), " arrays, but was given ", fields.size());
  for (std::size_t i = 0; i < planned.size(); ++i) {
    if (!fields[i].has_layout_of(planned[i])) refuse_layout(name, planned[i], fields[i]);
    halo.bind_one(local, i, {*fields[i].type, fields[i].data, fields[i].bytes()});
  }
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
