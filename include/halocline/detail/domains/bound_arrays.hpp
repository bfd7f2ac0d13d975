// Checks the arrays that one rank is given in a call, and describes them to the passes.
#pragma once

#include <halocline/detail/domains/pass.hpp>
#include <halocline/detail/plan/memory_check.hpp>

namespace halocline::detail {

// A set of ParticleUse.
struct Uses {
  unsigned bits = 0;

  constexpr Uses(std::initializer_list<ParticleUse> uses) {
    for (const ParticleUse use : uses) bits |= 1U << static_cast<unsigned>(use);
  }
  [[nodiscard]] constexpr bool has(ParticleUse use) const {
    return (bits >> static_cast<unsigned>(use) & 1U) != 0;
  }
};

inline constexpr Uses all_uses{ParticleUse::position, ParticleUse::ghosted, ParticleUse::owned,
                               ParticleUse::summed};
inline constexpr Uses ghost_uses{ParticleUse::position, ParticleUse::ghosted};
inline constexpr Uses position_uses{ParticleUse::position};
inline constexpr Uses summed_uses{ParticleUse::summed};

class BoundArrays {
 public:
  BoundArrays(const Context& context, int local, int axes, const std::string& title)
      : context_(context), local_(local), axes_(axes), title_(title) {}

  // Takes those of `arrays` that have one of the `uses`. Those that can grow get at least `room` particles.
  void bind(ParticleArrays arrays, Uses uses, Stream stream = {}, std::int64_t room = 0) {
    if (arrays.size() > max_arrays)
      misuse(title_, " takes up to ", max_arrays, " arrays, not ", arrays.size());
    bound_.clear();
    for (std::size_t number = 0; number < arrays.size(); ++number) {
      if (uses.has(arrays[number].use())) add(arrays[number], number, stream, room);
    }
    for (const Bound& each : bound_) expect_as_in_rebuild(each, uses.has(ParticleUse::owned));
  }

  // After a rebuild, whose arrays are bound.
  void remember() { rebuilt_ = bound_; }

  // A summed array may begin empty if it can grow, since a force has no value before it is first computed.
  void expect_length(std::int64_t length, const char* what, bool will_grow = false) const {
    for (const Bound& each : bound_) {
      if (each.length >= length || (will_grow && each.variable != nullptr && each.use == ParticleUse::summed))
        continue;
      refuse_array(each.number, "holds ", each.length, " particles, but needs ", length, " for ", what);
    }
  }

  // The most particles that all can hold.
  [[nodiscard]] std::int64_t limit() const {
    std::int64_t limit = most_particles;
    for (const Bound& each : bound_) limit = each.variable != nullptr ? limit : std::min(limit, each.length);
    return limit;
  }

  [[nodiscard]] bool is_empty() const { return bound_.empty(); }

  [[nodiscard]] bool are_shorter_than(std::int64_t room) const {
    return any_of(bound_, [&](const Bound& each) { return each.length < room; });
  }

  template <class Visit>
  void for_each_address(Visit visit) const {
    for (const Bound& each : bound_) visit(each.array.data);
  }

  // `call` tells calls apart whose records are alike.
  void describe(Uses uses, std::uint64_t call, Records& records) const {
    std::int32_t alignment = 4;
    records.count = records.bytes = 0;
    records.signature = call;
    for (const Bound& each : bound_) {
      if (!uses.has(each.use)) continue;
      PassArray& array = records.arrays[records.count++] = each.array;
      const std::int32_t own = array.scalar == Scalar::none ? 4 : std::max(4, size_of(array.scalar));
      array.at = static_cast<std::int32_t>(round_up(records.bytes, own));
      records.bytes = array.at + array.bytes;
      alignment = std::max(alignment, own);
      const std::int32_t kind[] = {array.bytes, static_cast<int>(array.scalar), array.first_axis,
                                   static_cast<int>(each.use)};
      records.signature = hash_bytes(kind, records.signature);
    }
    records.bytes = static_cast<std::int32_t>(round_up(records.bytes, alignment));
  }

  // For the passes that need whole positions. Returns whether those are doubles.
  bool find_coordinates(Coordinates& coordinates) const {
    const PassArray* sources[3]{};
    for (const Bound& each : bound_) {
      const PassArray& array = each.array;
      for (int k = 0; k < array.axes; ++k) {
        const int axis = array.first_axis + k;
        if (std::exchange(sources[axis], &array) != nullptr)
          misuse(title_, " was given two positions along axis ", axis,
                 ": only one can decide a particle's owner");
        coordinates.data[axis] = array.data + (array.data != nullptr ? k * size_of(array.scalar) : 0);
        coordinates.strides[axis] = array.bytes;
      }
    }
    for (int axis = 0; axis < axes_; ++axis) {
      if (sources[axis] == nullptr)
        misuse(title_, " needs the positions along axis ", axis, ": list them with positions()");
      if (sources[axis]->scalar != sources[0]->scalar)
        misuse(title_, " needs the positions of all axes in floats, or all in doubles");
    }
    return sources[0]->scalar == Scalar::float64;
  }

  // As in "positions of 12 bytes, owned of 8 bytes".
  [[nodiscard]] std::string text() const {
    Vector<std::string> all;
    for (const Bound& each : bound_)
      all.push_back(cat(name_of(each.use), " of ", each.array.bytes, " bytes"));
    return join(all);
  }

