!> What happens to the status of a call, and texts to and from C.
module halocline_errors
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  implicit none
  private
  public :: hc_success, hc_usage_error, hc_setup_error, hc_memory_error, hc_cuda_error, hc_mpi_error
  public :: hc_nccl_error, hc_timeout_error, hc_other_error, hc_last_error, hc_abort
  public :: report, misuse, from_c, to_c, flag

  !> What `stat` becomes. Each error is the C++ exception of that name.
  enum, bind(c)
    enumerator :: hc_success, hc_usage_error, hc_setup_error, hc_memory_error, hc_cuda_error, hc_mpi_error
    enumerator :: hc_nccl_error, hc_timeout_error, hc_other_error
  end enum

  interface
    type(c_ptr) function c_last_error() bind(c, name="hc_last_error")
      import
      implicit none
    end function c_last_error

    subroutine c_abort(text) bind(c, name="hc_abort")
      import
      implicit none
      character(kind=c_char), intent(in) :: text(*)
    end subroutine c_abort

    integer(c_int) function c_misuse(text) bind(c, name="hc_misuse")
      import
      implicit none
      character(kind=c_char), intent(in) :: text(*)
    end function c_misuse

    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      implicit none
      type(c_ptr), value :: text
    end function c_length
  end interface

contains

  !> The whole text of the last error.
  function hc_last_error() result(text)
    character(:), allocatable :: text
    text = from_c(c_last_error())
  end function hc_last_error

  !> Prints the text, and ends all processes of the job.
  subroutine hc_abort(text)
    character(*), intent(in) :: text
    flush (output_unit)
    flush (error_unit)
    call c_abort(text // c_null_char)
  end subroutine hc_abort

  !> Without `stat`, an error ends the job.
  subroutine report(status, stat)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    if (present(stat)) then
      stat = status
    else if (status /= hc_success) then
      call hc_abort(hc_last_error())
    end if
  end subroutine report

  !> The status of a wrong call that only this module can see, with `text` as the last error.
  integer(c_int) function misuse(text)
    character(*), intent(in) :: text
    misuse = c_misuse(text // c_null_char)
  end function misuse

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_length(address)])
    allocate (character(size(letters)) :: text)
    text = transfer(letters, text)
  end function from_c

  !> The address of a copy that `kept` holds. An absent text is an empty one.
  type(c_ptr) function to_c(text, kept)
    character(*), intent(in), optional :: text
    character(:, c_char), allocatable, target, intent(out) :: kept
    kept = c_null_char
    if (present(text)) kept = trim(text) // c_null_char
    to_c = c_loc(kept)
  end function to_c

  !> 1 if it is present and true.
  elemental integer(c_int) function flag(given)
    logical, intent(in), optional :: given
    flag = 0
    if (present(given)) flag = merge(1, 0, given)
  end function flag

end module halocline_errors
