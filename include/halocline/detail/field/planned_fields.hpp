// The fields that a plan was made for, as its arrays.
#pragma once

#include <halocline/detail/field/field_layout.hpp>
#include <halocline/detail/plan/engine.hpp>
#include <halocline/detail/plan/overlap.hpp>

namespace halocline::detail {

// Collective. Throws unless all ranks have the same texts, one for each field.
inline void agree_on_fields(const Communicator& comm, const std::string& grids,
                            const Vector<std::string>& texts) {
  const ProcessGroup& group = group_of(comm);
  group.require_same("the fields of the plan", cat(texts.size(), " fields on the grid ", grids));
  Vector<std::int64_t> extremes;
  for (const std::string& text : texts) {
    const auto hash = static_cast<std::int64_t>(hash_text(text));
    extremes.append({hash, ~hash});
  }
  group_of(comm).take_maxima(extremes);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (extremes[2 * i] != ~extremes[2 * i + 1]) group.require_same(cat("field ", i), texts[i]);
  }
}

class PlannedFields {
 public:
  // `name` is what errors call it.
  void add(const Communicator& comm, const Decomposition& grid, const FieldDescription& field,
           std::string name) {
    field.expect_memory();
    const OwnBlocks own(comm, grid);
    if (field.own.count != own.count || static_cast<int>(field.arrays.size()) != comm.local_size())
      misuse(name, " belongs to another grid: it has ", field.own.count, " blocks here, not ", own.count);
    for (int i = 0; i < own.count; ++i) {
      const FieldBlock& block = field.blocks[i];
      const WideBox cells = grid.local_box(own.first + i, field.stagger, grid.options().halo);
      if (field.axes != grid.options().axes || block.box != cells ||
          comm.rank(block.local) != grid.rank_of(own.first + i)) {
        misuse(name, " belongs to another grid: it has the cells ", text_of(block.box, field.axes), ", not ",
               text_of(cells, grid.options().axes));
      }
      if (block.data == nullptr && !cells.empty()) misuse(name, " is a null pointer");
    }
    if (field.place != place_of(own, grid)) refuse_place(name);
    fields_.push_back({field, std::move(name), {}});
    fields_.back().field.own = own;
    ranks_.resize(field.arrays.size());
    for (std::size_t local = 0; local < ranks_.size(); ++local) {
      Vector<Array>& arrays = ranks_[local].arrays;
      fields_.back().first_arrays.push_back(arrays.size());
      arrays.append(field.arrays[local]);
    }
    fixed_ = fixed_ || field.is_scattered || fields_.size() > max_arrays;
  }

  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  const FieldDescription& operator[](std::size_t field) const { return fields_[field].field; }
  // A launch cannot be given that many addresses, so the plan has those of the set-up for good.
  [[nodiscard]] bool are_fixed() const { return fixed_; }

  // Without parts yet. Unless they are fixed, the arrays are those of `current`.
  [[nodiscard]] PlanSpec begin_plan(FieldList current) const {
    PlanSpec plan{.ranks = ranks_, .fixed = fixed_};
    for (std::size_t local = 0; local < ranks_.size() && !fixed_; ++local) {
      for (std::size_t i = 0; i < current.size(); ++i)
        plan.ranks[local].arrays[i] = current[i]->arrays[local][0];
    }
    return plan;
  }

  // The number of the array that holds a block, among those of its rank.
  [[nodiscard]] int array_of(std::size_t field, const FieldBlock& block) const {
    return static_cast<int>(fields_[field].first_arrays[block.local] + block.array);
  }

  // Throws unless `given` can take the place of the planned fields.
  void check(const std::string& plan, FieldList given) const;

  // Throws if one of the checked fields from `first_written` on shares memory with another. `action` is what
  // would go wrong, as in "would be accumulated twice".
  void expect_apart(FieldList given, std::size_t first_written, const char* action) const;

  // Gives the next run of `plan` fields that have been checked.
  void bind(Engine& plan, FieldList given) const;

 private:
  struct Planned {
    FieldDescription field;
    std::string name;
    Vector<std::size_t> first_arrays;  // by local rank
  };

  [[noreturn]] static void refuse_place(const std::string& name) {
    misuse(name,
           " belongs to another grid, whose blocks have this shape but lie elsewhere: that needs a plan of "
           "its own");
  }

