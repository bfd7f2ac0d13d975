// Learns the status of a SystemExit that ends the interpreter, so that a rank that has failed does not wait
// at MPI_Finalize for ranks that know nothing of it.
//
// Python has no hook for that. It calls neither sys.excepthook nor tells its exit handlers, and mpi4py ends
// MPI before the C library gets the status. But the interpreter reads the exception's `code`, and is alone in
// doing so while no Python code runs.
#pragma once

#include "calls.hpp"

#include <halocline/detail/watchdog/exit_status.hpp>

namespace halocline::python {

// As the interpreter works it out.
inline int exit_status_of(nb::handle code) {
  if (code.is_none()) return 0;
  long number = 1;
  if (PyLong_Check(code.ptr())) {
    int overflow = 0;
    number = PyLong_AsLongAndOverflow(code.ptr(), &overflow);
  }
  return static_cast<unsigned char>(number);
}

inline void listen_for_exit() {
  auto* type = reinterpret_cast<PyTypeObject*>(PyExc_SystemExit);
  static const getattrofunc earlier = type->tp_getattro;
  type->tp_getattro = [](PyObject* exception, PyObject* name) {
    PyObject* value = earlier(exception, name);
    if (value != nullptr && PyEval_GetFrame() == nullptr &&
        PyUnicode_CompareWithASCIIString(name, "code") == 0)
      detail::ExitStatus::set(exit_status_of(value));
    return value;
  };
}

}  // namespace halocline::python
