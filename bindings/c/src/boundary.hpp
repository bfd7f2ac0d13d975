// What every function does at the boundary to C: it catches exceptions, and checks pointers and structures.
#pragma once

#include <halocline.h>
#include <halocline/core/span.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

namespace halocline::c {

using detail::cat;
using detail::misuse;

// Call it in a handler. It keeps the text for hc_last_error().
hc_status status_of_exception() noexcept;

template <class Work>
hc_status guarded(const Work& work) noexcept {
  try {
    work();
    return HC_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) misuse("the argument `", name, "` is a null pointer");
  return *pointer;
}

template <class T>
Span<const T> list_of(int count, const T* first, const char* name) {
  if (count < 0) misuse("there cannot be ", count, " ", name);
  return {count == 0 ? first : &required(first, name), static_cast<std::size_t>(count)};
}

// C lets an enumeration hold any int, which C++ must not load as that type.
template <class Enum>
int checked(const Enum& value, Enum first, Enum last, const char* name) {
  int number = 0;
  static_assert(sizeof value == sizeof number);
  std::memcpy(&number, &value, sizeof number);
  if (number < static_cast<int>(first) || number > static_cast<int>(last))
    misuse("there is no ", name, " with the value ", number);
  return number;
}

// The size of a structure in the release that introduced it. Specialise this when one grows, and leave no
// padding at its end.
template <class Sized>
inline constexpr std::size_t first_size = sizeof(Sized);
template <>
inline constexpr std::size_t first_size<hc_field_options> = offsetof(hc_field_options, axis);

template <class Sized>
std::size_t checked_size(const Sized& given, const char* name) {
  constexpr std::size_t most = 4096;
  if (given.size < first_size<Sized> || given.size > most || given.size % alignof(Sized) != 0)
    misuse("the `size` of an ", name, " is ", given.size, ": set it to sizeof(", name, ")");
  return given.size;
}

// The caller may have been compiled with an earlier or a later header. What it does not know is zero.
template <class Sized>
Sized read_sized(const Sized* given, const char* name) {
  Sized known{};
  if (given == nullptr) return known;
  const std::size_t size = checked_size(*given, name);
  const std::size_t common = std::min(size, sizeof known);
  std::memcpy(&known, given, common);
  const char* bytes = reinterpret_cast<const char*>(given);
  if (std::any_of(bytes + common, bytes + size, [](char byte) { return byte != 0; }))
    misuse("an ", name, " sets a member that needs a later release of Halocline");
  return known;
}

template <class Sized>
std::vector<Sized> read_sized_list(const Sized* first, std::size_t count, const char* name) {
  std::vector<Sized> list(count);
  for (std::size_t i = 0; first != nullptr && i < count; ++i) {
    const char* each = reinterpret_cast<const char*>(first) + i * checked_size(*first, name);
    list[i] = read_sized(reinterpret_cast<const Sized*>(each), name);
  }
  return list;
}

// `known.size` is that of the caller's structure, which gets zeros for the members of a later release.
template <class Sized>
void write_sized(const Sized& known, Sized* given) {
  std::memset(given, 0, known.size);
  std::memcpy(given, &known, std::min(known.size, sizeof known));
}

inline const char* text_or(const char* text, const char* otherwise) {
  return text != nullptr && *text != '\0' ? text : otherwise;
}

}  // namespace halocline::c
