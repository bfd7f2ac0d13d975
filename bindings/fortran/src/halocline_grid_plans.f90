!> Halos and redistributions, and copies between a grid and one whole array.
module halocline_grid_plans
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, misuse
  use halocline_comms, only: stream_of
  use halocline_fields, only: hc_field, hc_wall, max_axes, c_array, c_field_options, described, field_of_walls, &
                              list_arrays, list_models, options_of, wrong_lengths
  use halocline_grids, only: hc_grid, agreed_on
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none
  private
  public :: hc_halo_create, hc_halo_replan, hc_halo_set_walls, hc_redistribution_create, hc_grid_scatter, hc_grid_gather

  abstract interface
    integer(c_int) function c_move_whole(grid, stream, root, whole, count, arrays, fields) bind(c)
      import
      implicit none
      type(c_ptr), value :: grid, stream
      integer(c_int), value :: root
      type(c_array), intent(in), optional :: whole
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
    end function c_move_whole
  end interface
  procedure(c_move_whole), bind(c, name="hc_grid_scatter") :: c_scatter
  procedure(c_move_whole), bind(c, name="hc_grid_gather") :: c_gather

  interface
    integer(c_int) function c_halo(grid, count, arrays, fields, options, plan) bind(c, name="hc_halo_create")
      import
      implicit none
      type(c_ptr), value :: grid
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_halo

    integer(c_int) function c_redistribution(from, to, axes, count, arrays, fields, options, plan) &
      bind(c, name="hc_redistribution_create")
      import
      implicit none
      type(c_ptr), value :: from, to
      integer(c_int), intent(in) :: axes(max_axes)
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_redistribution

    integer(c_int) function c_replan(plan, grid, count, arrays, fields) bind(c, name="hc_halo_replan")
      import
      implicit none
      type(c_ptr), value :: plan, grid
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
    end function c_replan

    integer(c_int) function c_set_walls(plan, stream, number, field) bind(c, name="hc_halo_set_walls")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      integer(c_int), value :: number
      type(c_field_options), intent(in) :: field(1)
    end function c_set_walls
  end interface

contains

  !> Collective. A plan that fills the ghosts of the arrays, and then of `fields`. With several boxes, give all arrays
  !> of the first field, and then those of the second.
  subroutine hc_halo_create(plan, grid, a1, a2, a3, a4, a5, a6, fields, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_grid), intent(in) :: grid
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    type(kept_options), target :: kept
    integer(c_int) :: status
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    call convert(options, kept)
    status = agreed_on(grid, wrong_lengths(grid%axes, fields))
    if (status == hc_success) then
      status = c_halo(grid%handle, size(list), list, options_of(size(list), fields), kept%c, plan%handle)
    end if
    call report(status, stat)
  end subroutine hc_halo_create

  !> Collective. A plan that copies the cells of arrays on `from` into arrays on `to`. Here and when it runs, the
  !> sources come first, and then their targets.
  subroutine hc_redistribution_create(plan, from, to, a1, a2, a3, a4, a5, a6, fields, axes, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_grid), intent(in) :: from, to
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer, intent(in), optional :: axes(:)  !< Axis k of `to` is axis axes(k) of `from`. They count from 1.
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    type(kept_options), target :: kept
    character(:), allocatable :: error
    integer(c_int) :: order(max_axes), status, k
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    call convert(options, kept)
    error = wrong_lengths(from%axes, fields)
    order = [(k, k=0, max_axes - 1)]
    if (present(axes)) then
      if (size(axes) == from%axes .and. all([(any(axes == k), k=1, from%axes)])) then
        order(:from%axes) = axes - 1
      else
        error = "axes must have each axis of the grid once, counted from 1"
      end if
    end if
    status = agreed_on(from, error)
    if (status == hc_success) status = c_redistribution(from%handle, to%handle, order, size(list), list, &
                                                        options_of(size(list), fields), kept%c, plan%handle)
    call report(status, stat)
  end subroutine hc_redistribution_create

  !> Collective. Gives a halo another grid. If there are as many fields as before, one without options keeps those of
  !> the field in its place.
  subroutine hc_halo_replan(plan, grid, a1, a2, a3, a4, a5, a6, fields, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_grid), intent(in) :: grid
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    integer(c_int) :: status
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    status = agreed_on(grid, wrong_lengths(grid%axes, fields))
    if (status == hc_success) then
      status = c_replan(plan%handle, grid%handle, size(list), list, options_of(size(list), fields))
    end if
    call report(status, stat)
  end subroutine hc_halo_replan

  !> Gives the constant walls of a halo's field `number`, which counts from 1, other values. Give all its walls again.
  subroutine hc_halo_set_walls(plan, number, lower_walls, upper_walls, stream, stat)
    type(hc_plan), intent(in) :: plan
    integer, intent(in) :: number
    type(hc_wall), intent(in), optional :: lower_walls(:), upper_walls(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    type(hc_field) :: field(1)
    character(:), allocatable :: error
    integer :: axes
    field(1) = field_of_walls(lower_walls, upper_walls)
    axes = 0
    if (present(lower_walls)) axes = size(lower_walls)
    if (present(upper_walls)) axes = size(upper_walls)
    error = wrong_lengths(axes, field)
    if (error == "") then
      call report(c_set_walls(plan%handle, stream_of(stream), number - 1, options_of(1, field)), stat)
    else
      call report(misuse(error), stat)
    end if
  end subroutine hc_halo_set_walls

  !> Collective. Copies the cells of `whole`, which the rank `root` has, into `array`, or into `fields` with one for
  !> each box. `whole` has no ghosts, and may lie in host memory also where the rank has a GPU.
  subroutine hc_grid_scatter(grid, root, whole, array, fields, stream, stat)
    type(hc_grid), intent(in) :: grid
    integer, intent(in) :: root
    type(*), intent(in), target, optional :: whole(..)
    type(*), intent(inout), target, optional :: array(..)
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(move_whole(c_scatter, grid, root, whole, array, fields, stream), stat)
  end subroutine hc_grid_scatter

  !> Collective. Copies the cells of `array`, or of `fields` with one for each box, into `whole` on the rank `root`.
  subroutine hc_grid_gather(grid, root, array, whole, fields, stream, stat)
    type(hc_grid), intent(in) :: grid
    integer, intent(in) :: root
    type(*), intent(in), target, optional :: array(..)
    type(*), intent(inout), target, optional :: whole(..)
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(move_whole(c_gather, grid, root, whole, array, fields, stream), stat)
  end subroutine hc_grid_gather

  integer(c_int) function move_whole(move, grid, root, whole, array, fields, stream) result(status)
    procedure(c_move_whole) :: move
    type(hc_grid), intent(in) :: grid
    integer, intent(in) :: root
    type(*), intent(in), target, optional :: whole(..), array(..)
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    type(c_array), allocatable :: list(:), at_root
    call list_arrays(list, .false., array, fields=fields)
    if (present(whole)) at_root = described(whole)
    status = agreed_on(grid, wrong_lengths(grid%axes, fields))
    if (status /= hc_success) return
    status = move(grid%handle, stream_of(stream), root, at_root, size(list), list, options_of(size(list), fields))
  end function move_whole

end module halocline_grid_plans
