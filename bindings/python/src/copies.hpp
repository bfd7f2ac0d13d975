// Finds the arrays that nobody but a plan can reach: the copies that Python makes in passing, as for
// `x[[0, 2]]`, and what a name stood for before `x = x + 1`. A plan would write to one in vain, or send its
// old values for ever. The sign is that the plan's references are all that lead to the memory. Where that is
// not certain, an array counts as reachable.
#pragma once

#include "array.hpp"

#include <unordered_map>
#include <vector>

namespace halocline::python {

// The references that a plan has, and those from there to the owners of the memory, as from a view to its
// base.
class Holdings {
 public:
  Holdings() = default;
  Holdings(Holdings&&) = default;  // A copy would point to the original's nodes.
  Holdings& operator=(Holdings&&) = default;

  // One reference to an array or a Field.
  void add(nb::handle object) { ++node_of(object).references; }

  // Whether no other reference leads to the memory of an object that was added. Memory without elements is
  // never lost.
  [[nodiscard]] bool is_lost(nb::handle object) const;

 private:
  struct Node {
    nb::object object;
    Py_ssize_t references = 1;  // that are known, and `object` is one
    Node* owner = this;         // of the memory
    Node* next = this;          // in the ring of all that have this owner
    bool has_views = false;     // of PyTorch
    // In an owner: where the last other reference was found. It is likely to be there still.
    mutable const Node* witness = this;

    [[nodiscard]] bool has_other_reference() const { return Py_REFCNT(object.ptr()) != references; }
  };

  Node& node_of(nb::handle object);
  static bool owns_memory(const Node& owner);

  std::unordered_map<PyObject*, Node> nodes_;
};

// Whether `object` and its memory would be freed with the one reference that a tuple has to it.
bool is_lost_copy(nb::handle object);

}  // namespace halocline::python
