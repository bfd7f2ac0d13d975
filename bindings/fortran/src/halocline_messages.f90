!> Transfers and all-reduces.
module halocline_messages
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: report
  use halocline_comms, only: hc_comm
  use halocline_fields, only: max_axes, c_array, described, lasting, lasting_input
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none (type, external)
  private
  public :: hc_message, hc_send, hc_receive, hc_transfer_create, hc_all_reduce_create

  integer(c_int), parameter :: sends = 1, receives = 2

  !> One send or receive. It stands for the memory of its array, which needs the `target` attribute.
  type, bind(c) :: hc_message
    private
    integer(c_int) :: direction = 0, rank = 0
    type(c_array) :: array = c_array(c_null_ptr, 0, 0, 0, 0, 0, 0)
    integer(c_int64_t) :: key = 0
  end type hc_message

  interface
    integer(c_int) function c_transfer(comm, count, messages, options, plan) bind(c, name="hc_transfer_create")
      import
      implicit none (type, external)
      type(c_ptr), value :: comm
      integer(c_int), value :: count
      type(hc_message), intent(in) :: messages(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_transfer

    integer(c_int) function c_all_reduce(comm, like, op, options, plan) bind(c, name="hc_all_reduce_create")
      import
      implicit none (type, external)
      type(c_ptr), value :: comm
      type(c_array), intent(in) :: like
      integer(c_int), value :: op
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_all_reduce
  end interface

contains

  !> Sends an array or a section, but no scalar, in the order of its elements. Messages between two ranks meet by key.
  type(hc_message) function hc_send(array, to, key)
    type(*), intent(in), target, asynchronous :: array(..)
    integer, intent(in) :: to
    integer, intent(in), optional :: key
    hc_send = message_of(sends, to, lasting_input(array), key)
  end function hc_send

  !> Receives into an array or a section.
  type(hc_message) function hc_receive(array, from, key)
    type(*), intent(inout), target, asynchronous :: array(..)
    integer, intent(in) :: from
    integer, intent(in), optional :: key
    hc_receive = message_of(receives, from, lasting(array), key)
  end function hc_receive

  type(hc_message) function message_of(direction, rank, array, key) result(message)
    integer(c_int), intent(in) :: direction, rank
    type(c_array), intent(in) :: array
    integer, intent(in), optional :: key
    integer :: n
    message = hc_message(direction, rank, array)
    if (present(key)) message%key = key
    ! C lets the last index run fastest.
    n = min(array%axes, max_axes + 1)
    message%array%shape(:n) = array%shape(n:1:-1)
    message%array%byte_strides(:n) = array%byte_strides(n:1:-1)
  end function message_of

  !> Collective. A plan of messages that run together. It keeps their memory, so run it with no arrays.
  subroutine hc_transfer_create(plan, comm, messages, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(hc_message), intent(in) :: messages(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    call convert(options, kept)
    call report(c_transfer(comm%handle, size(messages), messages, kept%c, plan%handle), stat)
  end subroutine hc_transfer_create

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

end module halocline_messages
