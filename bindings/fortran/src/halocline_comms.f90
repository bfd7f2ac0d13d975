!> The runtime and communicators.
module halocline_comms
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, to_c, flag
  implicit none
  private
  public :: hc_comm, hc_init, hc_finalize, hc_comm_create, hc_free, hc_barrier, hc_agree, hc_synchronize
  public :: agreed, stream_of, read_comm

  !> By the standard's rules this is the same type as that of mpi_f08, a module which not every MPI has.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type MPI_Comm

  !> A group of ranks. They count from 0, as in MPI.
  type :: hc_comm
    type(c_ptr) :: handle = c_null_ptr
    integer(c_int) :: rank = -1, size = 0
    integer(c_int) :: gpu = -1  !< The CUDA ordinal, or -1 on the CPU.
  end type hc_comm

  type, bind(c) :: c_runtime_options
    integer(c_size_t) :: size
    type(c_ptr) :: device
  end type c_runtime_options

  type, bind(c) :: c_comm_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: place = 0, gpu = 0
    type(c_ptr) :: transport = c_null_ptr
    real(c_double) :: timeout = 0
  end type c_comm_options

  interface hc_init
    module procedure init, init_on_f08
  end interface hc_init

  interface hc_comm_create
    module procedure create, create_from_f08
  end interface hc_comm_create

  interface hc_free
    module procedure free_comm
  end interface hc_free

  abstract interface
    integer(c_int) function c_query(comm, answer) bind(c)
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int), intent(out) :: answer
    end function c_query
  end interface
  procedure(c_query), bind(c, name="hc_comm_rank") :: c_rank
  procedure(c_query), bind(c, name="hc_comm_size") :: c_size
  procedure(c_query), bind(c, name="hc_comm_gpu") :: c_gpu

  interface
    integer(c_int) function c_init(options) bind(c, name="hc_init")
      import
      implicit none
      type(c_runtime_options), intent(in) :: options
    end function c_init

    integer(c_int) function c_init_on(mpi, options) bind(c, name="hc_init_on_f")
      import
      implicit none
      integer(c_int), value :: mpi
      type(c_runtime_options), intent(in) :: options
    end function c_init_on

    integer(c_int) function c_world() bind(c, name="halocline_world")
      import
      implicit none
    end function c_world

    integer(c_int) function c_finalize() bind(c, name="hc_finalize")
      import
      implicit none
    end function c_finalize

    integer(c_int) function c_create(mpi, options, comm) bind(c, name="hc_comm_create_f")
      import
      implicit none
      integer(c_int), value :: mpi
      type(c_comm_options), intent(in) :: options
      type(c_ptr), intent(out) :: comm
    end function c_create

    integer(c_int) function c_free(comm) bind(c, name="hc_comm_free")
      import
      implicit none
      type(c_ptr), intent(inout) :: comm
    end function c_free

    integer(c_int) function c_barrier(comm) bind(c, name="hc_barrier")
      import
      implicit none
      type(c_ptr), value :: comm
    end function c_barrier

    integer(c_int) function c_agree(comm, error) bind(c, name="hc_agree")
      import
      implicit none
      type(c_ptr), value :: comm
      character(kind=c_char), intent(in) :: error(*)
    end function c_agree

    integer(c_int) function c_synchronize(comm, stream) bind(c, name="hc_synchronize")
      import
      implicit none
      type(c_ptr), value :: comm, stream
    end function c_synchronize
  end interface

