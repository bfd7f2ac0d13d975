// Descriptions of your arrays. Programs include <halocline.h>.
#pragma once

#include <halocline/c/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

/// The most axes of a grid. An array may have one more.
enum { HC_MAX_AXES = 6 };

/// The type of an array's elements. Those up to HC_COMPLEX_DOUBLE can be accumulated and reduced. HC_FLOAT16
/// and HC_BFLOAT16 can be accumulated too, and summed by an all-reduce. Each addition rounds to 16 bits.
typedef enum hc_type {
  HC_NO_TYPE,
  HC_FLOAT,
  HC_DOUBLE,
  HC_INT32,
  HC_INT64,
  HC_UINT32,
  HC_UINT64,
  HC_COMPLEX_FLOAT,
  HC_COMPLEX_DOUBLE,
  HC_INT8,
  HC_INT16,
  HC_UINT8,
  HC_UINT16,
  HC_FLOAT16,
  HC_BFLOAT16,
  HC_BOOL,
  HC_BOOL32  ///< Fortran's default `logical`.
} hc_type;

/// How the elements of an array lie in memory.
typedef enum hc_layout {
  HC_ROW_MAJOR,     ///< Without padding, and the last index is contiguous.
  HC_COLUMN_MAJOR,  ///< Without padding, and the first index is contiguous.
  HC_STRIDED,       ///< As `byte_strides` says.
  HC_TEMPORARY      ///< For the Fortran module: the compiler's copy of an array, which every call refuses.
} hc_layout;

/// Describes memory of yours.
typedef struct hc_array {
  void* data;    ///< The element whose indices are all 0. On a grid that is the first ghost.
  hc_type type;  ///< The type of each element.
  int axes;      ///< 0 for a single element.
  int64_t shape[HC_MAX_AXES + 1];         ///< The elements along each axis.
  hc_layout layout;                       ///< How the elements lie in memory.
  int read_only;                          ///< If set, a call that would write to the array is refused.
  int64_t byte_strides[HC_MAX_AXES + 1];  ///< For HC_STRIDED: the bytes between neighbours on each axis.
} hc_array;

/// Turns the description `array`, for a message, and leaves its memory alone. The axes whose entry in
/// `reversed` is not 0 then run backwards, and axis k is the former axis number k of `axes`. Either list may
/// be null.
hc_status hc_array_orient(hc_array* array, const int* axes, const int* reversed);

/// Which axes of an array count the components, if it has more than its grid or mesh. Together they must step
/// through memory as one axis would, and the components are numbered in that order.
typedef enum hc_component_axis {
  HC_FIND_COMPONENTS,  ///< The first ones or the last. It is an error if the shapes of all ranks allow both.
  HC_COMPONENTS_FIRST,
  HC_COMPONENTS_LAST
} hc_component_axis;

/// What an exchange puts into the ghosts beyond an edge that is not periodic. See docs/grids.md.
typedef enum hc_wall_kind {
  HC_NO_WALL,
  HC_MIRROR,             ///< The cells next to the wall in reverse, times `value`, which is 1 or -1.
  HC_MIRROR_ABOUT_CELL,  ///< The same about the outermost cell.
  HC_CONSTANT,           ///< `value`, which must lie in the range of the array's type.
  HC_OWN                 ///< Your own values, which the exchange carries sideways into the corners.
} hc_wall_kind;

/// The rule for one side of a grid.
typedef struct hc_wall {
  hc_wall_kind kind;  ///< What the ghosts get.
  double value;       ///< The sign of a mirror, or the constant.
} hc_wall;

/// An axis of a periodic shift.
enum { HC_NO_AXIS, HC_X, HC_Y, HC_Z };

/// What a particle halo does with an array. See docs/particles.md.
enum {
  HC_POSITIONS = 1,  ///< They decide who owns a particle, and who gets it as a ghost.
  HC_GHOSTED,        ///< Values that ghosts get too, such as types and charges.
  HC_OWNED,          ///< Values that only the owner needs, such as velocities.
  HC_SUMMED          ///< Values that an accumulation brings home from the ghosts, such as forces.
};

/// For `layers`: as many as the grid has on each side.
#define HC_EVERY_LAYER INT64_MAX

/// What an array holds. Where a function takes these, it takes one for each array, or null.
typedef struct hc_field_options {
  size_t size;
  hc_component_axis components;  ///< Which axes count the components.
  int shifted;               ///< For an index halo: positions, which get the periodic shift of each ghost.
  int stagger[HC_MAX_AXES];  ///< On a grid: the axes on which n cells have the n + 1 points around them.
  int64_t layers;  ///< The layers of ghosts to fill: by default all in a halo, and none in a target.
  hc_wall lower_walls[HC_MAX_AXES];  ///< For a halo on a grid with `walls`.
  hc_wall upper_walls[HC_MAX_AXES];  ///< For a halo on a grid with `walls`.
  /// For positions that are kept apart by axis: that of the array's first number, HC_X, HC_Y or HC_Z. A
  /// shifted array with one number for each element needs it.
  int64_t axis;
  /// Null, or signs and constants that differ by component, in place of each wall's `value`. It has one for
  /// each component below on axis 0, then above on axis 0, then below on axis 1, and so on.
  const double* wall_values;
  int64_t wall_values_length;  ///< The entries of `wall_values`.
  /// Null, or for lattice Boltzmann the velocity of each component, with an entry for each axis. A halo then
  /// fills only the ghosts that pulling reads.
  const int* velocities;
  int64_t velocities_length;  ///< The entries of `velocities`.
  int push;  ///< With `velocities`: an exchange copies the ghosts that a step has pushed into to their cells.
  int use;   ///< For a particle halo: HC_POSITIONS, HC_GHOSTED, HC_OWNED or HC_SUMMED.
  /// For a particle halo: the elements of each particle, such as 3 for x y z x y z. An array of one axis
  /// needs it, also if it is 1, unless it has an `axis`.
  int64_t per_particle;
} hc_field_options;

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
