// Finds the copies that Python makes in passing, as for `x[[0, 2]]` or `t.contiguous()`. A plan would write
// to one in vain. The sign of such a copy is that nothing else refers to its memory, so that nobody could
// read the result. Where that is not certain, an array counts as no copy.
#pragma once

#include "calls.hpp"

namespace halocline::python {

// Whether `object`, an array or a Field, and its memory would be freed with the one reference that a tuple
// has to it. An array without elements is none.
bool is_lost_copy(nb::handle object);
// The same for the reference that `holder` has in an attribute.
bool holds_lost_copy(nb::handle holder, const char* attribute);

}  // namespace halocline::python
