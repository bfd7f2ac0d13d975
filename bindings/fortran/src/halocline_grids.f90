!> Grids, their halos, and redistributions.
module halocline_grids
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, misuse, flag
  use halocline_comms, only: hc_comm, free_comm => hc_free, agreed
  use halocline_fields, only: hc_field, max_axes, c_array, c_field_options, list_models, options_of, wrong_lengths
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none (type, external)
  private
  public :: hc_grid, hc_grid_create, hc_grid_owned_by, hc_bounds, hc_grid_bounds, hc_free
  public :: hc_halo_create, hc_redistribution_create

  !> What this rank holds of a field. The bounds are global, count from 1 and include both ends, with an entry for
  !> each axis.
  type :: hc_bounds
    integer, allocatable :: first(:), last(:)  !< Its cells or points.
    integer, allocatable :: lower(:), upper(:)  !< The same with their ghosts: the bounds of an array.
    integer, allocatable :: interior_first(:), interior_last(:)  !< Those that hc_start and hc_finish leave to you.
  end type hc_bounds

  !> A structured grid, with the bounds of a field that has neither stagger nor hc_mirror_about_cell.
  type, extends(hc_bounds) :: hc_grid
    type(c_ptr) :: handle = c_null_ptr
    integer :: axes = 0
  end type hc_grid

  type, bind(c) :: c_grid_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: axes = 0, column_major = 1
    integer(c_int64_t) :: cells(max_axes) = 0, halo = 0, lower_halo(max_axes) = 0, upper_halo(max_axes) = 0
    integer(c_int) :: periodic(max_axes) = 0, ranks(max_axes) = 0
    integer(c_int) :: corners = 0, tile_by_node = 0, gaps = 0, walls = 0
  end type c_grid_options

  type, bind(c) :: c_box
    integer(c_int64_t) :: begin(max_axes) = 0, end(max_axes) = 0
  end type c_box

  type, bind(c) :: c_field_boxes
    integer(c_size_t) :: size = 0
    type(c_box) :: owned, ghosted, interior
  end type c_field_boxes

  interface hc_free
    module procedure free_grid
  end interface hc_free

  interface
    integer(c_int) function c_boxes(grid, stagger, boxes) bind(c, name="hc_grid_field_boxes")
      import
      implicit none (type, external)
      type(c_ptr), value :: grid
      integer(c_int), intent(in), optional :: stagger(*)
      type(c_field_boxes), intent(inout) :: boxes
    end function c_boxes

    integer(c_int) function c_create(comm, options, grid) bind(c, name="hc_grid_create")
      import
      implicit none (type, external)
      type(c_ptr), value :: comm
      type(c_grid_options), intent(in) :: options
      type(c_ptr), intent(out) :: grid
    end function c_create

    integer(c_int) function c_create_with_box(comm, options, box, grid) bind(c, name="hc_grid_create_with_box")
      import
      implicit none (type, external)
      type(c_ptr), value :: comm
      type(c_grid_options), intent(in) :: options
      type(c_box), intent(in) :: box
      type(c_ptr), intent(out) :: grid
    end function c_create_with_box

    integer(c_int) function c_free(grid) bind(c, name="hc_grid_free")
      import
      implicit none (type, external)
      type(c_ptr), intent(inout) :: grid
    end function c_free

    integer(c_int) function c_comm(grid, comm) bind(c, name="hc_grid_comm")
      import
      implicit none (type, external)
      type(c_ptr), value :: grid
      type(c_ptr), intent(out) :: comm
    end function c_comm

    integer(c_int) function c_owned_by(grid, rank, box) bind(c, name="hc_grid_owned_by")
      import
      implicit none (type, external)
      type(c_ptr), value :: grid
      integer(c_int), value :: rank
      type(c_box), intent(inout) :: box
    end function c_owned_by

    integer(c_int) function c_halo(grid, count, arrays, fields, options, plan) bind(c, name="hc_halo_create")
      import
      implicit none (type, external)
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
      implicit none (type, external)
      type(c_ptr), value :: from, to
      integer(c_int), intent(in) :: axes(max_axes)
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_redistribution
  end interface

