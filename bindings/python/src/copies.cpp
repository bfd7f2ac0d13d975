#include "copies.hpp"

#include "array.hpp"

#include <string_view>

namespace halocline::python {
namespace {

// For an attribute's value: one reference is the attribute, and the other is `value` itself.
bool is_only_in_attribute(const nb::object& value) { return Py_REFCNT(value.ptr()) == 2; }

bool has_type(nb::handle object, std::string_view name) { return Py_TYPE(object.ptr())->tp_name == name; }

// A tensor from NumPy or DLPack borrows its storage, which then cannot be resized.
bool tensor_is_sole_owner(nb::handle tensor) {
  static const nb::handle base = interned("_base");
  if (!tensor.attr(base).is_none() || nb::cast<int>(tensor.attr("_use_count")()) != 1) return false;
  const nb::object storage = tensor.attr("untyped_storage")();
  static const nb::handle users =
      nb::getattr(nb::module_::import_("torch._C"), "_storage_Use_Count").release();
  // `storage` is the second user.
  return nb::cast<int>(users(storage.attr("_cdata"))) == 2 && nb::cast<bool>(storage.attr("resizable")()) &&
         nb::cast<std::int64_t>(tensor.attr("numel")()) > 0;
}

// Arrays of CuPy can share a pointer, and pointers a block of memory, also without having a base. `base` is
// None, or an array that only `array` keeps.
bool cupy_is_sole_owner(nb::handle array, nb::handle base) {
  const nb::object pointer = array.attr("data");
  const nb::object memory = pointer.attr("mem");
  Py_ssize_t arrays = 1;
  Py_ssize_t pointers = 1;
  if (!base.is_none()) {
    const nb::object of_base = base.attr("data");
    if (!of_base.is(pointer) && !is_only_in_attribute(of_base)) return false;
    ++(of_base.is(pointer) ? arrays : pointers);
  }
  return Py_REFCNT(pointer.ptr()) == arrays + 1 && Py_REFCNT(memory.ptr()) == pointers + 1 &&
         has_type(memory, "cupy.cuda.memory.PooledMemory");
}

// Whether nothing but `object` keeps its memory, of which it has some.
bool is_sole_owner(nb::handle object) {  // NOLINT(misc-no-recursion): along a view's few bases
  static const nb::handle base_name = interned("base");
  const Protocol protocol = protocol_of(object);
  if (protocol == Protocol::field) {
    const nb::object array = object.attr("array");
    return is_only_in_attribute(array) && is_sole_owner(array);
  }
  if (protocol == Protocol::tensor) return tensor_is_sole_owner(object);
  if (has_type(object, "array.array") || has_type(object, "bytearray")) return nb::len(object) > 0;
  const nb::object base = nb::getattr(object, base_name, nb::handle());
  if (!base.is_valid() || (!base.is_none() && !is_only_in_attribute(base))) return false;
  if (nb::cast<std::int64_t>(object.attr("size")) == 0) return false;
  if (protocol == Protocol::cuda_interface) return cupy_is_sole_owner(object, base);
  return base.is_none() ? nb::cast<bool>(object.attr("flags").attr("owndata")) : is_sole_owner(base);
}

// An object of another library need not have the attributes that are asked for.
bool is_surely_sole_owner(nb::handle object) {
  try {
    return is_sole_owner(object);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return false;
  } catch (const nb::cast_error&) {
    return false;
  }
}

}  // namespace

bool is_lost_copy(nb::handle object) { return Py_REFCNT(object.ptr()) == 1 && is_surely_sole_owner(object); }

bool holds_lost_copy(nb::handle holder, const char* attribute) {
  const nb::object held = holder.attr(attribute);
  return is_only_in_attribute(held) && is_surely_sole_owner(held);
}

}  // namespace halocline::python
