!> Descriptions of the caller's arrays.
module halocline_fields
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, flag
  implicit none (type, external)
  private
  public :: hc_field, hc_components_first, hc_components_last
  public :: hc_wall, hc_no_wall, hc_mirror, hc_mirror_about_cell, hc_constant, hc_own
  public :: max_axes, c_array, c_field_options, described, lasting, lasting_input, list_arrays, list_models, options_of
  public :: checked_options, wrong_lengths

  integer, parameter :: max_axes = 6
  integer(c_int), parameter :: strided = 2, temporary = 3  ! values of hc_layout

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
    integer(c_int64_t) :: axis = 0
  end type c_field_options

  !> An array with what it holds, for a list. Like a pointer, it stands for the memory that the array had when
  !> this was made, which needs the `target` attribute. When a plan runs, it has all the options of the set-up or none.
  type :: hc_field
    private
    type(c_array) :: array = c_array(c_null_ptr, 0, 0, 0, 0, 0, 0)
    type(c_field_options) :: options
    integer :: lengths(3) = -1  ! of the lists that have an entry for each axis
    logical :: has_options = .false.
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

    integer(c_int) function halocline_begins_at_zero(array)
      import
      implicit none (type, external)
      type(*), intent(in), target, asynchronous :: array(..)
    end function halocline_begins_at_zero

    integer(c_int) function c_check_field(plan, number, field) bind(c, name="hc_plan_check_field")
      import
      implicit none (type, external)
      type(c_ptr), value :: plan
      integer(c_int), value :: number
      type(c_field_options), intent(in) :: field
    end function c_check_field
  end interface

contains

  type(hc_field) function field_of(array, stagger, components, layers, lower_walls, upper_walls, shifted, axis) &
    result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    logical, intent(in), optional :: stagger(:)  !< The axes on which n cells have n + 1 points.
    integer, intent(in), optional :: components  !< hc_components_first or hc_components_last.
    integer, intent(in), optional :: layers  !< How many layers of ghosts a halo fills. 0 means all.
    type(hc_wall), intent(in), optional :: lower_walls(:), upper_walls(:)
    logical, intent(in), optional :: shifted  !< Positions, which get the periodic shift of each ghost.
    integer, intent(in), optional :: axis  !< That of a shifted array's first number, from 1 to 3.
    integer :: n
    field%array = lasting_input(array)
    field%has_options = any([present(stagger), present(components), present(layers), present(lower_walls), &
                             present(upper_walls), present(shifted), present(axis)])
    field%options%size = c_sizeof(field%options)
    field%options%shifted = flag(shifted)
    if (present(components)) field%options%components = components
    ! To C, 0 says that there is none.
    if (present(axis)) field%options%axis = merge(axis, -1, axis /= 0)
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

  !> Describes an array that is used after the call that it was passed to. The C library refuses a copy.
  type(c_array) function lasting(array)
    type(*), intent(in), target, asynchronous :: array(..)
    call describe(array, lasting)
    if (lasting%axes == 0) return
    if (is_copy(array)) lasting%layout = temporary
  end function lasting

  !> The same for an argument that is intent(in), and so may be an expression. A scalar has no bounds that would
  !> show that, so each counts as a copy.
  type(c_array) function lasting_input(array)
    type(*), intent(in), target, asynchronous :: array(..)
    lasting_input = lasting(array)
    if (rank(array) == 0) lasting_input%layout = temporary
  end function lasting_input

  !> Whether the compiler has passed a temporary. copies.c explains the sign.
  logical function is_copy(array)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, target :: variable(0:0)
    is_copy = halocline_begins_at_zero(array) /= 0
    if (.not. is_copy) return
    ! A release of gfortran that passes on the bounds of a variable gives no such sign.
    variable = 0
    is_copy = halocline_begins_at_zero(variable) == 0
  end function is_copy

  !> The arrays that are present, and then those of `fields`. With `are_kept`, they are used after the call.
  subroutine list_arrays(list, are_kept, a1, a2, a3, a4, a5, a6, fields)
    type(c_array), allocatable, intent(out) :: list(:)
    logical, intent(in) :: are_kept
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
      if (are_kept) then
        bare(n) = lasting(array)
      else
        call describe(array, bare(n))
      end if
    end subroutine add
  end subroutine list_arrays

  !> The same for the set-up of a plan. There an hc_field of a copy that is gone still says what the plan will run
  !> on, but tuning writes to the arrays, so it gets memory in `spare`.
  subroutine list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    type(c_array), allocatable, intent(out) :: list(:)
    complex(c_double), allocatable, target, intent(out) :: spare(:)
    type(*), dimension(..), intent(in), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_int64_t), allocatable :: lengths(:)
    integer :: i
    call list_arrays(list, .false., a1, a2, a3, a4, a5, a6, fields)
    allocate (lengths(size(list)), source=0_c_int64_t)
    do i = 1, size(list)
      if (list(i)%layout == temporary) lengths(i) = 1 + maxval(list(i)%shape * list(i)%byte_strides) / 16
    end do
    allocate (spare(sum(lengths)), source=(0.0_c_double, 0.0_c_double))
    do i = 1, size(list)
      if (lengths(i) == 0) cycle
      list(i)%data = c_loc(spare(sum(lengths(:i - 1)) + 1))
      list(i)%layout = strided
    end do
  end subroutine list_models

  !> A plan cannot change its options when it runs, so those in `fields` are compared with the set-up's.
  integer(c_int) function checked_options(plan, list, fields) result(status)
    type(c_ptr), intent(in) :: plan
    type(c_array), intent(in) :: list(:)
    type(hc_field), intent(in), optional :: fields(:)
    integer :: i
    status = hc_success
    if (.not. present(fields)) return
    do i = 1, size(fields)
      if (fields(i)%has_options) status = c_check_field(plan, size(list) - size(fields) + i - 1, fields(i)%options)
      if (status /= hc_success) return
    end do
  end function checked_options

  !> The options of a list that list_models has made.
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