 private:
  struct Bound {
    PassArray array;
    std::size_t number;  // in the caller's list
    std::int64_t length;
    ParticleUse use;
    const void* variable;  // null unless it can grow
  };

  template <class... Pieces>
  [[noreturn]] void refuse_array(std::size_t number, const Pieces&... pieces) const {
    misuse(title_, ": array ", number, " of rank ", context_.rank(local_), " ", pieces...);
  }

  static const char* name_of(ParticleUse use) {
    constexpr const char* names[] = {"positions", "ghosted", "owned", "summed"};
    return names[static_cast<int>(use)];
  }

  void expect_as_in_rebuild(const Bound& now, bool is_rebuild) const {
    if (now.length == 0) return;
    for (const Bound& then : rebuilt_) {
      const bool is_same_variable = now.variable != nullptr && now.variable == then.variable;
      const bool is_same_memory = now.array.data == then.array.data;
      // Before a rebuild arrays are sorted or made longer, and may get each other's addresses.
      const bool is_known =
          is_same_variable || (is_same_memory && (!is_rebuild || now.number == then.number));
      if (is_known && now.array.scalar == then.array.scalar && now.array.bytes != then.array.bytes &&
          now.length * now.array.bytes == then.length * then.array.bytes)
        refuse_array(now.number, "had other components in the last rebuild: give it the same in every call, ",
                     "or another length if it now holds something else");
      // Arrays of one size may have been swapped, so neither the variable nor the memory tells enough.
      if (!is_same_variable || !is_same_memory || then.use != ParticleUse::position) continue;
      if (now.use == ParticleUse::ghosted && !is_rebuild)
        refuse_array(now.number, "held the positions in the last rebuild, and as ghosted() its ghosts ",
                     "would lose their periodic shifts: list it with positions()");
      if (now.use == then.use && now.length == then.length && now.array.first_axis != then.array.first_axis)
        refuse_array(now.number, "had another axis in the last rebuild: give it the same in every call");
    }
  }

  void add(const ParticleArray& given, std::size_t number, Stream stream, std::int64_t room) {
    constexpr std::int64_t largest_value = 1 << 20;
    const auto refuse = [&](const auto&... pieces) { refuse_array(number, pieces...); };
    const int components = given.options().components.value_or(1);
    const std::optional<int> axis = given.options().axis;
    const Array array = given.array(number, local_, context_.local_size(), stream,
                                    static_cast<std::size_t>(room * interleaved(components).count()));
    const Scalar scalar = array.type.scalar;
    const std::int64_t bytes = array.type.size * components;
    const auto address = reinterpret_cast<std::uintptr_t>(array.data);
    if (bytes > largest_value)
      refuse("has ", bytes, " bytes for each particle, and can have ", largest_value);
    if (array.bytes % bytes != 0)
      refuse("has ", array.bytes / array.type.size, " elements, which are not ", components,
             " for each particle");
    if (given.use() == ParticleUse::summed && scalar == Scalar::none)
      refuse("cannot be summed: that needs float, double or integers of 32 or 64 bits (see ScalarOf), not ",
             array.type.name);
    std::int64_t axes = 0;
    if (given.use() == ParticleUse::position) {
      if (scalar != Scalar::float32 && scalar != Scalar::float64)
        refuse("cannot be positions: that needs floats or doubles (see ScalarOf), not ", array.type.name);
      if (!axis && bytes == size_of(scalar))
        refuse("has one number for each particle, so say its components, as in ",
               "positions(x, {.components = 3}), or say its axis, as in positions(y, {.axis = 1})");
      if (axis.value_or(0) < 0 || axis.value_or(0) >= axes_)
        refuse("has the axis ", *axis, ", but those are 0 to ", axes_ - 1);
      axes = std::min<std::int64_t>(bytes / size_of(scalar), axes_ - axis.value_or(0));
    } else if (axis) {
      refuse("has an axis, but is not given as positions");
    } else if (!given.options().components && array.type.numbers() == 1) {
      // No length tells x y z x y z from single values, since arrays have spare room and may be empty.
      refuse("must say its components, which are its elements for each particle: ", name_of(given.use()),
             "(a, {.components = 3}) for x y z x y z, or 1 for one value each");
    }
    for (const Bound& other : bound_) {
      const auto begin = reinterpret_cast<std::uintptr_t>(other.array.data);
      if (std::max(address, begin) <
          std::min(address + static_cast<std::uintptr_t>(array.bytes),
                   begin + static_cast<std::uintptr_t>(other.length * other.array.bytes)))
        refuse("overlaps array ", other.number);
    }
    known_.check(context_, local_, array, number, title_);
    const PassArray described{array.data,
                              static_cast<std::int32_t>(bytes),
                              0,
                              scalar,
                              static_cast<std::int8_t>(axis.value_or(0)),
                              static_cast<std::int8_t>(axes),
                              address % 4 == 0 && bytes % 4 == 0};
    bound_.push_back({described, number, array.bytes / bytes, given.use(), given.variable()});
  }

  const Context& context_;
  int local_;
  int axes_;
  const std::string& title_;
  Vector<Bound> bound_;
  Vector<Bound> rebuilt_;  // those of the last rebuild
  KnownMemory<std::size_t{2} * max_arrays> known_;
};

}  // namespace halocline::detail
