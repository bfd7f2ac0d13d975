// A field without its C++ type. Halos are planned and run on lists of these, which can be made at run time.
#pragma once

#include <halocline/core/element_type.hpp>
#include <halocline/detail/grid/any_axes.hpp>

namespace halocline::detail {

// One rank's array of a field.
struct FieldDescription {
  std::byte* data = nullptr;  // the cell `box.begin`, which is the first ghost cell
  const ElementType* type = nullptr;
  int axes = 0;
  AnyBox box{};        // in local indices
  AnyIndex strides{};  // in elements

  // From the first cell to the last, padding included.
  [[nodiscard]] std::int64_t bytes() const {
    return checked_product(View<std::byte, max_axes>(data, box, strides).span_size(), type->size);
  }
  [[nodiscard]] bool has_layout_of(const FieldDescription& other) const {
    return axes == other.axes && box == other.box && strides == other.strides;
  }
};

template <class T, int N>
FieldDescription describe_field(const View<const T, N>& view) {
  return {reinterpret_cast<std::byte*>(const_cast<T*>(view.data())), &element_type<T>(), N, widen(view.box()),
          widen(view.strides())};
}

}  // namespace halocline::detail
