// Tells a temporary of gfortran from a variable. gfortran copies an expression, and a component such as
// cells%u, for the length of a call. For an argument of type(*) it gives such a copy the lower bound 0, and
// any variable the lower bound 1. Neither lbound nor a CFI_cdesc_t shows that, so this reads gfortran's own
// descriptor.
//
// Getting the component's own address instead is not safe. For a pointer argument gfortran 12 leaves out the
// component's offset, and for an argument of a bind(c) procedure it adds that offset to the caller's array.
#include <stddef.h>

// As it has been since gfortran 8.
struct GfortranArray {
  void* data;
  ptrdiff_t offset;
  size_t element_bytes;
  int version;
  signed char rank;
  signed char type;
  short attribute;
  ptrdiff_t span;
  struct {
    ptrdiff_t stride, lower_bound, upper_bound;
  } axes[];
};

// An external function of Fortran, for an array with at least one axis.
// NOLINTNEXTLINE(readability-identifier-naming): the compiler appends the underscore
int halocline_begins_at_zero_(const struct GfortranArray* array) {
  return HALOCLINE_GFORTRAN && array->axes[0].lower_bound == 0;
}
