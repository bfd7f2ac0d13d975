!> What all plans have in common.
module halocline_plans
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, from_c, to_c, flag
  use halocline_comms, only: stream_of
  use halocline_fields, only: hc_field, hc_every_layer, c_array, c_field_options, list_arrays, checked_options, &
                              options_of, as_rows
  implicit none
  private
  public :: hc_plan, hc_plan_options, hc_plan_info, hc_plan_get_info, hc_free, hc_sum, hc_min, hc_max
  public :: hc_selection, hc_exchange, hc_start, hc_accumulate, hc_start_accumulate, hc_finish
  public :: c_plan_options, kept_options, convert

  !> How values are combined.
  enum, bind(c)
    enumerator :: hc_sum, hc_min, hc_max
  end enum

  !> Communication that is set up once and run often.
  type :: hc_plan
    type(c_ptr) :: handle = c_null_ptr
    logical :: by_rows = .false.  !< Set by the library: the last axis of each array counts its elements.
    logical :: by_use = .false.  !< Set by the library: each call gives the options of its arrays.
  end type hc_plan

  !> Less than all that a halo was made for. The first run with each plans it, which is collective.
  type :: hc_selection
    logical, allocatable :: fields(:)  !< Whether each field takes part. The run still gets all of them.
    integer :: layers = hc_every_layer  !< At most so many, on every side.
    logical :: by_axis = .false.  !< Takes a round for each axis, but sends messages only across faces.
    logical :: walls_only = .false.  !< Renews only the ghosts beyond the walls.
  end type hc_selection

  type, bind(c) :: c_run_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: start = 0, accumulate = 0, op = hc_sum, backwards = 0
    type(c_ptr) :: selected = c_null_ptr
    integer(c_int) :: selected_length = 0, layers = 0, by_axis = 0, walls_only = 0
  end type c_run_options

  !> Choices for a plan. Ranks that make different ones get hc_setup_error.
  type :: hc_plan_options
    character(128) :: name = ""  !< For errors and profiles.
    character(32) :: transport = ""  !< One that is named runs or is an error.
    logical :: reverse = .false.  !< Also prepares hc_accumulate.
    logical :: capturable = .false.  !< Accepts only transports that can be captured in a CUDA graph.
    logical :: tune = .false.  !< Times the transports on the given arrays, also without HALOCLINE_TUNE.
  end type hc_plan_options

  !> What a plan chose, and what this process has done with it.
  type :: hc_plan_info
    character(:), allocatable :: route, reason
    logical :: blocks_host = .false., capturable = .false.
    integer(c_int64_t) :: exchanges = 0, messages_sent = 0, bytes_sent = 0, bytes_received = 0
  end type hc_plan_info

  type, bind(c) :: c_plan_options
    integer(c_size_t) :: size
    integer(c_int) :: reverse, capturable, tune
    type(c_ptr) :: name, transport
  end type c_plan_options

  !> Options for C, with the texts to which they point.
  type :: kept_options
    type(c_plan_options) :: c
    character(:, c_char), allocatable :: name, transport
  end type kept_options

  type, bind(c) :: c_plan_info
    integer(c_size_t) :: size
    type(c_ptr) :: route, reason
    integer(c_int) :: blocks_host, capturable
    integer(c_int64_t) :: exchanges, messages_sent, bytes_sent, bytes_received
  end type c_plan_info

  ! See hc_wall for the reason.
  interface hc_selection
    module procedure selection_of
  end interface hc_selection

  interface hc_free
    module procedure free_plan
  end interface hc_free

  interface
    integer(c_int) function c_run(plan, stream, options, count, arrays, fields) bind(c, name="hc_run")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      type(c_run_options), intent(in) :: options
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in), optional :: fields(count)
    end function c_run

    integer(c_int) function c_finish(plan, stream) bind(c, name="hc_finish")
      import
      implicit none
      type(c_ptr), value :: plan, stream
    end function c_finish

    integer(c_int) function c_free(plan) bind(c, name="hc_plan_free")
      import
      implicit none
      type(c_ptr), intent(inout) :: plan
    end function c_free

    integer(c_int) function c_get_info(plan, info) bind(c, name="hc_plan_get_info")
      import
      implicit none
      type(c_ptr), value :: plan
      type(c_plan_info), intent(inout) :: info
    end function c_get_info
  end interface

