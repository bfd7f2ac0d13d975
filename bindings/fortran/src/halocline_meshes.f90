!> Index maps, and the plans over them.
module halocline_meshes
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report
  use halocline_comms, only: hc_comm, agreed
  use halocline_fields, only: hc_field, c_array, c_field_options, described, list_models, options_of, as_rows
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none
  private
  public :: hc_index_map, hc_index_list, hc_index_map_from_ids, hc_index_map_from_sends, hc_index_map_from_lists
  public :: hc_index_map_from_ranges, hc_free, hc_index_halo_create, hc_index_halo_replan
  public :: hc_sparse_halo_create, hc_sparse_halo_replan, hc_shared_nodes_create

  !> Which elements of a mesh are ghosts, and of what.
  type :: hc_index_map
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int64_t) :: size = 0  !< The elements that an array needs, ghosts included.
    integer(c_int64_t) :: ghosts = 0
  end type hc_index_map

  !> Elements of this rank's arrays that go to, or come from, one rank. The first element of an array is 1.
  type :: hc_index_list
    integer :: rank = 0
    integer, allocatable :: indices(:)
    real(c_double) :: shift(3) = 0  !< For shifted arrays. Only a list that is sent can have one.
  end type hc_index_list

  type, bind(c) :: c_index_list
    integer(c_int) :: rank
    type(c_array) :: indices
    real(c_double) :: shift(3)
  end type c_index_list

  !> Lists for C, with the indices to which they point.
  type :: kept_lists
    type(c_index_list), allocatable :: c(:)
    type(hc_index_list), allocatable :: from_zero(:)
  end type kept_lists

  ! See hc_wall for the reason.
  interface hc_index_list
    module procedure list_of
  end interface hc_index_list

  interface hc_free
    module procedure free_map
  end interface hc_free

  abstract interface
    integer(c_int) function c_query(map, answer) bind(c)
      import
      implicit none
      type(c_ptr), value :: map
      integer(c_int64_t), intent(inout) :: answer
    end function c_query
  end interface
  procedure(c_query), bind(c, name="hc_index_map_size") :: c_size
  procedure(c_query), bind(c, name="hc_index_map_ghosts") :: c_ghosts

  interface
    integer(c_int) function c_from_ids(comm, owned, ghosts, shifts, map) bind(c, name="hc_index_map_from_ids")
      import
      implicit none
      type(c_ptr), value :: comm
      type(c_array), intent(in) :: owned, ghosts
      real(c_double), intent(in), optional :: shifts(*)
      type(c_ptr), intent(out) :: map
    end function c_from_ids

    integer(c_int) function c_from_sends(comm, owned, count, sends, map) bind(c, name="hc_index_map_from_sends")
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: owned
      integer(c_int), value :: count
      type(c_index_list), intent(in) :: sends(count)
      type(c_ptr), intent(out) :: map
    end function c_from_sends

    integer(c_int) function c_from_lists(comm, elements, send_count, sends, receive_count, receives, map) &
      bind(c, name="hc_index_map_from_lists")
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: elements
      integer(c_int), value :: send_count, receive_count
      type(c_index_list), intent(in) :: sends(send_count), receives(receive_count)
      type(c_ptr), intent(out) :: map
    end function c_from_lists

    integer(c_int) function c_free(map) bind(c, name="hc_index_map_free")
      import
      implicit none
      type(c_ptr), intent(inout) :: map
    end function c_free

    integer(c_int) function c_halo(map, count, arrays, fields, options, plan) bind(c, name="hc_index_halo_create")
      import
      implicit none
      type(c_ptr), value :: map
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_halo

    integer(c_int) function c_from_ranges(comm, begin, end, ghosts, map) bind(c, name="hc_index_map_from_ranges")
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: begin, end
      type(c_array), intent(in) :: ghosts
      type(c_ptr), intent(out) :: map
    end function c_from_ranges

    integer(c_int) function c_replan(plan, map, count, arrays, fields) bind(c, name="hc_index_halo_replan")
      import
      implicit none
      type(c_ptr), value :: plan, map
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
    end function c_replan

    integer(c_int) function c_sparse(map, owned, ghosts, options, plan) bind(c, name="hc_sparse_halo_create")
      import
      implicit none
      type(c_ptr), value :: map
      type(c_array), intent(in) :: owned, ghosts
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_sparse

    integer(c_int) function c_replan_sparse(plan, map, owned, ghosts) bind(c, name="hc_sparse_halo_replan")
      import
      implicit none
      type(c_ptr), value :: plan, map
      type(c_array), intent(in) :: owned, ghosts
    end function c_replan_sparse

    integer(c_int) function c_shared_nodes(comm, ids, count, arrays, fields, options, plan) &
      bind(c, name="hc_shared_nodes_create")
      import
      implicit none
      type(c_ptr), value :: comm
      type(c_array), intent(in) :: ids
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_shared_nodes
  end interface

