!> Fourier transforms of fields on a grid.
module halocline_ffts
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, misuse, flag
  use halocline_fields, only: hc_field, c_array, c_field_options, list_models, options_of, wrong_lengths
  use halocline_grids, only: hc_grid, agreed_on, read_grid
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none
  private
  public :: hc_fft_options, hc_fft_create, hc_fft_wave_numbers
  public :: hc_scale_backward, hc_scale_forward, hc_scale_ortho, hc_scale_none, hc_any_shape, hc_slabs, hc_pencils

  !> Which direction divides by the number of cells. The first three are NumPy's `norm`.
  enum, bind(c)
    enumerator :: hc_scale_backward, hc_scale_forward, hc_scale_ortho, hc_scale_none
  end enum
  !> How the ranks share the cells while they transform them.
  enum, bind(c)
    enumerator :: hc_any_shape, hc_slabs, hc_pencils
  end enum

  !> Choices for an FFT. All ranks must make the same ones.
  type :: hc_fft_options
    integer :: scaling = hc_scale_backward  !< Which direction divides by the number of cells.
    integer :: shape = hc_any_shape  !< How the ranks share the cells while they transform them.
    logical :: transposed = .true.  !< Leaves the spectrum divided as the last stage has it.
    integer :: pieces = 0  !< Of each transpose. With 0 the plan chooses.
  end type hc_fft_options

  type, bind(c) :: c_fft_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: scaling = 0, shape = 0, transpose_back = 0, pieces = 0
  end type c_fft_options

  interface
    integer(c_int) function c_create(grid, count, arrays, fields, fft, options, plan) bind(c, name="hc_fft_create")
      import
      implicit none
      type(c_ptr), value :: grid
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      type(c_fft_options), intent(in) :: fft
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_create

    integer(c_int) function c_spectrum_grid(plan, grid) bind(c, name="hc_fft_spectrum_grid")
      import
      implicit none
      type(c_ptr), value :: plan
      type(c_ptr), intent(out) :: grid
    end function c_spectrum_grid

    integer(c_int) function c_wave_numbers(plan, axis, length, count, numbers) bind(c, name="hc_fft_wave_numbers")
      import
      implicit none
      type(c_ptr), value :: plan
      integer(c_int), value :: axis
      real(c_double), value :: length
      integer(c_int64_t), value :: count
      real(c_double), intent(inout) :: numbers(count)
    end function c_wave_numbers
  end interface

contains

  !> Collective. A plan that transforms the arrays, and the grid of their spectra. Run it on the arrays and then
  !> their spectra, forwards or backwards. The spectrum of a real field has half of the modes along the first axis.
  subroutine hc_fft_create(plan, spectrum, grid, a1, a2, a3, a4, a5, a6, fields, fft, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_grid), intent(out) :: spectrum
    type(hc_grid), intent(in) :: grid
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    type(hc_fft_options), intent(in), optional :: fft
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    type(kept_options), target :: kept
    type(c_fft_options) :: chosen
    integer(c_int) :: status
    integer :: rank
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    call convert(options, kept)
    if (present(fft)) chosen = c_fft_options(0, fft%scaling, fft%shape, flag(.not. fft%transposed), fft%pieces)
    chosen%size = c_sizeof(chosen)
    status = agreed_on(grid, wrong_lengths(grid%axes, fields), rank)
    if (status == hc_success) then
      status = c_create(grid%handle, size(list), list, options_of(size(list), fields), chosen, kept%c, plan%handle)
    end if
    if (status == hc_success) status = c_spectrum_grid(plan%handle, spectrum%handle)
    if (status == hc_success) status = read_grid(spectrum, grid%axes, rank)
    call report(status, stat)
  end subroutine hc_fft_create

  !> Allocates `numbers` with the bounds of this rank's modes along `axis`, and gives it their wave numbers in a
  !> periodic box of that `length`.
  subroutine hc_fft_wave_numbers(plan, spectrum, axis, length, numbers, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_grid), intent(in) :: spectrum
    integer, intent(in) :: axis
    real(c_double), intent(in) :: length
    real(c_double), allocatable, intent(out) :: numbers(:)
    integer, intent(out), optional :: stat
    if (axis < 1 .or. axis > spectrum%axes) then
      call report(misuse("axis must be one of the spectrum's, counted from 1"), stat)
      return
    end if
    allocate (numbers(spectrum%first(axis):spectrum%last(axis)))
    call report(c_wave_numbers(plan%handle, axis - 1, length, size(numbers, kind=c_int64_t), numbers), stat)
  end subroutine hc_fft_wave_numbers

end module halocline_ffts
