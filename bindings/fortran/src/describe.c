// Fortran itself cannot tell the strides of an array, nor the type of one that is declared type(*).
#include <ISO_Fortran_binding.h>
#include <halocline.h>

static hc_type type_of(CFI_type_t type) {
  // No switch, since a compiler may give one value several names.
  static const struct {
    CFI_type_t fortran;
    hc_type ours;
  } types[] = {{CFI_type_double, HC_DOUBLE},
               {CFI_type_float, HC_FLOAT},
               {CFI_type_int32_t, HC_INT32},
               {CFI_type_int, HC_INT32},
               {CFI_type_int64_t, HC_INT64},
               {CFI_type_long_long, HC_INT64},
               {CFI_type_int16_t, HC_INT16},
               {CFI_type_int8_t, HC_INT8},
               {CFI_type_double_Complex, HC_COMPLEX_DOUBLE},
               {CFI_type_float_Complex, HC_COMPLEX_FLOAT},
               {CFI_type_Bool, HC_BOOL}};
  for (size_t i = 0; i < sizeof types / sizeof *types; ++i) {
    if (types[i].fortran == type) return types[i].ours;
  }
  return HC_NO_TYPE;
}

// The C library refuses what is wrong with the result.
void halocline_describe(const CFI_cdesc_t* given, hc_array* array) {
  *array = (hc_array){.data = given->base_addr, .type = type_of(given->type), .layout = HC_STRIDED};
  // The bounds of an array that is not allocated mean nothing.
  if (given->base_addr == NULL) return;
  array->axes = (unsigned char)given->rank;
  for (int axis = 0; axis < array->axes && axis <= HC_MAX_AXES; ++axis) {
    // Only the last extent of an array of assumed size is -1. Other negative ones are those of empty arrays.
    const CFI_index_t extent = given->dim[axis].extent;
    array->shape[axis] = extent < 0 && (extent != -1 || axis != array->axes - 1) ? 0 : extent;
    array->byte_strides[axis] = given->dim[axis].sm;
  }
}