contains

  pure type(hc_index_list) function list_of(rank, indices, shift) result(list)
    integer, intent(in), optional :: rank
    integer, intent(in) :: indices(:)
    real(c_double), intent(in), optional :: shift(3)
    if (present(rank)) list%rank = rank
    allocate (list%indices, source=indices)
    if (present(shift)) list%shift = shift
  end function list_of

  !> Collective. Each rank gives the global ids of what it owns and of its ghosts, which follow those in its arrays.
  subroutine hc_index_map_from_ids(map, comm, owned, ghosts, shifts, stat)
    type(hc_index_map), intent(out) :: map
    type(hc_comm), intent(in) :: comm
    type(*), intent(in), target :: owned(..), ghosts(..)
    real(c_double), intent(in), optional, contiguous :: shifts(:, :)  !< Three numbers for each ghost.
    integer, intent(out), optional :: stat
    character(:), allocatable :: error
    integer(c_int) :: status
    error = ""
    if (present(shifts)) then
      if (any(shape(shifts) /= [3, size(ghosts)])) error = "shifts must have the shape (3, size(ghosts))"
    end if
    status = agreed(comm%handle, error)
    if (status == hc_success) then
      status = c_from_ids(comm%handle, described(owned), described(ghosts), shifts, map%handle)
    end if
    call read_sizes(map, status, stat)
  end subroutine hc_index_map_from_ids

  !> Collective. Makes a map in which this rank owns the ids from `first` to `last`, and has the `ghosts` with these
  !> ids.
  subroutine hc_index_map_from_ranges(map, comm, first, last, ghosts, stat)
    type(hc_index_map), intent(out) :: map
    type(hc_comm), intent(in) :: comm
    integer(c_int64_t), intent(in) :: first, last
    type(*), intent(in), target :: ghosts(..)
    integer, intent(out), optional :: stat
    integer(c_int) :: status
    status = c_from_ranges(comm%handle, first, max(last + 1, first), described(ghosts), map%handle)
    call read_sizes(map, status, stat)
  end subroutine hc_index_map_from_ranges

  !> Collective. Each rank says how many elements it owns, and which of them other ranks need. The ghosts follow the
  !> owned elements, in the order of the senders' ranks and then of their lists.
  subroutine hc_index_map_from_sends(map, comm, owned, sends, stat)
    type(hc_index_map), intent(out) :: map
    type(hc_comm), intent(in) :: comm
    integer, intent(in) :: owned
    type(hc_index_list), intent(in) :: sends(:)
    integer, intent(out), optional :: stat
    type(kept_lists), target :: sent
    integer(c_int) :: status
    status = converted(comm, sends, owned, sent)
    if (status == hc_success) then
      status = c_from_sends(comm%handle, int(owned, c_int64_t), size(sends), sent%c, map%handle)
    end if
    call read_sizes(map, status, stat)
  end subroutine hc_index_map_from_sends

  !> Collective. Makes a map for arrays of `elements` that keep their ghosts anywhere. The lists that one rank sends to
  !> another meet those that the other receives from it, in order.
  subroutine hc_index_map_from_lists(map, comm, elements, sends, receives, stat)
    type(hc_index_map), intent(out) :: map
    type(hc_comm), intent(in) :: comm
    integer, intent(in) :: elements
    type(hc_index_list), intent(in) :: sends(:), receives(:)
    integer, intent(out), optional :: stat
    type(kept_lists), target :: sent, received
    integer(c_int) :: status
    status = converted(comm, sends, elements, sent)
    if (status == hc_success) status = converted(comm, receives, elements, received)
    if (status == hc_success) status = c_from_lists(comm%handle, int(elements, c_int64_t), size(sends), sent%c, &
                                                    size(receives), received%c, map%handle)
    call read_sizes(map, status, stat)
  end subroutine hc_index_map_from_lists

  !> Collective.
  integer(c_int) function converted(comm, lists, last, kept) result(status)
    type(hc_comm), intent(in) :: comm
    type(hc_index_list), intent(in) :: lists(:)
    integer, intent(in) :: last
    type(kept_lists), intent(out), target :: kept
    character(100) :: error
    integer :: i, wrong
    error = ""
    kept%from_zero = lists
    allocate (kept%c(size(lists)))
    do i = 1, size(lists)
      associate (list => kept%from_zero(i))
        if (.not. allocated(list%indices)) allocate (list%indices(0))
        wrong = findloc(list%indices < 1 .or. list%indices > last, .true., 1)
        if (wrong > 0) write (error, "(4(a, i0))") "a list of rank ", comm%rank, " for rank ", list%rank, &
          " has the index ", lists(i)%indices(lbound(list%indices, 1) + wrong - 1), ", but they go from 1 to ", last
        list%indices = list%indices - 1
        kept%c(i) = c_index_list(list%rank, described(list%indices), list%shift)
      end associate
    end do
    status = agreed(comm%handle, error)
  end function converted

  subroutine read_sizes(map, status, stat)
    type(hc_index_map), intent(inout) :: map
    integer(c_int), intent(inout) :: status
    integer, intent(out), optional :: stat
    if (status == hc_success) status = c_size(map%handle, map%size)
    if (status == hc_success) status = c_ghosts(map%handle, map%ghosts)
    call report(status, stat)
  end subroutine read_sizes

  subroutine free_map(map, stat)
    type(hc_index_map), intent(inout) :: map
    integer, intent(out), optional :: stat
    call report(c_free(map%handle), stat)
  end subroutine free_map

  !> Collective. A plan that fills the ghosts of the arrays, and then of `fields`.
  subroutine hc_index_halo_create(plan, map, a1, a2, a3, a4, a5, a6, fields, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_index_map), intent(in) :: map
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    type(kept_options), target :: kept
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    call convert(options, kept)
    call report(c_halo(map%handle, size(list), list, options_of(size(list), fields), kept%c, plan%handle), stat)
  end subroutine hc_index_halo_create

  !> Collective. Gives an index halo another map, as hc_halo_replan gives a halo a grid.
  subroutine hc_index_halo_replan(plan, map, a1, a2, a3, a4, a5, a6, fields, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_index_map), intent(in) :: map
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    call report(c_replan(plan%handle, map%handle, size(list), list, options_of(size(list), fields)), stat)
  end subroutine hc_index_halo_replan

  !> Collective. An index halo for a vector whose ghosts have an array of their own. It runs on those two arrays, which
  !> are contiguous. Their last axis counts the elements.
  subroutine hc_sparse_halo_create(plan, map, owned, ghosts, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_index_map), intent(in) :: map
    type(*), intent(inout), target, asynchronous :: owned(..), ghosts(..)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    call convert(options, kept)
    plan%by_rows = .true.
    call report(c_sparse(map%handle, as_rows(described(owned)), as_rows(described(ghosts)), kept%c, plan%handle), stat)
  end subroutine hc_sparse_halo_create

  !> Collective. Gives a sparse halo another map.
  subroutine hc_sparse_halo_replan(plan, map, owned, ghosts, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_index_map), intent(in) :: map
    type(*), intent(inout), target, asynchronous :: owned(..), ghosts(..)
    integer, intent(out), optional :: stat
    call report(c_replan_sparse(plan%handle, map%handle, as_rows(described(owned)), as_rows(described(ghosts))), stat)
  end subroutine hc_sparse_halo_replan

  !> Collective. A plan for hc_accumulate over nodes that several ranks hold. `ids` has the global id of each
  !> element, or -1 for one that is no node.
  subroutine hc_shared_nodes_create(plan, comm, ids, a1, a2, a3, a4, a5, a6, fields, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(*), intent(in), target :: ids(..)
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    complex(c_double), allocatable, target :: spare(:)
    type(kept_options), target :: kept
    call list_models(list, spare, a1, a2, a3, a4, a5, a6, fields)
    call convert(options, kept)
    call report(c_shared_nodes(comm%handle, described(ids), size(list), list, options_of(size(list), fields), &
                               kept%c, plan%handle), stat)
  end subroutine hc_shared_nodes_create

end module halocline_meshes
