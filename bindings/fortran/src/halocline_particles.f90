!> Particles that move between ranks. Their arrays are contiguous, and the last axis counts the particles.
module halocline_particles
  use, intrinsic :: iso_c_binding
  use halocline_errors, only: hc_success, report, misuse, flag
  use halocline_comms, only: hc_comm, agreed, stream_of
  use halocline_fields, only: hc_field, c_array, c_field_options, described, list_arrays, options_of, as_rows
  use halocline_plans, only: hc_plan, hc_plan_options, c_plan_options, kept_options, convert
  implicit none
  private
  public :: hc_discard, hc_migration_create, hc_migration_replan, hc_migration_counts, hc_migration_get_counts
  public :: hc_particle_halo_create, hc_particle_halo_rebuild, hc_particle_halo_queue_rebuild
  public :: hc_particle_halo_needs_rebuild, hc_particle_halo_balance, hc_particle_halo_set_cuts
  public :: hc_particle_halo_set_box, hc_particle_halo_set_owned, hc_particle_info, hc_particle_halo_get_info

  !> The destination of a particle that leaves the simulation.
  integer(c_int32_t), parameter :: hc_discard = ibset(0_c_int32_t, 31)

  !> The particles of this rank in a migration. `after` is the length of the new arrays.
  type, bind(c) :: hc_migration_counts
    integer(c_size_t), private :: size = 0
    integer(c_int64_t) :: leaving = 0, arriving = 0, after = 0
  end type hc_migration_counts

  !> What a rank of a particle halo has.
  type, bind(c) :: hc_particle_info
    integer(c_size_t), private :: size = 0
    integer(c_int64_t) :: owned = 0, ghosts = 0  !< The ghosts follow the owned particles.
    integer(c_int64_t) :: room = 0  !< The length that an array needs in an exchange.
    integer(c_int64_t) :: room_wanted = 0  !< After a rebuild that did not fit: how long to make the arrays.
    real(c_double) :: lower(3) = 0, upper(3) = 0  !< The rank's domain, in fractions of the box.
  end type hc_particle_info

  type, bind(c) :: c_box
    real(c_double) :: edges(3, 3) = 0, origin(3) = 0
  end type c_box

  type, bind(c) :: c_particle_options
    integer(c_size_t) :: size = 0
    integer(c_int) :: axes = 0, half_shell = 0
    type(c_box) :: box
    integer(c_int) :: periodic(3) = 0, ranks(3) = 0
    real(c_double) :: skin = 0, spare = 0
  end type c_particle_options

  abstract interface
    integer(c_int) function c_question(plan, stream, count, arrays, fields, answer) bind(c)
      import
      implicit none
      type(c_ptr), value :: plan, stream
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      integer(c_int), intent(inout), optional :: answer
    end function c_question
  end interface
  procedure(c_question), bind(c, name="hc_particle_halo_rebuild") :: c_rebuild
  procedure(c_question), bind(c, name="hc_particle_halo_needs_rebuild") :: c_needs_rebuild

  interface
    integer(c_int) function c_migration(comm, destinations, count, like, options, plan) &
      bind(c, name="hc_migration_create")
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int), value :: count
      type(c_array), intent(in) :: destinations, like(count)
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_migration

    integer(c_int) function c_replan(plan, destinations) bind(c, name="hc_migration_replan")
      import
      implicit none
      type(c_ptr), value :: plan
      type(c_array), intent(in) :: destinations
    end function c_replan

    integer(c_int) function c_get_counts(plan, counts) bind(c, name="hc_migration_get_counts")
      import
      implicit none
      type(c_ptr), value :: plan
      type(hc_migration_counts), intent(inout) :: counts
    end function c_get_counts

    integer(c_int) function c_create(comm, owned, reach, particles, options, plan) &
      bind(c, name="hc_particle_halo_create")
      import
      implicit none
      type(c_ptr), value :: comm
      integer(c_int64_t), value :: owned
      real(c_double), value :: reach
      type(c_particle_options), intent(in) :: particles
      type(c_plan_options), intent(in) :: options
      type(c_ptr), intent(out) :: plan
    end function c_create

    integer(c_int) function c_queue_rebuild(plan, stream, count, arrays, fields) &
      bind(c, name="hc_particle_halo_queue_rebuild")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
    end function c_queue_rebuild

    integer(c_int) function c_balance(plan, stream, count, arrays, fields, load) &
      bind(c, name="hc_particle_halo_balance")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      integer(c_int), value :: count
      type(c_array), intent(in) :: arrays(count)
      type(c_field_options), intent(in) :: fields(count)
      real(c_double), intent(in), optional :: load
    end function c_balance

    integer(c_int) function c_set_cuts(plan, stream, counts, cuts) bind(c, name="hc_particle_halo_set_cuts")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      integer(c_int), intent(in) :: counts(3)
      real(c_double), intent(in) :: cuts(*)
    end function c_set_cuts

    integer(c_int) function c_set_box(plan, stream, box) bind(c, name="hc_particle_halo_set_box")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      type(c_box), intent(in) :: box
    end function c_set_box

    integer(c_int) function c_set_owned(plan, stream, owned) bind(c, name="hc_particle_halo_set_owned")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      integer(c_int64_t), value :: owned
    end function c_set_owned

    integer(c_int) function c_get_info(plan, stream, info) bind(c, name="hc_particle_halo_get_info")
      import
      implicit none
      type(c_ptr), value :: plan, stream
      type(hc_particle_info), intent(inout) :: info
    end function c_get_info
  end interface

