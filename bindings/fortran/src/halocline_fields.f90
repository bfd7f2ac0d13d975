!> Descriptions of the caller's arrays.
module halocline_fields
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, flag
  implicit none
  private
  public :: hc_field, hc_components_first, hc_components_last, hc_every_layer
  public :: hc_positions, hc_ghosted, hc_owned, hc_summed
  public :: hc_wall, hc_no_wall, hc_mirror, hc_mirror_about_cell, hc_constant, hc_own
  public :: max_axes, c_array, c_field_options, described, lasting, lasting_input, list_arrays, list_models, options_of
  public :: checked_options, wrong_lengths, as_rows, field_of_walls

  integer, parameter :: max_axes = 6
  !> For `layers`: as many as the grid has.
  integer, parameter :: hc_every_layer = huge(0)
  integer(c_int), parameter :: strided = 2, temporary = 3  ! values of hc_layout

  !> Which axes of an array count its components.
  enum, bind(c)
    enumerator :: find_components, hc_components_first, hc_components_last
  end enum
  !> The kinds of wall, which are those of the C++ class Wall.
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
  type :: hc_wall
    integer(c_int) :: kind = hc_no_wall
    real(c_double) :: value = 1
    real(c_double), allocatable :: values(:)  !< In place of `value`: one for each component.
  end type hc_wall

  type, bind(c) :: c_wall
    integer(c_int) :: kind = hc_no_wall
    real(c_double) :: value = 1
  end type c_wall

  type, bind(c) :: c_field_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: components = find_components, shifted = 0, stagger(max_axes) = 0
    integer(c_int64_t) :: layers = 0
    type(c_wall) :: lower_walls(max_axes), upper_walls(max_axes)
    integer(c_int64_t) :: axis = 0
    type(c_ptr) :: wall_values = c_null_ptr
    integer(c_int64_t) :: wall_values_length = 0
    type(c_ptr) :: velocities = c_null_ptr
    integer(c_int64_t) :: velocities_length = 0
    integer(c_int) :: push = 0, use = 0
    integer(c_int64_t) :: per_particle = 0
  end type c_field_options

  !> An array with what it holds, for a list. Like a pointer, it stands for the memory that the array had when
  !> this was made, which needs the `target` attribute. When a plan runs, it has all the options of the set-up or none.
  type :: hc_field
    private
    type(c_array) :: array = c_array(c_null_ptr, 0, 0, 0, 0, 0, 0)
    type(c_field_options) :: options
    real(c_double), allocatable :: wall_values(:, :, :)  ! by component, side and axis
    integer(c_int), allocatable :: velocities(:, :)
    integer :: lengths(4) = -1  ! of the lists that have an entry for each axis
    logical :: has_uneven_values = .false.
    logical :: has_options = .false.
  end type hc_field

  interface hc_field
    module procedure field_of
  end interface hc_field

  ! gfortran 12's own constructors read a section with a step, such as table(1, :), as if it had none. So each type
  ! with an allocatable list has a function of its name.
  interface hc_wall
    module procedure wall_of
  end interface hc_wall

  interface
    subroutine c_describe(given, logicals, array) bind(c, name="halocline_describe")
      import
      implicit none
      type(*), intent(in), target :: given(..), logicals(..)
      type(c_array), intent(out) :: array
    end subroutine c_describe

    integer(c_int) function halocline_begins_at_zero(array)
      import
      implicit none
      type(*), intent(in), target, asynchronous :: array(..)
    end function halocline_begins_at_zero

    integer(c_int) function c_check_field(plan, number, field) bind(c, name="hc_plan_check_field")
      import
      implicit none
      type(c_ptr), value :: plan
      integer(c_int), value :: number
      type(c_field_options), intent(in) :: field
    end function c_check_field
  end interface

