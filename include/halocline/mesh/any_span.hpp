// Arrays of different types, and with components, in one list.
#pragma once

#include <halocline/core/buffer.hpp>
#include <halocline/core/components.hpp>
#include <halocline/core/per_rank.hpp>
#include <halocline/detail/plan/spec.hpp>

namespace halocline {

/// What an AnySpan holds.
struct SpanOptions {
  Components components{};  ///< The values for each element of the mesh.
  /// Positions, whose first three numbers get the periodic Shift of each ghost. Only for an AnyIndexHalo.
  bool shifted = false;
  /// For positions that are kept apart by axis: the axis of this array's first number, from 0 to 2. A shifted
  /// array with one number for each element needs it.
  std::optional<int> axis{};

  /// Whether both are the same.
  friend bool operator==(const SpanOptions&, const SpanOptions&) = default;
};

/// A Span of any type, for each rank of this process. It has exactly the elements of its plan, times its
/// components. It stands for memory, so a plan refuses it once its Buffer has been destroyed, resized,
/// migrated or swapped: make it anew then.
class AnySpan {
 public:
  /// All of `data`, which is a Buffer, a Span or another container, but no temporary that owns its elements.
  template <detail::Contiguous Data>
    requires(Element<detail::ElementOf<Data>> && !std::is_const_v<detail::ElementOf<Data>> &&
             detail::OutlivesCall<Data>)
  AnySpan(Data&& data,
          const SpanOptions& options = {})  // NOLINT(bugprone-forwarding-reference-overload): no data()
      : arrays_(detail::array_of(Span(data))), options_(options), claims_(detail::claims_on(data)) {}

  /// One of the `spans` for each rank of this process.
  template <Element T>
    requires(!std::is_const_v<T>)
  AnySpan(const PerRank<Span<T>>& spans, const SpanOptions& options = {}) : options_(options) {
    for (const Span<T>& span : spans) {
      arrays_.push_back(detail::array_of(span));
      if (span.size() > 0) claims_.add_at(span.data());
    }
  }

  /// What was given.
  [[nodiscard]] const SpanOptions& options() const { return options_; }

  /// @cond
  AnySpan(const detail::Array& array, const SpanOptions& options) : arrays_(array), options_(options) {}

  [[nodiscard]] const PerRank<detail::Array>& arrays() const { return arrays_; }

  // `number` is its place in a list.
  void expect_in_place(std::size_t number) const {
    if (const char* problem = claims_.broken())
      detail::misuse("the Buffer or Field of array ", number, " ", problem, ": make its AnySpan anew");
  }
  /// @endcond

 private:
  PerRank<detail::Array> arrays_;
  SpanOptions options_;
  detail::Claims claims_;
};

}  // namespace halocline
