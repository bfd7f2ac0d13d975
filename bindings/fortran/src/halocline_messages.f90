!> Transfers and collectives.
module halocline_messages
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, misuse, flag
  use halocline_comms, only: hc_comm, agreed
  use halocline_fields, only: max_axes, c_array, described, lasting, lasting_input, as_rows
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none
  private
  public :: hc_message, hc_send, hc_receive, hc_transfer_create, hc_transfer_replan
  public :: hc_all_reduce_create, hc_broadcast_create, hc_gather_create

  integer(c_int), parameter :: wrong = -1, sends = 1, receives = 2, sends_negated = 3
  character(*), parameter :: wrong_orientation = "a message needs the sign 1 or -1, an entry of reversed for each " &
                                                 // "axis of its array, and in axes each of them once, counted from 1"

  !> One send or receive. It stands for the memory of its array, which needs the `target` attribute.
  type, bind(c) :: hc_message
    private
    integer(c_int) :: direction = 0, rank = 0
    type(c_array) :: array = c_array(c_null_ptr, 0, 0, 0, 0, 0, 0)
    integer(c_int64_t) :: key = 0
  end type hc_message

  abstract interface
    !> `choice` is the operation or the root.
    integer(c_int) function c_collective(comm, like, choice, options, plan) bind(c)
      import
      implicit none
      type(c_ptr), value :: comm
      type(c_array), intent(in) :: like
      integer(c_int), value :: choice
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_collective
  end interface
  procedure(c_collective), bind(c, name="hc_all_reduce_create") :: c_all_reduce
  procedure(c_collective), bind(c, name="hc_broadcast_create") :: c_broadcast
  procedure(c_collective), bind(c, name="hc_gather_create") :: c_gather

  interface
    integer(c_int) function c_transfer(comm, count, messages, options, plan) bind(c, name="hc_transfer_create")
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int), value :: count
      type(hc_message), intent(in) :: messages(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_transfer

    integer(c_int) function c_replan(plan, count, messages) bind(c, name="hc_transfer_replan")
      import
      implicit none
      type(c_ptr), value :: plan
      integer(c_int), value :: count
      type(hc_message), intent(in) :: messages(count)
    end function c_replan

    integer(c_int) function c_orient(array, axes, reversed) bind(c, name="hc_array_orient")
      import
      implicit none
      type(c_array), intent(inout) :: array
      integer(c_int), intent(in) :: axes(*), reversed(*)
    end function c_orient

    integer(c_int) function c_gather_counts(plan, counts) bind(c, name="hc_gather_counts")
      import
      implicit none
      type(c_ptr), value :: plan
      integer(c_int64_t), intent(inout) :: counts(*)
    end function c_gather_counts
  end interface

contains

  !> Sends an array or a section, but no scalar, in the order of its elements. Messages between two ranks meet by key.
  !> The `reversed` axes are walked backwards, `axes` has the axes from the fastest to the slowest, and the `sign` -1
  !> negates reals on their way.
  type(hc_message) function hc_send(array, to, key, axes, reversed, sign)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, intent(in) :: to
    integer, intent(in), optional :: key, axes(:), sign
    logical, intent(in), optional :: reversed(:)
    hc_send = message_of(sends, to, lasting_input(array), key, axes, reversed)
    if (.not. present(sign) .or. hc_send%direction == wrong) return
    if (sign /= 1) hc_send%direction = merge(sends_negated, wrong, sign == -1)
  end function hc_send

  !> Receives into an array or a section, which it walks as hc_send does.
  type(hc_message) function hc_receive(array, from, key, axes, reversed)
    type(*), intent(inout), target, asynchronous :: array(..)
    integer, intent(in) :: from
    integer, intent(in), optional :: key, axes(:)
    logical, intent(in), optional :: reversed(:)
    hc_receive = message_of(receives, from, lasting(array), key, axes, reversed)
  end function hc_receive

  type(hc_message) function message_of(direction, rank, array, key, axes, reversed) result(message)
    integer(c_int), intent(in) :: direction, rank
    type(c_array), intent(in) :: array
    integer, intent(in), optional :: key, axes(:)
    logical, intent(in), optional :: reversed(:)
    integer(c_int), allocatable :: order(:), flags(:)
    integer :: k
    message = hc_message(direction, rank, array)
    if (present(key)) message%key = key
    allocate (order(array%axes), flags(array%axes), source=0)
    order(:) = [(k, k=1, array%axes)]
    if (present(axes)) order = axes
    if (present(reversed)) flags = [(flag(reversed(k)), k=1, size(reversed))]
    if (size(order) /= array%axes .or. size(flags) /= array%axes .or. &
        .not. all([(any(order == k), k=1, array%axes)])) then
      message%direction = wrong
    else if (c_orient(message%array, order - 1, flags) == hc_success) then
      ! An array that is refused here is refused again, with its number, when the plan is made.
      message%array = as_rows(message%array)
    end if
  end function message_of

  function wrong_messages(messages) result(error)
    type(hc_message), intent(in) :: messages(:)
    character(:), allocatable :: error
    error = ""
    if (any(messages%direction == wrong)) error = wrong_orientation
  end function wrong_messages

  !> Collective. A plan of messages that run together. It keeps their memory, so run it with no arrays.
  subroutine hc_transfer_create(plan, comm, messages, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(hc_message), intent(in) :: messages(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    integer(c_int) :: status
    call convert(options, kept)
    status = agreed(comm%handle, wrong_messages(messages))
    if (status == hc_success) status = c_transfer(comm%handle, size(messages), messages, kept%c, plan%handle)
    call report(status, stat)
  end subroutine hc_transfer_create

  !> Collective. Gives a transfer other messages, and keeps its buffers and connections.
  subroutine hc_transfer_replan(plan, messages, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_message), intent(in) :: messages(:)
    integer, intent(out), optional :: stat
    integer(c_int) :: status
    status = c_replan(plan%handle, size(messages), messages)
    ! The C library has then refused its direction on all ranks, but cannot say why.
    if (wrong_messages(messages) /= "") status = max(status, misuse(wrong_orientation))
    call report(status, stat)
  end subroutine hc_transfer_replan

  !> Collective. A plan that combines scalars or contiguous arrays like `like` over all ranks. Run it with
  !> hc_exchange or hc_start: on one in place, or on an input and an output.
  subroutine hc_all_reduce_create(plan, comm, like, op, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(*), intent(in), target :: like(..)
    integer(c_int), intent(in) :: op
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    call convert(options, kept)
    call report(c_all_reduce(comm%handle, described(like), op, kept%c, plan%handle), stat)
  end subroutine hc_all_reduce_create

  !> Collective. A plan that overwrites a scalar or a contiguous array like `like` with that of the rank `root`.
  subroutine hc_broadcast_create(plan, comm, like, root, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(*), intent(in), target :: like(..)
    integer, intent(in) :: root
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    call convert(options, kept)
    call report(c_broadcast(comm%handle, described(like), root, kept%c, plan%handle), stat)
  end subroutine hc_broadcast_create

  !> Collective. A plan that lays contiguous arrays like `like` end to end on the rank `root`. Their last axes may
  !> differ in length. Run it on the input, and on the root on that and the output.
  !> On the root, `counts` is allocated with the length of each rank's last axis.
  subroutine hc_gather_create(plan, comm, like, root, counts, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(*), intent(in), target :: like(..)
    integer, intent(in) :: root
    !> On the root, that length on each rank, from 0. Elsewhere it is empty.
    integer(c_int64_t), allocatable, intent(out), optional :: counts(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    integer(c_int) :: status
    call convert(options, kept)
    plan%by_rows = .true.
    status = c_gather(comm%handle, as_rows(described(like)), root, kept%c, plan%handle)
    if (present(counts)) then
      allocate (counts(0:merge(comm%size, 0, comm%rank == root) - 1), source=0_c_int64_t)
      if (status == hc_success .and. size(counts) > 0) status = c_gather_counts(plan%handle, counts)
    end if
    call report(status, stat)
  end subroutine hc_gather_create

end module halocline_messages
