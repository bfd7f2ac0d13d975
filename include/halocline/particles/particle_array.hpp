// The arrays that a ParticleHalo is given, each with its use.
#pragma once

#include <halocline/mesh/any_span.hpp>

#include <initializer_list>

namespace halocline {

/// How the values of a ParticleArray lie in memory.
struct ParticleArrayOptions {
  /// Elements for each particle, side by side: 3 for x y z x y z in an array of numbers. Every array needs
  /// it, also if it is 1, unless it has an `axis` or its elements are Reducible vectors such as `float3`.
  std::optional<int> components{};
  /// For positions that are kept apart by axis: the axis of this array's first number. An array with one
  /// number for each particle needs it.
  std::optional<int> axis{};
};

namespace detail {

enum class ParticleUse { position, ghosted, owned, summed };

template <class T>
void grow_to(Buffer<T>& buffer, Stream stream, std::size_t size) {
  buffer.resize(stream, size);
}

template <Element T, class Allocator>
void grow_to(std::vector<T, Allocator>& values, Stream /*stream*/, std::size_t size) {
  values.resize(size);
}

template <class Data>
concept Growable = requires(Data& data) { grow_to(data, Stream{}, 0); };

// One for each rank of a process.
template <class Data>
concept Growables =
    std::same_as<Data, std::vector<typename Data::value_type>> && Growable<typename Data::value_type>;

}  // namespace detail

/// One value for each particle of a rank. It is made by positions(), ghosted(), owned() or summed().
///
/// Of a Buffer or a `std::vector` it keeps a reference, as `std::ref` does, so it follows a swap, and a
/// rebuild can make the array grow. Any other container, and a Span, stands for memory of a fixed size, as an
/// AnySpan does. A process with several ranks gives a `std::vector` of Buffers, or a `PerRank` of Spans.
class ParticleArray {
 public:
  /// @cond
  template <detail::Growable Data>
  ParticleArray(detail::ParticleUse use, Data& data, const ParticleArrayOptions& options)
      : use_(use), options_(options), source_(&data), reach_(reach_one<Data>) {}
  template <detail::Growables Data>
  ParticleArray(detail::ParticleUse use, Data& data, const ParticleArrayOptions& options)
      : use_(use), options_(options), source_(&data), reach_(reach_several<Data>) {}
  ParticleArray(detail::ParticleUse use, const AnySpan& memory, const ParticleArrayOptions& options)
      : use_(use), options_(options), fixed_(memory) {}

  [[nodiscard]] detail::ParticleUse use() const { return use_; }
  [[nodiscard]] const ParticleArrayOptions& options() const { return options_; }
  // Null for memory of a fixed size.
  [[nodiscard]] const void* variable() const { return source_; }

  // `number` is its place in a list. It first grows to `least` elements, if it can.
  [[nodiscard]] detail::Array array(std::size_t number, int local, int ranks, Stream stream = {},
                                    std::size_t least = 0) const {
    if (!fixed_) return reach_(source_, local, ranks, stream, least);
    fixed_->expect_in_place(number);
    detail::expect_per_rank("an array", fixed_->arrays().size(), ranks);
    return fixed_->arrays()[local];
  }
  /// @endcond

 private:
  template <class Data>
  static detail::Array reach_one(void* source, int /*local*/, int ranks, Stream stream, std::size_t least) {
    detail::expect_per_rank("an array", 1, ranks);
    Data& data = *static_cast<Data*>(source);
    if (data.size() < least) detail::grow_to(data, stream, least);
    return detail::array_of(Span(data));
  }

  template <class Data>
  static detail::Array reach_several(void* source, int local, int ranks, Stream stream, std::size_t least) {
    Data& all = *static_cast<Data*>(source);
    detail::expect_per_rank("an array", static_cast<int>(all.size()), ranks);
    return reach_one<typename Data::value_type>(&all[static_cast<std::size_t>(local)], 0, 1, stream, least);
  }

  detail::ParticleUse use_;
  ParticleArrayOptions options_;
  void* source_ = nullptr;
  detail::Array (*reach_)(void* source, int local, int ranks, Stream stream, std::size_t least) = nullptr;
  std::optional<AnySpan> fixed_;
};

/// Marks `data` as the positions, which decide who owns a particle and who gets it as a ghost. A ghost's are
/// shifted across periodic boundaries. They consist of floats or doubles, as `float3`, `std::array<double,
/// 2>` and a structure with a `value_type` do. Further numbers of an element, such as the charge in a
/// `float4`, are only copied.
template <class Data>
ParticleArray positions(Data&& data, const ParticleArrayOptions& options = {}) {
  return {detail::ParticleUse::position, std::forward<Data>(data), options};
}

/// Marks `data` as values that move with their particle and that its ghosts get too, such as types and
/// charges.
template <class Data>
ParticleArray ghosted(Data&& data, const ParticleArrayOptions& options = {}) {
  return {detail::ParticleUse::ghosted, std::forward<Data>(data), options};
}

/// Marks `data` as values that move with their particle and that only its owner needs, such as velocities.
template <class Data>
ParticleArray owned(Data&& data, const ParticleArrayOptions& options = {}) {
  return {detail::ParticleUse::owned, std::forward<Data>(data), options};
}

/// Marks `data` as values that move with their particle and that ParticleHalo::accumulate brings home from
/// its ghosts, such as forces. Their type must be Reducible. An array that can grow may begin empty.
template <class Data>
ParticleArray summed(Data&& data, const ParticleArrayOptions& options = {}) {
  return {detail::ParticleUse::summed, std::forward<Data>(data), options};
}

/// An argument that takes one ParticleArray, a braced list of them or a `std::vector`. It holds no copy.
class ParticleArrays : public Span<const ParticleArray> {
 public:
  /// One `array`.
  ParticleArrays(const ParticleArray& array) : Span(&array, 1) {}
  /// The listed `arrays`.
  ParticleArrays(std::initializer_list<ParticleArray> arrays) : Span(arrays.begin(), arrays.size()) {}
  /// A list of `arrays` that is known only at run time.
  ParticleArrays(const std::vector<ParticleArray>& arrays) : Span(arrays.data(), arrays.size()) {}
};

}  // namespace halocline