contains

  !> Collective. A plan that moves the particles of arrays like these to the ranks in `destinations`. Run it on the old
  !> arrays and then the new ones.
  subroutine hc_migration_create(plan, comm, destinations, a1, a2, a3, a4, a5, a6, fields, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    type(*), intent(in), target :: destinations(..)
    type(*), dimension(..), intent(in), target, asynchronous, optional :: a1, a2, a3, a4, a5, a6
    type(hc_field), intent(in), optional :: fields(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(c_array), allocatable :: list(:)
    type(kept_options), target :: kept
    call list_arrays(list, .false., a1, a2, a3, a4, a5, a6, fields)
    call convert(options, kept)
    plan%by_rows = .true.
    call report(c_migration(comm%handle, described(destinations), size(list), as_rows(list), kept%c, plan%handle), stat)
  end subroutine hc_migration_create

  !> Collective. Gives a migration the next destinations.
  subroutine hc_migration_replan(plan, destinations, stat)
    type(hc_plan), intent(in) :: plan
    type(*), intent(in), target :: destinations(..)
    integer, intent(out), optional :: stat
    call report(c_replan(plan%handle, described(destinations)), stat)
  end subroutine hc_migration_replan

  !> How many particles leave and arrive.
  subroutine hc_migration_get_counts(plan, counts, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_migration_counts), intent(out) :: counts
    integer, intent(out), optional :: stat
    counts%size = c_sizeof(counts)
    call report(c_get_counts(plan%handle, counts), stat)
  end subroutine hc_migration_get_counts

  !> A box has the `lengths` of its axes, or the vectors of its `edges` as columns. The result is an error, or nothing.
  function read_box(box, axes, lengths, edges, origin) result(error)
    type(c_box), intent(out) :: box
    integer, intent(out) :: axes
    real(c_double), intent(in), optional :: lengths(:), edges(:, :), origin(:)
    character(:), allocatable :: error
    integer :: axis
    error = "a box needs either 2 or 3 lengths, or as many edges as columns, and any origin as long as those"
    axes = 0
    if (present(lengths) .eqv. present(edges)) return
    if (present(lengths)) then
      axes = size(lengths)
    else if (size(edges, 1) == size(edges, 2)) then
      axes = size(edges, 1)
    end if
    if (axes /= 2 .and. axes /= 3) return
    if (present(origin)) then
      if (size(origin) /= axes) return
      box%origin(:axes) = origin
    end if
    if (present(edges)) box%edges(:axes, :axes) = edges
    do axis = 1, axes
      if (present(lengths)) box%edges(axis, axis) = lengths(axis)
    end do
    error = ""
  end function read_box

  !> Collective. A plan that gives each rank the particles of one domain of a box, and after them copies of those
  !> within `reach`. Its calls take `fields` that hc_positions, hc_ghosted, hc_owned and hc_summed have made.
  !> The box has `lengths`, or `edges` as columns.
  subroutine hc_particle_halo_create(plan, comm, owned, reach, lengths, edges, origin, periodic, skin, half_shell, &
                                     ranks, spare, options, stat)
    type(hc_plan), intent(out) :: plan
    type(hc_comm), intent(in) :: comm
    integer, intent(in) :: owned  !< So many of this rank's first elements are particles.
    real(c_double), intent(in) :: reach
    real(c_double), intent(in), optional :: lengths(:), edges(:, :), origin(:), skin, spare
    logical, intent(in), optional :: periodic(:), half_shell
    integer, intent(in), optional :: ranks(:)
    type(hc_plan_options), intent(in), optional :: options
    integer, intent(out), optional :: stat
    type(kept_options), target :: kept
    type(c_particle_options) :: chosen
    character(:), allocatable :: error
    integer(c_int) :: status
    call convert(options, kept)
    plan = hc_plan(by_rows=.true., by_use=.true.)
    chosen%size = c_sizeof(chosen)
    chosen%half_shell = flag(half_shell)
    if (present(skin)) chosen%skin = skin
    if (present(spare)) chosen%spare = spare
    error = read_box(chosen%box, chosen%axes, lengths, edges, origin)
    if (present(periodic) .and. error == "") call take("periodic", flag(periodic), chosen%periodic)
    if (present(ranks) .and. error == "") call take("ranks", ranks, chosen%ranks)
    status = agreed(comm%handle, error)
    if (status == hc_success) status = c_create(comm%handle, int(owned, c_int64_t), reach, chosen, kept%c, plan%handle)
    call report(status, stat)
  contains
    subroutine take(name, given, values)
      character(*), intent(in) :: name
      integer(c_int), intent(in) :: given(:)
      integer(c_int), intent(inout) :: values(3)
      if (size(given) == chosen%axes) then
        values(:chosen%axes) = given
      else
        error = name // " needs one entry for each axis of the box"
      end if
    end subroutine take
  end subroutine hc_particle_halo_create

  function rows_of(fields) result(list)
    type(hc_field), intent(in) :: fields(:)
    type(c_array), allocatable :: list(:)
    call list_arrays(list, .false., fields=fields)
    list = as_rows(list)
  end function rows_of

  !> Collective. Moves each particle to its owner, and chooses and fills the ghosts. If the arrays of any rank are too
  !> short, `fits` becomes false on all: make yours `room_wanted` long, keep all that they hold, and call again.
  !> Without `fits`, that case is an error.
  subroutine hc_particle_halo_rebuild(plan, fields, fits, stream, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_field), intent(in) :: fields(:)
    logical, intent(out), optional :: fits
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    integer(c_int), allocatable :: answer
    if (present(fits)) answer = 0
    call report(c_rebuild(plan%handle, stream_of(stream), size(fields), rows_of(fields), &
                          options_of(size(fields), fields), answer), stat)
    if (present(fits)) fits = answer /= 0
  end subroutine hc_particle_halo_rebuild

  !> A rebuild that does not wait, and works in the room that the last one has left.
  subroutine hc_particle_halo_queue_rebuild(plan, fields, stream, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_field), intent(in) :: fields(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(c_queue_rebuild(plan%handle, stream_of(stream), size(fields), rows_of(fields), &
                                options_of(size(fields), fields)), stat)
  end subroutine hc_particle_halo_queue_rebuild

  !> Collective. Whether a particle of any rank has moved so far that a pair may be missing.
  subroutine hc_particle_halo_needs_rebuild(plan, fields, needs, stream, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_field), intent(in) :: fields(:)
    logical, intent(out) :: needs
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    integer(c_int) :: answer
    answer = 0
    call report(c_needs_rebuild(plan%handle, stream_of(stream), size(fields), rows_of(fields), &
                                options_of(size(fields), fields), answer), stat)
    needs = answer /= 0
  end subroutine hc_particle_halo_needs_rebuild

  !> Collective. Moves the cuts so that the domains have equal loads, by default equal numbers of particles.
  subroutine hc_particle_halo_balance(plan, fields, load, stream, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_field), intent(in) :: fields(:)
    real(c_double), intent(in), optional :: load
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(c_balance(plan%handle, stream_of(stream), size(fields), rows_of(fields), &
                          options_of(size(fields), fields), load), stat)
  end subroutine hc_particle_halo_balance

  !> Collective. The rising fractions of the box at which one domain ends and the next begins. An axis without any is
  !> cut evenly.
  subroutine hc_particle_halo_set_cuts(plan, x, y, z, stream, stat)
    type(hc_plan), intent(in) :: plan
    real(c_double), intent(in), optional :: x(:), y(:), z(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    real(c_double), allocatable :: cuts(:)
    integer(c_int) :: counts(3)
    allocate (cuts(0))
    counts = 0
    if (present(x)) call take(1, x)
    if (present(y)) call take(2, y)
    if (present(z)) call take(3, z)
    call report(c_set_cuts(plan%handle, stream_of(stream), counts, cuts), stat)
  contains
    subroutine take(axis, given)
      integer, intent(in) :: axis
      real(c_double), intent(in) :: given(:)
      counts(axis) = size(given)
      cuts = [cuts, given]
    end subroutine take
  end subroutine hc_particle_halo_set_cuts

  !> Gives later calls another box, which is the same on all ranks.
  subroutine hc_particle_halo_set_box(plan, lengths, edges, origin, stream, stat)
    type(hc_plan), intent(in) :: plan
    real(c_double), intent(in), optional :: lengths(:), edges(:, :), origin(:)
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    character(:), allocatable :: error
    type(c_box) :: box
    integer :: axes
    error = read_box(box, axes, lengths, edges, origin)
    if (error == "") then
      call report(c_set_box(plan%handle, stream_of(stream), box), stat)
    else
      call report(misuse(error), stat)
    end if
  end subroutine hc_particle_halo_set_box

  !> Says that the first `owned` elements are now the particles. A rebuild must follow on all ranks.
  subroutine hc_particle_halo_set_owned(plan, owned, stream, stat)
    type(hc_plan), intent(in) :: plan
    integer, intent(in) :: owned
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    call report(c_set_owned(plan%handle, stream_of(stream), int(owned, c_int64_t)), stat)
  end subroutine hc_particle_halo_set_owned

  !> The counts of this rank's particles, and its domain. It waits for the stream if a rebuild has been queued.
  subroutine hc_particle_halo_get_info(plan, info, stream, stat)
    type(hc_plan), intent(in) :: plan
    type(hc_particle_info), intent(out) :: info
    integer(c_intptr_t), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    info%size = c_sizeof(info)
    call report(c_get_info(plan%handle, stream_of(stream), info), stat)
  end subroutine hc_particle_halo_get_info

end module halocline_particles