  void refuse_overlap(FieldList given, std::size_t first_written, const char* action) const {
    Vector<Access> accesses;
    for (std::size_t i = 0; i < given.size(); ++i) {
      for (const FieldBlock& block : given[i]->blocks) {
        if (block.box.empty()) continue;
        Vector<Axis> axes{{given[i]->components.count(), block.strides.components}};
        for (int axis = 0; axis < given[i]->axes; ++axis)
          axes.push_back({block.box.extent(axis), block.strides.cells[axis]});
        accesses.push_back({{block.data, given[i]->type->size, axes}, i, i >= first_written});
      }
    }
    if (const auto clash = find_clash(accesses))
      misuse(fields_[clash->second].name, " shares memory with ", fields_[clash->first].name, ", and ",
             action);
  }

  [[noreturn]] static void refuse(const std::string& plan, const Planned& planned,
                                  const FieldDescription& given) {
    const auto& [field, name, first_arrays] = planned;
    if (*given.type != *field.type)
      misuse("plan '", plan, "' was made for ", field.type->name, " as ", name, ", but was given ",
             given.type->name);
    if (given.kind() != field.kind())
      misuse("plan '", plan, "' was made for ", field.kind(), " as ", name, ", but was given ", given.kind());
    const auto text = [](const FieldDescription& of, std::size_t number) {
      if (number >= of.blocks.size()) return std::string("no further block");
      const FieldBlock& block = of.blocks[number];
      return cat(text_of(block.box.end - block.box.begin, of.axes), " cells from ",
                 text_of(block.box.begin, of.axes), " with the strides ",
                 text_of(block.strides.cells, of.axes),
                 of.components.count() > 1 ? cat(" and ", block.strides.components) : "");
    };
    for (std::size_t i = 0; i < std::max(field.blocks.size(), given.blocks.size()); ++i) {
      if (text(field, i) != text(given, i))
        misuse("plan '", plan, "' was made for ", text(field, i), ", but was given ", text(given, i));
    }
    if (given.place != field.place) refuse_place(cat(name, " of plan '", plan, "'"));
    misuse("plan '", plan, "' was given other memory as ", name,
           " than it was made for. A plan of more than ", max_arrays,
           " fields, or of memory of your own on a grid from_boxes, keeps its memory: make another for this");
  }

  Vector<Planned> fields_;
  Vector<RankSpec> ranks_;  // with the arrays alone
  bool fixed_ = false;
  mutable std::array<std::uint64_t, 8> known_apart_{};  // hashes of the addresses of recent calls
  mutable std::size_t checks_ = 0;
};

inline void PlannedFields::check(const std::string& plan, FieldList given) const {
  if (given.size() != size())
    misuse("plan '", plan, "' was made for ", size(), " arrays, but was given ", given.size());
  for (std::size_t i = 0; i < size(); ++i) {
    const FieldDescription& field = fields_[i].field;
    const FieldDescription& other = *given[i];
    other.expect_memory();
    if (other.layout != field.layout || other.place != field.place || *other.type != *field.type ||
        other.axes != field.axes || other.stagger != field.stagger || other.components != field.components ||
        other.is_scattered != field.is_scattered || (fixed_ && other.addresses != field.addresses)) {
      refuse(plan, fields_[i], other);
    }
  }
}

inline void PlannedFields::expect_apart(FieldList given, std::size_t first_written,
                                        const char* action) const {
  if (given.size() == 1 && !given[0]->is_scattered) return;
  std::uint64_t addresses = 1 + first_written;
  for (std::size_t i = 0; i < given.size(); ++i)
    addresses = (addresses ^ given[i]->addresses) * 0x9e3779b97f4a7c15;
  if (std::count(known_apart_.begin(), known_apart_.end(), addresses) > 0) return;
  refuse_overlap(given, first_written, action);
  known_apart_[checks_++ % known_apart_.size()] = addresses;
}

inline void PlannedFields::bind(Engine& plan, FieldList given) const {
  for (std::size_t local = 0; local < ranks_.size() && !fixed_; ++local) {
    for (std::size_t i = 0; i < size(); ++i)
      plan.bind_one(static_cast<int>(local), i, given[i]->arrays[local][0]);
  }
}

}  // namespace halocline::detail
