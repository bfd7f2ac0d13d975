// The function that process_state.hpp declares.
#pragma once

#include <halocline/detail/core/process_state.hpp>

#include <string>

namespace halocline::detail {

struct ProcessState::Object {
  int build;
  std::string name;
  void* address;
  Object* next;
};

HALOCLINE_DEFINE void* find_process_object(const char* name, void* (*make)()) {
  using Object = ProcessState::Object;
  // Libraries of different releases or configurations may lay a type out differently.
  constexpr int build = 4 * HALOCLINE_VERSION + 2 * HALOCLINE_HAS_NCCL + HALOCLINE_HAS_CUDA;
  Object* made = nullptr;
  for (Object* head = process_state.objects;;) {
    for (const Object* object = head; object != nullptr; object = object->next) {
      if (object->build == build && object->name == name) return object->address;
    }
    if (made == nullptr) made = new Object{build, name, make(), nullptr};
    made->next = head;
    if (process_state.objects.compare_exchange_strong(head, made)) return made->address;
  }
}

}  // namespace halocline::detail
