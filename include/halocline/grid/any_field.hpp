// Fields of different types in one list.
#pragma once

#include <halocline/grid/field.hpp>
#include <halocline/grid/ghost_options.hpp>

namespace halocline {

/// A reference to a Field of any type. It follows the variable, so after `std::swap(u, next)` it stands for
/// what `u` holds then. Using it once that Field has been destroyed is a UsageError. Copies are cheap.
class AnyField {
 public:
  /// Refers to `field`.
  template <class T, int N>
  AnyField(Field<T, N>& field) : field_(field.anchor_.follow(field.field_)) {}
  /// Refers to a `field` that is only read, as the source of a Redistribution is.
  template <class T, int N>
  AnyField(const Field<T, N>& field) : field_(field.anchor_.follow(field.field_)), is_const_(true) {}
  /// Takes `field` over, such as a view of your own memory. It lives as long as a copy of this does.
  template <class T, int N>
  AnyField(Field<T, N>&& field) {
    const auto owner = detail::shared<Field<T, N>>(std::move(field));
    field_ = owned_ = {owner, &owner->field_};
  }

  /// Refers to `field`. `ghosts` says how a Halo or a Redistribution that is made with this treats its
  /// ghosts.
  template <class T, int N>
  AnyField(Field<T, N>& field, const GhostOptions& ghosts) : AnyField(field) {
    ghosts_ = detail::shared<const GhostOptions>(ghosts);
  }
  /// Takes `field` over. `ghosts` says how a Halo or a Redistribution treats its ghosts.
  template <class T, int N>
  AnyField(Field<T, N>&& field, const GhostOptions& ghosts) : AnyField(std::move(field)) {
    ghosts_ = detail::shared<const GhostOptions>(ghosts);
  }

  /// @cond
  AnyField(const std::shared_ptr<const detail::FieldDescription>& field,
           std::shared_ptr<const GhostOptions> ghosts)
      : field_(field), owned_(field), ghosts_(std::move(ghosts)) {}

  [[nodiscard]] const detail::FieldDescription& description(bool to_write) const {
    const auto field = field_.lock();
    if (!field)
      detail::misuse(
          "an AnyField has outlived its Field, as when a vector of Fields grows, or has been moved from: ",
          "make the list anew");
    if (to_write && is_const_)
      detail::misuse("an AnyField that was made from a const Field cannot be written");
    return *field;
  }
  // Null if none were given.
  [[nodiscard]] const GhostOptions* ghosts() const { return ghosts_.get(); }
  /// @endcond

 private:
  std::weak_ptr<const detail::FieldDescription> field_;
  std::shared_ptr<const detail::FieldDescription> owned_;
  std::shared_ptr<const GhostOptions> ghosts_;
  bool is_const_ = false;
};

}  // namespace halocline
