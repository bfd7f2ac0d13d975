// Fourier transforms of fields that the ranks share. Programs include <halocline/fft.hpp>.
#pragma once

#include <halocline/detail/fft/local_fft.hpp>
#include <halocline/fft/complex.hpp>
#include <halocline/fft/fft_options.hpp>
#include <halocline/fft/wave_numbers.hpp>
#include <halocline/grid/any_field.hpp>

namespace halocline {
namespace detail {

class FftJob;

// An Fft without its types.
class FftBase {
 public:
  /// What the plan chose, and why.
  [[nodiscard]] const FftInfo& info() const;

  /// Takes over `other`.
  FftBase(FftBase&& other) noexcept = default;
  /// Takes over `other`.
  FftBase& operator=(FftBase&& other) noexcept;

 protected:
  // Collective.
  FftBase(const Communicator& comm, const SharedGrid& grid, const std::vector<AnyField>& fields,
          const FftTypes& types, const FftOptions& options, const PlanOptions& plan);
  ~FftBase();

  [[nodiscard]] WideIndex spectrum_cells() const;
  [[nodiscard]] WideBox spectrum_box(int rank) const;
  [[nodiscard]] Components components_of(std::size_t field) const;
  static void expect_length(double length);

  void run(const Streams& streams, Span<const AnyField> fields, Span<const AnyField> spectra, bool backward);

 private:
  [[nodiscard]] FftJob& job() const;
  void release() noexcept;

  std::shared_ptr<FftJob> job_;
};

}  // namespace detail

/// The discrete Fourier transform of fields of T on a grid of two or three axes. The forward transform has
/// the sign of NumPy's, exp(-i k x). The spectrum of a real field has only the modes 0 to n / 2 of the grid's
/// contiguous axis, which is the last one unless the grid is column-major.
///
/// A field is transformed where it lies if each rank has one slab or pencil, all of about one size, and the
/// components are not interleaved. A real field must also have no ghosts or padding between its rows, which
/// cuFFT would overwrite, and its first owned cell must lie an even number of values from its start. Pencils
/// of a complex field must have no ghosts along their middle axis. Any other field goes through the plan's
/// workspace, and FftInfo::layout says why.
///
/// Ranks must run it in one order with their other plans. It can be moved but not copied, and destroying it
/// is not collective. FFTW's planner is not safe for threads, so let no other thread plan with FFTW while an
/// Fft on the CPU is made or destroyed.
template <class T, int N>
class Fft : public detail::FftBase {
  static_assert(N == 2 || N == 3, "an Fft needs a grid of two or three axes");
  static_assert(FftValue<T>, "an Fft transforms float, double, or complex numbers of those");

 public:
  using Real = typename ScalarOf<T>::type;  ///< `float` or `double`.

  /// Collective. Plans the transform of `field`, and of any other with its layout. Its values are left alone.
  /// @throws SetupError for a field of another grid, a staggered field, a grid with gaps, or ranks that
  ///   differ in their fields or options.
  Fft(const Grid<N>& grid, const Field<T, N>& field, const FftOptions& options = {},
      const PlanOptions& plan = {})
      : Fft(grid, std::vector<AnyField>{field}, options, plan) {}

  /// Collective. Plans the transform of up to 16 `fields` of T, which then share their messages. Each call
  /// takes all of them.
  /// @throws SetupError as the first form does, and for a field of another type.
  Fft(const Grid<N>& grid, const std::vector<AnyField>& fields, const FftOptions& options = {},
      const PlanOptions& plan = {})
      : FftBase(
            grid.comm(), detail::decomposition_of(grid), fields,
            {detail::element_type<T>(), detail::element_type<Complex<Real>>(), detail::make_local_fft<Real>},
            options, plan),
        cells_(grid.options().cells),
        spectrum_grid_(make_spectrum_grid(grid)) {}

  /// The grid of the spectra. It has one block for each rank, which may be empty, and no ghosts. Plans of
  /// real fields, or of complex ones, have the same one if their grids have the same blocks and their options
  /// the same `shape` and `transposed`.
  [[nodiscard]] const Grid<N>& spectrum_grid() const { return spectrum_grid_; }

