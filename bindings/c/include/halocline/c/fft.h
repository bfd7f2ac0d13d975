// Fourier transforms of fields on a grid. See docs/fft.md. Programs include <halocline.h>.
#pragma once

#include <halocline/c/plans.h>

#ifdef __cplusplus
extern "C" {
#endif
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

/// Which direction of an FFT divides by the number of cells. The first three are NumPy's `norm`.
typedef enum hc_fft_scaling {
  HC_SCALE_BACKWARD,
  HC_SCALE_FORWARD,
  HC_SCALE_ORTHO,
  HC_SCALE_NONE
} hc_fft_scaling;

/// How the ranks share the cells while they transform them.
typedef enum hc_fft_shape { HC_ANY_SHAPE, HC_SLABS, HC_PENCILS } hc_fft_shape;

/// Choices for an FFT. All ranks must make the same ones.
typedef struct hc_fft_options {
  size_t size;
  hc_fft_scaling scaling;  ///< Which direction divides by the number of cells.
  hc_fft_shape shape;      ///< Slabs or pencils. By default the plan chooses.
  int transpose_back;      ///< Divides the spectrum as the field is divided, which takes one more transpose.
  int pieces;              ///< Of each transpose, up to 64. By default the plan chooses.
} hc_fft_options;

/// Collective. A plan that transforms up to 16 fields of one type, real or complex, on a grid of two or three
/// axes. Run it on the fields and then their spectra: with hc_exchange, or backwards with hc_run. A spectrum
/// is a complex array on hc_fft_spectrum_grid without padding, and has the components of its field.
/// `fft` may be null for the default choices.
hc_status hc_fft_create(hc_grid grid, int count, const hc_array* arrays, const hc_field_options* fields,
                        const hc_fft_options* fft, const hc_plan_options* options, hc_plan* plan);

/// A new handle of the grid of the spectra, which has no ghosts. Of a real field it has only the modes 0 to
/// n / 2 along the grid's contiguous axis.
hc_status hc_fft_spectrum_grid(hc_plan plan, hc_grid* grid);

/// Fills `numbers`, in host memory, with the wave numbers of this rank's `count` modes along `axis`, for a
/// periodic box of that `length`.
hc_status hc_fft_wave_numbers(hc_plan plan, int axis, double length, int64_t count, double* numbers);

// NOLINTEND(modernize-use-using, readability-identifier-naming)
#ifdef __cplusplus
}
#endif