contains

  pure type(hc_wall) function wall_of(kind, value, values) result(wall)
    integer(c_int), intent(in) :: kind
    real(c_double), intent(in), optional :: value
    real(c_double), intent(in) :: values(:)
    wall%kind = kind
    if (present(value)) wall%value = value
    allocate (wall%values, source=values)
  end function wall_of

  !> Says what `array` holds. An hc_field also passes an array that is intent(in) to a plan that only reads it.
  type(hc_field) function field_of(array, stagger, components, layers, lower_walls, upper_walls, shifted, axis, &
                                   velocities, push) result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    logical, intent(in), optional :: stagger(:)  !< The axes on which n cells have n + 1 points.
    integer, intent(in), optional :: components  !< hc_components_first or hc_components_last.
    integer, intent(in), optional :: layers  !< Of ghosts to fill. 0 means all in a halo, and none in a target.
    type(hc_wall), intent(in), optional :: lower_walls(:), upper_walls(:)
    logical, intent(in), optional :: shifted  !< Positions, which get the periodic shift of each ghost.
    integer, intent(in), optional :: axis  !< That of a shifted array's first number, from 1 to 3.
    integer, intent(in), optional :: velocities(:, :)  !< For lattice Boltzmann, by axis and component.
    logical, intent(in), optional :: push  !< With `velocities`: an exchange copies ghosts to their cells.
    integer :: n
    field = field_of_walls(lower_walls, upper_walls)
    field%array = lasting_input(array)
    field%has_options = any([present(stagger), present(components), present(layers), present(lower_walls), &
                             present(upper_walls), present(shifted), present(axis), present(velocities), present(push)])
    field%options%push = flag(push)
    field%options%shifted = flag(shifted)
    if (present(components)) field%options%components = components
    ! To C, 0 says that there is none.
    if (present(axis)) field%options%axis = merge(axis, -1, axis /= 0)
    if (present(layers)) field%options%layers = merge(huge(0_c_int64_t), int(layers, c_int64_t), &
                                                      layers == hc_every_layer)
    if (present(stagger)) then
      field%lengths(1) = size(stagger)
      n = min(size(stagger), max_axes)
      field%options%stagger(:n) = flag(stagger(:n))
    end if
    if (present(velocities)) then
      field%lengths(4) = size(velocities, 1)
      field%velocities = velocities
    end if
  end function field_of

  !> One without an array.
  type(hc_field) function field_of_walls(lower_walls, upper_walls) result(field)
    type(hc_wall), intent(in), optional :: lower_walls(:), upper_walls(:)
    integer :: components
    components = max(most_values(lower_walls), most_values(upper_walls))
    if (present(lower_walls)) field%lengths(2) = size(lower_walls)
    if (present(upper_walls)) field%lengths(3) = size(upper_walls)
    if (components > 0) allocate (field%wall_values(components, 2, maxval(field%lengths)), source=1.0_c_double)
    if (present(lower_walls)) call take(lower_walls, 1, field%options%lower_walls)
    if (present(upper_walls)) call take(upper_walls, 2, field%options%upper_walls)
  contains
    subroutine take(given, side, walls)
      type(hc_wall), intent(in) :: given(:)
      integer, intent(in) :: side
      type(c_wall), intent(inout) :: walls(max_axes)
      integer :: axis
      do axis = 1, min(size(given), max_axes)
        walls(axis) = c_wall(given(axis)%kind, given(axis)%value)
        if (components > 0) field%wall_values(:, side, axis) = given(axis)%value
        if (.not. allocated(given(axis)%values)) cycle
        if (size(given(axis)%values) == components .and. components > 0) then
          field%wall_values(:, side, axis) = given(axis)%values
        else
          field%has_uneven_values = .true.
        end if
      end do
    end subroutine take
  end function field_of_walls

  integer function most_values(walls) result(most)
    type(hc_wall), intent(in), optional :: walls(:)
    integer :: i
    most = 0
    if (.not. present(walls)) return
    do i = 1, size(walls)
      if (allocated(walls(i)%values)) most = max(most, size(walls(i)%values))
    end do
  end function most_values

  !> For a particle halo: positions. In all its arrays, the last index counts the particles.
  type(hc_field) function hc_positions(array, axis, per_particle) result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, intent(in), optional :: axis  !< From 1 to 3, for an array with one number for each particle.
    integer, intent(in), optional :: per_particle  !< The numbers of each particle, for a flat x y z x y z.
    field = with_use(field_of(array, axis=axis), 1, per_particle)
  end function hc_positions

  !> For a particle halo: values that ghosts get too.
  type(hc_field) function hc_ghosted(array, per_particle) result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, intent(in), optional :: per_particle  !< The elements of each particle. An array of rank 1 needs it.
    field = with_use(field_of(array), 2, per_particle)
  end function hc_ghosted

  !> For a particle halo: values that only the owner needs.
  type(hc_field) function hc_owned(array, per_particle) result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, intent(in), optional :: per_particle  !< The elements of each particle. An array of rank 1 needs it.
    field = with_use(field_of(array), 3, per_particle)
  end function hc_owned

  !> For a particle halo: values that hc_accumulate brings home from the ghosts.
  type(hc_field) function hc_summed(array, per_particle) result(field)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, intent(in), optional :: per_particle  !< The elements of each particle. An array of rank 1 needs it.
    field = with_use(field_of(array), 4, per_particle)
  end function hc_summed

  type(hc_field) function with_use(plain, kind, per_particle) result(field)
    type(hc_field), intent(in) :: plain
    integer, intent(in) :: kind
    integer, intent(in), optional :: per_particle
    field = plain
    field%options%use = kind
    if (present(per_particle)) field%options%per_particle = per_particle
  end function with_use

  subroutine describe(given, array)
    type(*), intent(in), target, asynchronous :: given(..)
    type(c_array), intent(out) :: array
    logical, parameter :: sample(2) = .false.
    call c_describe(given, sample, array)
  end subroutine describe

  !> The same memory with its axes in reverse, for the calls of C that let the last index run fastest.
  elemental type(c_array) function as_rows(array) result(turned)
    type(c_array), intent(in) :: array
    integer :: n
    turned = array
    n = min(array%axes, max_axes + 1)
    turned%shape(:n) = array%shape(n:1:-1)
    turned%byte_strides(:n) = array%byte_strides(n:1:-1)
  end function as_rows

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
      if (fields(i)%has_options) status = c_check_field(plan, size(list) - size(fields) + i - 1, for_c(fields(i)))
      if (status /= hc_success) return
    end do
  end function checked_options

  !> They point into `field`.
  type(c_field_options) function for_c(field) result(options)
    type(hc_field), intent(in), target :: field
    options = field%options
    options%size = c_sizeof(options)
    if (allocated(field%wall_values)) then
      options%wall_values = c_loc(field%wall_values)
      options%wall_values_length = size(field%wall_values)
    end if
    if (allocated(field%velocities)) then
      options%velocities = c_loc(field%velocities)
      options%velocities_length = size(field%velocities)
    end if
  end function for_c

  !> The options of `count` arrays, of which the last are those of `fields`.
  function options_of(count, fields) result(options)
    integer, intent(in) :: count
    type(hc_field), intent(in), optional :: fields(:)
    type(c_field_options) :: options(count)
    type(hc_field) :: plain
    integer :: i
    options = for_c(plain)
    if (.not. present(fields)) return
    do i = 1, size(fields)
      options(count - size(fields) + i) = for_c(fields(i))
    end do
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
      if (fields(i)%has_uneven_values) error = "the walls of a field that have values need one for each component"
      if (all(fields(i)%lengths == -1 .or. fields(i)%lengths == axes)) cycle
      error = "stagger, lower_walls, upper_walls and each velocity need one entry for each axis of the grid"
    end do
  end function wrong_lengths

end module halocline_fields