  /// Collective. Allocates a spectrum with the components of the plan's field number `field`. Any other Field
  /// on spectrum_grid() serves too, if it has those components, a complex type of this precision and no
  /// padding.
  [[nodiscard]] Field<Complex<Real>, N> make_spectrum(std::size_t field = 0) const {
    return Field<Complex<Real>, N>(spectrum_grid_, {.components = components_of(field)});
  }

  /// The wave numbers of a rank's block of the spectrum, for a periodic box with these `lengths`.
  /// @throws UsageError unless all lengths are positive and finite.
  [[nodiscard]] WaveNumbers<Real, N> wave_numbers(
      const std::array<double, static_cast<std::size_t>(N)>& lengths, int local = only_rank) const {
    constexpr double two_pi = 6.283185307179586476925;
    WaveNumbers<Real, N> numbers;
    numbers.first_ = spectrum_grid_.owned(local).begin;
    numbers.cells_ = cells_;
    if (std::is_same_v<T, Real>)
      numbers.halved_ = detail::axis_by_speed(N, spectrum_grid_.options().order, 0);
    for (std::size_t axis = 0; axis < N; ++axis) {
      expect_length(lengths[axis]);
      numbers.units_[axis] = static_cast<Real>(two_pi / lengths[axis]);
    }
    return numbers;
  }

  /// Transforms the owned cells of each of the `fields` into the one of the `spectra` at the same position.
  /// It allocates nothing, and can be captured in a Graph where info() says so. A field keeps its values,
  /// unless it shares memory with a spectrum, which it may.
  /// @throws UsageError if a field has another layout than at set-up, or if a spectrum has the wrong grid,
  ///   type, components or padding.
  void forward(const Streams& streams, const std::vector<AnyField>& fields,
               const std::vector<AnyField>& spectra) {
    run(streams, fields, spectra, false);
  }
  /// Transforms the owned cells of one `field` into `spectrum`.
  template <FftValue Mode>
  void forward(const Streams& streams, const Field<T, N>& field, Field<Mode, N>& spectrum) {
    run(streams, std::array{AnyField(field)}, std::array{AnyField(spectrum)}, false);
  }
  /// Transforms one `field` into a `spectrum` that is a view made for the call.
  template <FftValue Mode>
  void forward(const Streams& streams, const Field<T, N>& field, Field<Mode, N>&& spectrum) {
    forward(streams, field, spectrum);
  }

  /// Transforms the `spectra` back into the `fields`. It keeps the spectra, and leaves the ghosts of the
  /// fields alone. Where a spectrum is not that of any real field, a real field gets what NumPy's `irfftn`
  /// gives.
  /// @throws UsageError as forward() does. It cannot see that a spectrum came from a real field of another
  ///   length with as many modes, such as 9 in place of 8.
  void backward(const Streams& streams, const std::vector<AnyField>& spectra,
                const std::vector<AnyField>& fields) {
    run(streams, fields, spectra, true);
  }
  /// Transforms one `spectrum` back into `field`.
  template <FftValue Mode>
  void backward(const Streams& streams, const Field<Mode, N>& spectrum, Field<T, N>& field) {
    run(streams, std::array{AnyField(field)}, std::array{AnyField(spectrum)}, true);
  }
  /// Transforms one `spectrum` back into a `field` that is a view made for the call.
  template <FftValue Mode>
  void backward(const Streams& streams, const Field<Mode, N>& spectrum, Field<T, N>&& field) {
    backward(streams, spectrum, field);
  }

 private:
  [[nodiscard]] Grid<N> make_spectrum_grid(const Grid<N>& grid) const {
    const Communicator& comm = grid.comm();
    PerRank<Box<N>> boxes;
    for (int local = 0; local < comm.local_size(); ++local)
      boxes.push_back(detail::narrow<N>(spectrum_box(comm.rank(local))));
    return {comm,
            {.cells = detail::narrow<N>(spectrum_cells()), .halo = 0, .order = grid.options().order},
            boxes};
  }

  Index<N> cells_;
  Grid<N> spectrum_grid_;
};

/// Takes the type from a braced list of fields.
template <class T, int N>
Fft(const Grid<N>&, std::initializer_list<Field<T, N>>, const FftOptions& = {}, const PlanOptions& = {})
    -> Fft<T, N>;

}  // namespace halocline