contains

  pure type(hc_selection) function selection_of(fields, layers, by_axis, walls_only) result(selection)
    logical, intent(in) :: fields(:)
    integer, intent(in), optional :: layers
    logical, intent(in), optional :: by_axis, walls_only
    allocate (selection%fields, source=fields)
    if (present(layers)) selection%layers = layers
    if (present(by_axis)) selection%by_axis = by_axis
    if (present(walls_only)) selection%walls_only = walls_only
  end function selection_of

  !> Runs a plan on the arrays of its set-up, or on others of the same types, shapes and strides. A redistribution,
  !> an FFT and a PME channel can also run `backwards`.
  subroutine hc_exchange(plan, a1, a2, a3, a4, a5, a6, fields, stream, stat, selection, backwards)
    type(hc_plan), intent(in) :: plan
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    type(hc_selection), intent(in), optional :: selection
    logical, intent(in), optional :: backwards
    type(c_array), allocatable :: list(:)
    call list_arrays(list, .false., a1, a2, a3, a4, a5, a6, fields)
    call report(run(plan, c_run_options(), list, fields, stream, selection, backwards), stat)
  end subroutine hc_exchange

  !> Begins hc_exchange and returns at once. The arrays need the `target` attribute.
  subroutine hc_start(plan, a1, a2, a3, a4, a5, a6, fields, stream, stat, selection, backwards)
    type(hc_plan), intent(in) :: plan
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    type(hc_selection), intent(in), optional :: selection
    logical, intent(in), optional :: backwards
    type(c_array), allocatable :: list(:)
    call list_arrays(list, .true., a1, a2, a3, a4, a5, a6, fields)
    call report(run(plan, c_run_options(start=1), list, fields, stream, selection, backwards), stat)
  end subroutine hc_start

  !> Combines each ghost into the element that it mirrors, each shared node with its other holders, or each source
  !> of a redistribution into its target.
  subroutine hc_accumulate(plan, op, a1, a2, a3, a4, a5, a6, fields, stream, stat, selection, backwards)
    type(hc_plan), intent(in) :: plan
    integer(c_int), intent(in) :: op
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    type(hc_selection), intent(in), optional :: selection
    logical, intent(in), optional :: backwards
    type(c_array), allocatable :: list(:)
    call list_arrays(list, .false., a1, a2, a3, a4, a5, a6, fields)
    call report(run(plan, c_run_options(accumulate=1, op=op), list, fields, stream, selection, backwards), stat)
  end subroutine hc_accumulate

  !> Begins hc_accumulate and returns at once. The arrays need the `target` attribute.
  subroutine hc_start_accumulate(plan, op, a1, a2, a3, a4, a5, a6, fields, stream, stat, selection, backwards)
    type(hc_plan), intent(in) :: plan
    integer(c_int), intent(in) :: op
    type(*), dimension(..), intent(inout), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    type(hc_selection), intent(in), optional :: selection
    logical, intent(in), optional :: backwards
    type(c_array), allocatable :: list(:)
    call list_arrays(list, .true., a1, a2, a3, a4, a5, a6, fields)
    call report(run(plan, c_run_options(start=1, accumulate=1, op=op), list, fields, stream, selection, backwards), &
                stat)
  end subroutine hc_start_accumulate

  integer(c_int) function run(plan, given, list, fields, stream, selection, backwards) result(status)
    type(hc_plan), intent(in) :: plan
    type(c_run_options), intent(in) :: given
    type(c_array), intent(inout), contiguous :: list(:)
    type(hc_field), intent(in), optional :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    type(hc_selection), intent(in), optional :: selection
    logical, intent(in), optional :: backwards
    integer(c_int), allocatable, target :: selected(:)
    integer(c_int), parameter :: no_layers = -huge(0_c_int)
    type(c_run_options) :: options
    options = given
    options%size = c_sizeof(options)
    options%backwards = flag(backwards)
    if (present(selection)) then
      if (selection%layers /= hc_every_layer) options%layers = merge(selection%layers, no_layers, selection%layers /= 0)
      options%by_axis = flag(selection%by_axis)
      options%walls_only = flag(selection%walls_only)
      if (allocated(selection%fields)) then
        selected = [flag(selection%fields), 0]
        options%selected = c_loc(selected)
        options%selected_length = size(selection%fields)
      end if
    end if
    if (plan%by_rows) list = as_rows(list)
    if (plan%by_use) then
      status = c_run(plan%handle, stream_of(stream), options, size(list), list, options_of(size(list), fields))
      return
    end if
    status = checked_options(plan%handle, list, fields)
    if (status == hc_success) status = c_run(plan%handle, stream_of(stream), options, size(list), list)
  end function run

  !> Ends what was begun.
  subroutine hc_finish(plan, stream, stat)
    type(hc_plan), intent(in) :: plan
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(c_finish(plan%handle, stream_of(stream)), stat)
  end subroutine hc_finish

  subroutine free_plan(plan, stat)
    type(hc_plan), intent(inout) :: plan
    integer, intent(out), optional :: stat
    call report(c_free(plan%handle), stat)
  end subroutine free_plan

  !> What the plan chose, and what this process has done with it.
  subroutine hc_plan_get_info(plan, info, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_plan_info), intent(out) :: info
    integer, intent(out), optional :: stat
    type(c_plan_info) :: c
    integer(c_int) :: status
    c%size = c_sizeof(c)
    status = c_get_info(plan%handle, c)
    call report(status, stat)
    if (status /= hc_success) return
    info = hc_plan_info(null(), null(), c%blocks_host /= 0, c%capturable /= 0, c%exchanges, c%messages_sent, &
                        c%bytes_sent, c%bytes_received)
    info%route = from_c(c%route)
    info%reason = from_c(c%reason)
  end subroutine hc_plan_get_info

  subroutine convert(options, kept)
    type(hc_plan_options), intent(in), optional :: options
    type(kept_options), intent(out), target :: kept
    type(hc_plan_options) :: given
    if (present(options)) given = options
    kept%c%size = c_sizeof(kept%c)
    kept%c%reverse = flag(given%reverse)
    kept%c%capturable = flag(given%capturable)
    kept%c%tune = flag(given%tune)
    kept%c%name = to_c(given%name, kept%name)
    kept%c%transport = to_c(given%transport, kept%transport)
  end subroutine convert

end module halocline_plans
