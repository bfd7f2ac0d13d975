// Makes shared objects with one kind of control block. That of std::make_shared brings forty functions for
// each type into every file that compiles the library.
#pragma once

#include <memory>

namespace halocline::detail {

[[gnu::noinline]] inline std::shared_ptr<const void> own(const void* object, void (*destroy)(const void*)) {
  return {object, destroy};
}

template <class T>
void destroy(const void* object) {
  delete static_cast<const T*>(object);
}

// Not for a type that has shared_from_this().
template <class T, class... Arguments>
std::shared_ptr<T> shared(Arguments&&... arguments) {
  T* const object = new T(static_cast<Arguments&&>(arguments)...);
  return {own(object, destroy<T>), object};
}

}  // namespace halocline::detail