contains

  !> Collective over all processes, or over `mpi` once MPI runs. Starts MPI unless it runs, and picks a GPU. `mpi` is a
  !> communicator of the module mpi or mpi_f08.
  subroutine init(mpi, device, stat)
    integer, intent(in), optional :: mpi
    character(*), intent(in), optional :: device  !< "gpu", "cpu" or "auto".
    integer, intent(out), optional :: stat
    character(:, c_char), allocatable, target :: kept
    type(c_runtime_options) :: options
    options%size = c_sizeof(options)
    options%device = to_c(device, kept)
    if (present(mpi)) then
      call report(c_init_on(mpi, options), stat)
    else
      call report(c_init(options), stat)
    end if
  end subroutine init

  subroutine init_on_f08(mpi, device, stat)
    type(MPI_Comm), intent(in) :: mpi
    character(*), intent(in), optional :: device
    integer, intent(out), optional :: stat
    call init(mpi%MPI_VAL, device, stat)
  end subroutine init_on_f08

  !> Collective. Ends what hc_init began, and MPI too if hc_init started it.
  subroutine hc_finalize(stat)
    integer, intent(out), optional :: stat
    call report(c_finalize(), stat)
  end subroutine hc_finalize

  !> Collective. Makes a communicator of `mpi`, or of all processes. The rank runs where hc_init put it, unless
  !> `on_host` is true or `gpu` names one.
  subroutine create(comm, mpi, on_host, gpu, transport, timeout, stat)
    type(hc_comm), intent(out) :: comm
    integer, intent(in), optional :: mpi
    logical, intent(in), optional :: on_host
    integer, intent(in), optional :: gpu
    character(*), intent(in), optional :: transport
    integer, intent(in), optional :: timeout  !< The seconds after which the watchdog ends a wait. 0 turns it off.
    integer, intent(out), optional :: stat
    integer(c_int), parameter :: host_place = 1, gpu_place = 2
    character(:, c_char), allocatable, target :: kept
    type(c_comm_options) :: options
    integer(c_int) :: status
    options%size = c_sizeof(options)
    options%transport = to_c(transport, kept)
    if (flag(on_host) /= 0) then
      options%place = host_place
    else if (present(gpu)) then
      options%place = gpu_place
      options%gpu = gpu
    end if
    if (present(timeout)) options%timeout = merge(timeout, -1, timeout /= 0)
    if (present(mpi)) then
      status = c_create(mpi, options, comm%handle)
    else
      status = c_create(c_world(), options, comm%handle)
    end if
    if (status == hc_success) status = read_comm(comm)
    call report(status, stat)
  end subroutine create

  !> Fills in what follows from the handle.
  integer(c_int) function read_comm(comm) result(status)
    type(hc_comm), intent(inout) :: comm
    status = c_rank(comm%handle, comm%rank)
    if (status == hc_success) status = c_size(comm%handle, comm%size)
    if (status == hc_success) status = c_gpu(comm%handle, comm%gpu)
  end function read_comm

  subroutine create_from_f08(comm, mpi, on_host, gpu, transport, timeout, stat)
    type(hc_comm), intent(out) :: comm
    type(MPI_Comm), intent(in) :: mpi
    logical, intent(in), optional :: on_host
    integer, intent(in), optional :: gpu
    character(*), intent(in), optional :: transport
    integer, intent(in), optional :: timeout
    integer, intent(out), optional :: stat
    call create(comm, mpi%MPI_VAL, on_host, gpu, transport, timeout, stat)
  end subroutine create_from_f08

  !> Frees a communicator, a grid, a map or a plan. It is not collective, and any order will do.
  subroutine free_comm(comm, stat)
    type(hc_comm), intent(inout) :: comm
    integer, intent(out), optional :: stat
    call report(c_free(comm%handle), stat)
  end subroutine free_comm

  !> Collective. Returns when all ranks have called it. It does not wait for streams.
  subroutine hc_barrier(comm, stat)
    type(hc_comm), intent(in) :: comm
    integer, intent(out), optional :: stat
    call report(c_barrier(comm%handle), stat)
  end subroutine hc_barrier

  !> Collective. If any rank passes a text that is not blank, all get hc_setup_error with the first such text.
  subroutine hc_agree(comm, error, stat)
    type(hc_comm), intent(in) :: comm
    character(*), intent(in) :: error
    integer, intent(out), optional :: stat
    call report(agreed(comm%handle, error), stat)
  end subroutine hc_agree

  !> Waits until the stream is empty.
  subroutine hc_synchronize(comm, stream, stat)
    type(hc_comm), intent(in) :: comm
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(c_synchronize(comm%handle, stream_of(stream)), stat)
  end subroutine hc_synchronize

  !> Collective. This is how a mistake that only this module can see becomes an error on all ranks.
  integer(c_int) function agreed(comm, error)
    type(c_ptr), intent(in) :: comm
    character(*), intent(in) :: error
    agreed = c_agree(comm, trim(error) // c_null_char)
  end function agreed

  type(c_ptr) function stream_of(stream)
    integer(c_intptr_t), intent(in), optional :: stream
    stream_of = c_null_ptr
    if (present(stream)) stream_of = transfer(stream, stream_of)
  end function stream_of

end module halocline_comms
