#include "copies.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace halocline::python {
namespace {

bool has_type(nb::handle object, std::string_view name) { return Py_TYPE(object.ptr())->tp_name == name; }

// None if there is no such attribute.
nb::object attribute(nb::handle object, nb::handle name) { return nb::getattr(object, name, nb::none()); }

// A view holds its base in C++. Whether Python counts that, once for all views, depends on PyTorch's release.
Py_ssize_t references_of_views() {
  static Py_ssize_t count = -1;
  if (count >= 0) return count;
  const nb::object view =
      nb::module_::import_("torch").attr("empty")(1, nb::arg("device") = "cpu").attr("view")(1);
  const nb::object base = view.attr("_base");
  if (base.is_none()) return 0;  // in inference mode
  return count = Py_REFCNT(base.ptr()) - 1;
}

// Whether only `tensors` keep their storage. The first is the base of the others. A tensor from NumPy or
// DLPack borrows its storage, which then cannot be resized.
bool own_storage(const std::vector<nb::handle>& tensors) {
  static const nb::handle users =
      nb::getattr(nb::module_::import_("torch._C"), "_storage_Use_Count").release();
  const auto uses = [](nb::handle tensor) { return nb::cast<std::size_t>(tensor.attr("_use_count")()); };
  if (uses(tensors[0]) != tensors.size() ||
      std::any_of(tensors.begin() + 1, tensors.end(), [&](nb::handle view) { return uses(view) != 1; }))
    return false;
  // It is one more user.
  const nb::object storage = tensors[0].attr("untyped_storage")();
  return nb::cast<std::size_t>(users(storage.attr("_cdata"))) == tensors.size() + 1 &&
         nb::cast<bool>(storage.attr("resizable")());
}

bool has_elements(nb::handle object) {
  const hc_array array = Array(object).described();
  return std::count(array.shape, array.shape + array.axes, 0) == 0;
}

}  // namespace

Holdings::Node& Holdings::node_of(nb::handle object) {  // NOLINT(misc-no-recursion): along a view's few bases
  static const std::array names{interned("array"), interned("_base"), interned("base"), interned("data"),
                                interned("mem")};
  const auto& [array, tensor_base, base, data, mem] = names;
  const auto [place, is_new] = nodes_.try_emplace(object.ptr());
  Node& node = place->second;
  if (!is_new) return node;
  node.object = nb::borrow(object);

  // A value with only this reference has just been made, and no attribute holds it.
  const auto follow = [&](const nb::object& value) {  // NOLINT(misc-no-recursion)
    if (value.is_none() || Py_REFCNT(value.ptr()) == 1) return;
    Node& held = node_of(value);
    ++held.references;
    node.owner = held.owner;
  };
  const Protocol protocol = protocol_of(object);
  if (protocol == Protocol::field) {
    follow(attribute(object, array));
  } else if (protocol == Protocol::tensor) {
    if (const nb::object whole = attribute(object, tensor_base); !whole.is_none()) {
      node.owner = node_of(whole).owner;
      if (!std::exchange(node.owner->has_views, true)) node.owner->references += references_of_views();
    }
  } else if (protocol == Protocol::buffer) {
    follow(attribute(object, base));
  } else if (has_type(object, "cupy.cuda.memory.MemoryPointer")) {
    follow(attribute(object, mem));
  } else if (const nb::object pointer = attribute(object, data);
             has_type(pointer, "cupy.cuda.memory.MemoryPointer")) {
    // Arrays of CuPy can share a pointer, and pointers a block of memory, also without having a base.
    follow(attribute(object, base));
    follow(pointer);
  }
  if (node.owner != &node) node.next = std::exchange(node.owner->next, &node);
  return node;
}

bool Holdings::owns_memory(const Node& owner) {
  const nb::handle object = owner.object;
  if (has_type(object, "array.array") || has_type(object, "bytearray") ||
      has_type(object, "cupy.cuda.memory.PooledMemory"))
    return true;
  if (protocol_of(object) == Protocol::buffer) return nb::cast<bool>(object.attr("flags").attr("owndata"));
  if (protocol_of(object) != Protocol::tensor) return false;
  std::vector tensors{object};
  for (const Node* node = owner.next; node != &owner; node = node->next) {
    if (protocol_of(node->object) == Protocol::tensor) tensors.push_back(node->object);
  }
  return own_storage(tensors);
}

bool Holdings::is_lost(nb::handle object) const {
  const Node& owner = *nodes_.at(object.ptr()).owner;
  const Node* const first = owner.witness;
  do {
    if (owner.witness->has_other_reference()) return false;
    owner.witness = owner.witness->next;
  } while (owner.witness != first);
  // An object of another library need not have the attributes that are asked for.
  try {
    return owns_memory(owner) && has_elements(object);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return false;
  } catch (const nb::cast_error&) {
    return false;
  }
}

bool is_lost_copy(nb::handle object) {
  if (Py_REFCNT(object.ptr()) != 1) return false;
  Holdings holdings;
  holdings.add(object);
  return holdings.is_lost(object);
}

}  // namespace halocline::python
