// The functions that any_halo.hpp declares.
#pragma once

#include <halocline/detail/exchange/engine.hpp>
#include <halocline/detail/grid/any_halo.hpp>
#include <halocline/detail/grid/halo_parts.hpp>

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

// The base is made before `planned_`, so the list rests in `listed` meanwhile.
HALOCLINE_DEFINE AnyHalo::AnyHalo(const Communicator& comm, const Decomposition& decomposition,
                                  const PlanOptions& options,
                                  const std::function<std::vector<FieldDescription>()>& list_fields,
                                  std::vector<FieldDescription>&& listed)
    : Plan(comm, "halo", options, [&] { return describe_halo(comm, decomposition, listed = list_fields()); }),
      planned_(std::move(listed)) {}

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

HALOCLINE_DEFINE void AnyHalo::bind_fields(int local, Span<const FieldDescription> fields) {
  const std::size_t each = planned_.size() / static_cast<std::size_t>(comm().local_size());
  if (fields.size() != each)
    misuse("plan '", info().name, "' was made for ", each, " arrays, but was given ", fields.size());
  for (std::size_t i = 0; i < each; ++i) {
    const FieldDescription& planned = planned_[each * static_cast<std::size_t>(local) + i];
    if (!fields[i].has_layout_of(planned)) refuse_layout(info().name, planned, fields[i]);
    engine().bind_one(local, i, {*fields[i].type, fields[i].data, fields[i].bytes()});
  }
}

}  // namespace halocline::detail
HALOCLINE_END_UNOPTIMISED
