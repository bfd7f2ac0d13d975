// Finds the addresses that a user's function holds. Its type is unknown, but a View or a pointer in it is one
// of its aligned words.
#pragma once

#include <halocline/core/span.hpp>

#include <cstring>

namespace halocline::detail {

template <class Object>
Span<const std::byte> bytes_of_object(const Object& object) {
  return {reinterpret_cast<const std::byte*>(&object), alignof(Object) >= alignof(void*) ? sizeof object : 0};
}

// Calls `visit` with each word that could be an address. Small integers and most doubles cannot.
template <class Visit>
void for_each_address(Span<const std::byte> object, Visit visit) {
  constexpr std::uintptr_t lowest = std::uintptr_t{1} << 22U;
  constexpr std::uintptr_t beyond = std::uintptr_t{1} << 56U;
  for (std::size_t at = 0; at < object.size(); at += sizeof(void*)) {
    const std::byte* address = nullptr;
    std::memcpy(&address, &object[at], sizeof address);
    if (reinterpret_cast<std::uintptr_t>(address) - lowest < beyond - lowest) visit(address);
  }
}

}  // namespace halocline::detail
