// Notices a HaloKernel that is given another field to write than the one whose ghosts it is to fill.
#pragma once

#include <halocline/core/view.hpp>
#include <halocline/detail/core/words.hpp>

namespace halocline::detail {

// What the arguments of a kernel show of one field.
template <class T, int N>
class FieldInArguments {
 public:
  explicit FieldInArguments(const View<T, N>& field) : field_(field) {}

  void add(const View<const T, N>& /*read_only*/) {}
  void add(const View<T, N>& view) {
    has_twin_ = has_twin_ || view.box() == field_.box();
    add_address(view.data());
  }
  template <class Other>
  void add(const Other& argument) {
    for_each_address(bytes_of_object(argument), [&](const void* address) { add_address(address); });
  }

  // A kernel without any such view may still find the field through a table in GPU memory.
  [[nodiscard]] bool is_replaced() const { return has_twin_ && !is_writable_ && !field_.box().empty(); }

 private:
  void add_address(const void* address) {
    const auto distance =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(field_.data());
    is_writable_ = is_writable_ || distance < static_cast<std::size_t>(field_.span_size()) * sizeof(T);
  }

  View<T, N> field_;
  bool is_writable_ = false;
  bool has_twin_ = false;  // a writable view of the same cells
};

template <class T, int N, class... Arguments>
void expect_written(const View<T, N>& field, const Arguments&... arguments) {
  FieldInArguments<T, N> seen(field);
  (seen.add(arguments), ...);
  if (!seen.is_replaced()) return;
  misuse(
      "a HaloKernel is to fill the ghosts of one field, but can write only another: a View does not follow ",
      "std::swap, so take the views anew for each launch");
}

}  // namespace halocline::detail
