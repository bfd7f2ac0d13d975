// Calls into the C library, which may wait for other ranks.
#pragma once

#include <halocline.h>
#include <nanobind/nanobind.h>

#include <string>

namespace halocline::python {

namespace nb = nanobind;

[[noreturn]] inline void fail(hc_status status, const std::string& text) {
  const nb::object kind =
      nb::module_::import_("halocline._errors").attr("BY_STATUS")[static_cast<int>(status)];
  PyErr_Format(kind.ptr(), "%s", text.c_str());
  throw nb::python_error();
}

// Other Python threads run meanwhile, so the arguments cannot be Python objects.
template <class... Parameters, class... Arguments>
void call(hc_status (*function)(Parameters...), const Arguments&... arguments) {
  hc_status status = HC_SUCCESS;
  {
    const nb::gil_scoped_release released;
    status = function(arguments...);
  }
  if (status != HC_SUCCESS) fail(status, hc_last_error());
}

// Frees a handle with the object.
template <class Handle, hc_status (*free)(Handle*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    const nb::gil_scoped_release released;
    free(&handle);
  }

  template <class Answer>
  Answer ask(hc_status (*query)(Handle, Answer*)) const {
    Answer answer{};
    call(query, handle, &answer);
    return answer;
  }

  Handle handle = nullptr;
};

using Comm = Owned<hc_comm, hc_comm_free>;
using Grid = Owned<hc_grid, hc_grid_free>;
using IndexMap = Owned<hc_index_map, hc_index_map_free>;

}  // namespace halocline::python