contains

  !> Collective. Divides the cells as evenly as they go, unless each rank gives its `first` and `last` ones.
  subroutine hc_grid_create(grid, comm, cells, halo, periodic, corners, lower_halo, upper_halo, ranks, first, &
                            last, gaps, walls, tile_by_node, stat)
    type(hc_grid), intent(out) :: grid
    type(hc_comm), intent(in) :: comm
    integer, intent(in) :: cells(:)
    integer, intent(in), optional :: halo  !< The ghosts on each side that has no list. By default 1.
    logical, intent(in), optional :: periodic(:), corners
    integer, intent(in), optional :: lower_halo(:), upper_halo(:), ranks(:), first(:), last(:)
    logical, intent(in), optional :: gaps, walls, tile_by_node
    integer, intent(out), optional :: stat
    type(c_grid_options) :: options
    type(c_box) :: box
    character(:), allocatable :: error
    integer(c_int) :: status
    integer :: n
    n = size(cells)
    error = ""
    if (present(periodic)) call expect_length("periodic", size(periodic), n, error)
    if (present(lower_halo)) call expect_length("lower_halo", size(lower_halo), n, error)
    if (present(upper_halo)) call expect_length("upper_halo", size(upper_halo), n, error)
    if (present(ranks)) call expect_length("ranks", size(ranks), n, error)
    if (present(first)) call expect_length("first", size(first), n, error)
    if (present(last)) call expect_length("last", size(last), n, error)
    if (present(first) .neqv. present(last)) error = "give both first and last, or neither"
    if (n > max_axes) error = "a grid has 1 to 6 axes"
    status = agreed(comm%handle, error)
    if (status == hc_success) then
      options = c_grid_options(c_sizeof(options), n, corners=flag(corners), tile_by_node=flag(tile_by_node), &
                               gaps=flag(gaps), walls=flag(walls))
      options%cells(:n) = cells
      options%lower_halo(:n) = 1
      if (present(halo)) options%lower_halo(:n) = halo
      options%upper_halo = options%lower_halo
      if (present(lower_halo)) options%lower_halo(:n) = lower_halo
      if (present(upper_halo)) options%upper_halo(:n) = upper_halo
      if (present(periodic)) options%periodic(:n) = flag(periodic)
      if (present(ranks)) options%ranks(:n) = ranks
      if (present(first)) then
        box%begin(:n) = first - 1
        box%end(:n) = max(last, first - 1)
        status = c_create_with_box(comm%handle, options, box, grid%handle)
      else
        status = c_create(comm%handle, options, grid%handle)
      end if
    end if
    if (status == hc_success) then
      grid%axes = n
      status = read_bounds(grid%handle, n, grid%hc_bounds)
    end if
    call report(status, stat)
  end subroutine hc_grid_create

  subroutine expect_length(name, length, axes, error)
    character(*), intent(in) :: name
    integer, intent(in) :: length, axes
    character(:), allocatable, intent(inout) :: error
    if (length /= axes) error = name // " needs one entry for each axis of the grid"
  end subroutine expect_length

  integer(c_int) function read_bounds(grid, axes, bounds, stagger) result(status)
    type(c_ptr), intent(in) :: grid
    integer, intent(in) :: axes
    type(hc_bounds), intent(out) :: bounds
    integer(c_int), intent(in), optional :: stagger(axes)
    type(c_field_boxes) :: boxes
    boxes%size = c_sizeof(boxes)
    status = c_boxes(grid, stagger, boxes)
    call take_bounds(boxes%owned, axes, bounds%first, bounds%last)
    call take_bounds(boxes%ghosted, axes, bounds%lower, bounds%upper)
    call take_bounds(boxes%interior, axes, bounds%interior_first, bounds%interior_last)
  end function read_bounds

  !> The bounds of a field with that stagger, and with any walls. Point i lies before cell i.
  subroutine hc_grid_bounds(grid, stagger, bounds, stat)
    type(hc_grid), intent(in) :: grid
    logical, intent(in) :: stagger(:)
    type(hc_bounds), intent(out) :: bounds
    integer, intent(out), optional :: stat
    integer(c_int) :: status
    if (size(stagger) == grid%axes) then
      status = read_bounds(grid%handle, grid%axes, bounds, flag(stagger))
    else
      status = misuse("stagger needs one entry for each axis of the grid")
    end if
    call report(status, stat)
  end subroutine hc_grid_bounds

  subroutine take_bounds(box, axes, first, last)
    type(c_box), intent(in) :: box
    integer, intent(in) :: axes
    integer, allocatable, intent(out) :: first(:), last(:)
    first = int(box%begin(:axes)) + 1
    last = int(box%end(:axes))
  end subroutine take_bounds

  !> The cells of any rank.
  subroutine hc_grid_owned_by(grid, rank, first, last, stat)
    type(hc_grid), intent(in) :: grid
    integer, intent(in) :: rank
    integer, allocatable, intent(out) :: first(:), last(:)
    integer, intent(out), optional :: stat
    type(c_box) :: box
    call report(c_owned_by(grid%handle, rank, box), stat)
    call take_bounds(box, grid%axes, first, last)
  end subroutine hc_grid_owned_by

  subroutine free_grid(grid, stat)
    type(hc_grid), intent(inout) :: grid
    integer, intent(out), optional :: stat
    call report(c_free(grid%handle), stat)
  end subroutine free_grid

  !> Collective.
  integer(c_int) function agreed_on(grid, error) result(status)
    type(hc_grid), intent(in) :: grid
    character(*), intent(in) :: error
    type(hc_comm) :: comm
    status = c_comm(grid%handle, comm%handle)
    if (status == hc_success) status = agreed(comm%handle, error)
    call free_comm(comm)
  end function agreed_on

  !> Collective. A plan that fills the ghosts of the arrays, and then of `fields`.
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
      status = c_halo(grid%handle, size(list), list, options_of(list, fields), kept%c, plan%handle)
    end if
    call report(status, stat)
  end subroutine hc_halo_create

  !> Collective. A plan that copies the cells of arrays on `from` into arrays on `to`. Here and when it runs, the
  !> first half of the arrays are the sources, and the second half their targets.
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
                                                        options_of(list, fields), kept%c, plan%handle)
    call report(status, stat)
  end subroutine hc_redistribution_create

end module halocline_grids
