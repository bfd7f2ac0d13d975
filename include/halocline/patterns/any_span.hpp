// Arrays of different types, and with components, in one list.
#pragma once

#include <halocline/core/components.hpp>
#include <halocline/core/per_rank.hpp>
#include <halocline/detail/exchange/spec.hpp>

namespace halocline {

/// What an AnySpan holds.
struct SpanOptions {
  Components components{};  ///< Values for each element of the mesh.
  /// Positions, whose first three numbers get the periodic Shift of each ghost. Only for an AnyIndexHalo.
  bool shifted = false;

  /// Whether both are the same.
  friend bool operator==(const SpanOptions&, const SpanOptions&) = default;
};

/// A Span of any type, for each rank of this process. Like a Span it stands for memory, and does not follow a
/// Buffer that grows or is swapped. It must have exactly the elements of its plan, times its components.
class AnySpan {
 public:
  /// All of a Buffer, a Span or another container, which cannot be a temporary that owns its elements.
  template <detail::Contiguous Data>
    requires(Element<detail::ElementOf<Data>> && !std::is_const_v<detail::ElementOf<Data>> &&
             detail::OutlivesCall<Data>)
  AnySpan(Data&& data,
          const SpanOptions& options = {})  // NOLINT(bugprone-forwarding-reference-overload): no data()
      : arrays_(detail::array_of(Span(data))), options_(options) {}

  /// The same for a process with several ranks.
  template <Element T>
    requires(!std::is_const_v<T>)
  AnySpan(const PerRank<Span<T>>& spans, const SpanOptions& options = {}) : options_(options) {
    for (const Span<T>& span : spans) arrays_.push_back(detail::array_of(span));
  }

  /// What was given.
  [[nodiscard]] const SpanOptions& options() const { return options_; }

  /// @cond
  AnySpan(const detail::Array& array, const SpanOptions& options) : arrays_(array), options_(options) {}

  [[nodiscard]] const PerRank<detail::Array>& arrays() const { return arrays_; }
  /// @endcond

 private:
  PerRank<detail::Array> arrays_;
  SpanOptions options_;
};

}  // namespace halocline
