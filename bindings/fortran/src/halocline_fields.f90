!> Descriptions of the caller's arrays.
module halocline_fields
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: flag
  implicit none (type, external)
  private
  public :: hc_field, hc_components_first, hc_components_last
  public :: hc_wall, hc_no_wall, hc_mirror, hc_mirror_about_cell, hc_constant, hc_own
  public :: max_axes, c_array, c_field_options, described, list_arrays, options_of, wrong_lengths

  integer, parameter :: max_axes = 6

  enum, bind(c)
    enumerator :: find_components, hc_components_first, hc_components_last
  end enum
  enum, bind(c)
    enumerator :: hc_no_wall, hc_mirror, hc_mirror_about_cell, hc_constant, hc_own
  end enum

  type, bind(c) :: c_array
    type(c_ptr) :: data
    integer(c_int) :: type, axes
    integer(c_int64_t) :: shape(max_axes + 1)
    integer(c_int) :: layout, read_only
    integer(c_int64_t) :: byte_strides(max_axes + 1)
  end type c_array

  !> The rule for one side of a grid. `value` is the sign of a mirror, or the constant.
  type, bind(c) :: hc_wall
    integer(c_int) :: kind = hc_no_wall
    real(c_double) :: value = 1
  end type hc_wall

  type, bind(c) :: c_field_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: components = find_components, shifted = 0, stagger(max_axes) = 0
    integer(c_int64_t) :: layers = 0
    type(hc_wall) :: lower_walls(max_axes), upper_walls(max_axes)
  end type c_field_options

  !> An array with what it holds, for a list. Like a pointer, it stands for the memory that the array had when
  !> this was made, which needs the `target` attribute.
  type :: hc_field
    private
    type(c_array) :: array = c_array(c_null_ptr, 0, 0, 0, 0, 0, 0)
    type(c_field_options) :: options
    integer :: lengths(3) = -1  ! of the lists that have an entry for each axis
  end type hc_field

  interface hc_field
    module procedure field_of
  end interface hc_field

  interface
    subroutine describe(given, array) bind(c, name="halocline_describe")
      import
      implicit none (type, external)
      type(*), intent(in), target :: given(..)
      type(c_array), intent(out) :: array
    end subroutine describe
  end interface

contains

  type(hc_field) function field_of(array, stagger, components, layers, lower_walls, upper_walls, shifted) &
    result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    logical, intent(in), optional :: stagger(:)  !< The axes on which n cells have n + 1 points.
    integer, intent(in), optional :: components  !< hc_components_first or hc_components_last.
    integer, intent(in), optional :: layers  !< How many layers of ghosts a halo fills. 0 means all.
    type(hc_wall), intent(in), optional :: lower_walls(:), upper_walls(:)
    logical, intent(in), optional :: shifted  !< Positions, which get the periodic shift of each ghost.
    integer :: n
    field%array = described(array)
    field%options%shifted = flag(shifted)
    if (present(components)) field%options%components = components
    if (present(layers)) field%options%layers = layers
    if (present(stagger)) then
      field%lengths(1) = size(stagger)
      n = min(size(stagger), max_axes)
      field%options%stagger(:n) = flag(stagger(:n))
    end if
    if (present(lower_walls)) call take_walls(lower_walls, field%options%lower_walls, field%lengths(2))
    if (present(upper_walls)) call take_walls(upper_walls, field%options%upper_walls, field%lengths(3))
  end function field_of

  subroutine take_walls(given, walls, length)
    type(hc_wall), intent(in) :: given(:)
    type(hc_wall), intent(inout) :: walls(max_axes)
    integer, intent(out) :: length
    length = size(given)
    walls(:min(length, max_axes)) = given(:min(length, max_axes))
  end subroutine take_walls

  type(c_array) function described(array)
    type(*), intent(in), target, asynchronous :: array(..)
    call describe(array, described)
  end function described

  !> The arrays that are present, and then those of `fields`.
  subroutine list_arrays(list, a1, a2, a3, a4, a5, a6, fields)
    type(c_array), allocatable, intent(out) :: list(:)
    type(*), dimension(..), intent(in), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    type(c_array) :: bare(6)
    integer :: n
    n = 0
    if (present(a1)) call add(a1)
    if (present(a2)) call add(a2)
    if (present(a3)) call add(a3)
    if (present(a4)) call add(a4)
    if (present(a5)) call add(a5)
    if (present(a6)) call add(a6)
    if (present(fields)) then
      allocate (list(n + size(fields)))
      list(:n) = bare(:n)
      list(n + 1:) = fields%array
    else
      list = bare(:n)
    end if
  contains
    subroutine add(array)
      type(*), intent(in), target, asynchronous :: array(..)
      n = n + 1
      call describe(array, bare(n))
    end subroutine add
  end subroutine list_arrays

  !> The options of a list that list_arrays has made.
  function options_of(list, fields) result(options)
    type(c_array), intent(in) :: list(:)
    type(hc_field), intent(in), optional :: fields(:)
    type(c_field_options) :: options(size(list))
    type(c_field_options) :: plain
    options = plain
    if (present(fields)) options(size(list) - size(fields) + 1:) = fields%options
    options%size = c_sizeof(plain)
  end function options_of

  !> An error, or nothing.
  function wrong_lengths(axes, fields) result(error)
    integer, intent(in) :: axes
    type(hc_field), intent(in), optional :: fields(:)
    character(:), allocatable :: error
    integer :: i
    error = ""
    if (.not. present(fields)) return
    do i = 1, size(fields)
      if (all(fields(i)%lengths == -1 .or. fields(i)%lengths == axes)) cycle
      error = "stagger, lower_walls and upper_walls need one entry for each axis of the grid"
    end do
  end function wrong_lengths

end module halocline_fields
