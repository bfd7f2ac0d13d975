!> The patterns beyond plain halos, against values that follow from global indices. The program uses no MPI module.
program fortran_patterns
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use halocline
  use fortran_support
  implicit none
  type :: patch
    integer, allocatable :: u(:, :)
  end type patch
  type(hc_comm) :: comm
  integer :: stat, me, ranks, next, before

  call hc_init(device="cpu")
  call hc_comm_create(comm)
  me = comm%rank
  ranks = comm%size
  next = modulo(me + 1, ranks)
  before = modulo(me - 1, ranks)
  call test_logicals_components_and_selections()
  call test_walls_by_component()
  call test_boxes()
  call test_collectives()
  call test_oriented_messages()
  call test_sparse_halo()
  call test_migration()
  call test_particles()
  call test_fft()
  if (ranks > 1) call test_pme()
  call hc_finalize()
  if (me == 0) print "(a)", "the patterns are right in Fortran"

contains

  elemental integer function value_at(i, j)
    integer, intent(in) :: i, j
    value_at = 100 * modulo(i - 1, 12) + modulo(j - 1, 8) + 1
  end function value_at

  pure function values_in(first, last) result(values)
    integer, intent(in) :: first(2), last(2)
    integer :: values(last(1) - first(1) + 1, last(2) - first(2) + 1), i, j
    values = reshape([((value_at(i, j), i=first(1), last(1)), j=first(2), last(2))], shape(values))
  end function values_in

  subroutine test_logicals_components_and_selections()
    type(hc_grid) :: grid
    type(hc_plan) :: halo
    logical, allocatable :: mask(:, :)
    integer, allocatable :: tracers(:, :, :, :), first(:), last(:)
    integer :: depth, k, n
    logical :: table(2, 2)
    call hc_grid_create(grid, comm, [12, 8], halo=2, periodic=[.true., .true.], corners=.true.)
    associate (lo => grid%lower, up => grid%upper, f => grid%first, l => grid%last)
      allocate (mask(lo(1):up(1), lo(2):up(2)), source=.false.)
      allocate (tracers(lo(1):up(1), lo(2):up(2), 2, 3), source=0)
      mask(f(1):l(1), f(2):l(2)) = modulo(values_in(f, l), 3) == 0
      do concurrent(k=1:2, n=1:3)
        tracers(f(1):l(1), f(2):l(2), k, n) = values_in(f, l) * (k + 2 * n)
      end do
      call hc_halo_create(halo, grid, mask, tracers)
      call hc_exchange(halo, mask, tracers, selection=hc_selection(layers=0))
      table = reshape([.false., .false., .true., .true.], [2, 2])
      call hc_exchange(halo, mask, tracers, selection=hc_selection(table(1, :), layers=1))
      call expect(.not. any(mask(lo(1) + 1, :)) .and. all(tracers(lo(1), :, :, :) == 0), "what a selection leaves out")
      call hc_grid_depth(grid, 1, depth)
      call hc_grid_valid(grid, 0, 1, first, last)
      call expect(depth == 2 .and. all(first == f - 1 .and. last == l + 1), "the cells of a substep")
      call expect(all(tracers(first(1):last(1), first(2):last(2), 1, 2) == 5 * values_in(first, last)), "one layer")
      call hc_exchange(halo, mask, tracers)
      call expect(all(mask .eqv. modulo(values_in(lo, up), 3) == 0), "default logicals")
      call expect(all(tracers(:, :, 2, 3) == 8 * values_in(lo, up)), "two axes of components")
      call hc_exchange(halo, mask, tracers, selection=hc_selection([.true.]), stat=stat)
      call expect_error(stat, hc_setup_error, "2 fields")
    end associate
    call hc_free(halo)
  end subroutine test_logicals_components_and_selections

  subroutine test_walls_by_component()
    type(hc_grid) :: grid
    type(hc_plan) :: halo
    real(real64), allocatable, target :: v(:, :)
    type(hc_wall), parameter :: plain = hc_wall(hc_mirror, -1)
    type(hc_wall) :: mirror(1), constant(1)
    type(hc_index_list) :: list
    real(real64) :: table(2, 2)
    integer :: i, signs(2, 2)
    signs = reshape([nint(plain%value), 0, 1, 0], [2, 2])
    list = hc_index_list(0, signs(1, :))
    call expect(all(list%indices == [-1, 1]), "a row as a list")
    call hc_grid_create(grid, comm, [12], walls=.true.)
    allocate (v(2, grid%lower(1):grid%upper(1)))
    v = reshape([(i, 20 + i, i=grid%lower(1), grid%upper(1))], shape(v))
    mirror(1) = hc_wall(hc_mirror, values=signs(1, :))
    table = reshape([5, 0, 6, 0], [2, 2])
    constant(1) = hc_wall(hc_constant, values=table(1, :))
    call hc_halo_create(halo, grid, fields=[hc_field(v, lower_walls=[hc_wall(hc_mirror, values=[1])])], stat=stat)
    call expect_error(stat, hc_setup_error, "1 values, but the field has 2 components")
    call hc_halo_create(halo, grid, fields=[hc_field(v, lower_walls=mirror, upper_walls=constant)])
    do i = 0, 1
      call hc_exchange(halo, v)
      if (grid%first(1) == 1) call expect(all(nint(v(:, 0)) == [-1, 21]), "a sign for each component")
      if (grid%last(1) == 12) call expect(all(nint(v(:, 13)) == [5, 6] + i), "a constant for each component")
      constant(1)%values = [6, 7]
      call hc_halo_set_walls(halo, 1, mirror, constant)
    end do
    call hc_free(halo)
  end subroutine test_walls_by_component

  !> Four strips go round the ranks, and then to two of them, so that some have several and some none.
  subroutine test_boxes()
    type(hc_grid) :: grid
    type(hc_plan) :: halo
    type(patch), allocatable, target :: patches(:)
    type(hc_field), allocatable :: fields(:)
    integer, allocatable :: mine(:), whole(:, :), firsts(:, :), lasts(:, :)
    integer :: turn, b
    do turn = 1, 2
      mine = pack([0, 1, 2, 3], modulo(merge([0, 1, 2, 3], [2, 2, 0, 0], turn == 1), ranks) == me)
      call hc_grid_create(grid, comm, [12, 8], periodic=[.true., .true.], corners=.true., &
                          firsts=reshape([(3 * mine(b) + 1, 1, b=1, size(mine))], [2, size(mine)]), &
                          lasts=reshape([(3 * mine(b) + 3, 8, b=1, size(mine))], [2, size(mine)]))
      call hc_grid_boxes_of(grid, me, firsts, lasts)
      call expect(size(grid%boxes) == max(size(mine), 1) .and. all(lasts(1, :size(mine)) == 3 * mine + 3), "the boxes")
      allocate (patches(size(grid%boxes)), fields(size(grid%boxes)))
      do b = 1, size(patches)
        associate (lo => grid%boxes(b)%lower, up => grid%boxes(b)%upper)
          allocate (patches(b)%u(lo(1):up(1), lo(2):up(2)), source=0)
        end associate
        fields(b) = hc_field(patches(b)%u)
      end do
      if (turn == 1) call hc_halo_create(halo, grid, fields=fields)
      if (turn == 2) call hc_halo_replan(halo, grid, fields=fields)
      if (me == ranks - 1) whole = values_in([1, 1], [12, 8])
      call hc_grid_scatter(grid, ranks - 1, whole, fields=fields)
      call hc_exchange(halo, fields=fields)
      do b = 1, size(mine)
        call expect(all(patches(b)%u == values_in(grid%boxes(b)%lower, grid%boxes(b)%upper)), "the ghosts of a box")
        patches(b)%u(:, :) = -patches(b)%u
      end do
      call hc_grid_gather(grid, ranks - 1, whole=whole, fields=fields)
      if (me == ranks - 1) call expect(all(whole == -values_in([1, 1], [12, 8])), "the gathered array")
      deallocate (patches, fields)
      call hc_free(grid)
    end do
    call hc_free(halo)
  end subroutine test_boxes

  subroutine test_collectives()
    type(hc_plan) :: plan
    integer, allocatable :: given(:, :), all_given(:, :)
    integer(int64), allocatable :: counts(:)
    integer :: r, k, news(3)
    news = me + [1, 2, 3]
    call hc_broadcast_create(plan, comm, news, ranks - 1)
    call hc_exchange(plan, news)
    call expect(all(news == ranks + [0, 1, 2]), "a broadcast")
    call hc_free(plan)
    given = reshape([(me, k, k=1, me)], [2, me])
    call hc_gather_create(plan, comm, given, 0, counts)
    if (me == 0) allocate (all_given(2, sum(counts)))
    call hc_exchange(plan, given, all_given)
    if (me == 0) call expect(all(pack(all_given, .true.) == [((r, k, k=1, r), r=0, ranks - 1)]), "a gather")
    call hc_free(plan)
  end subroutine test_collectives

  subroutine test_oriented_messages()
    type(hc_plan) :: plan
    real(real32), target :: face(2, 3), turned(3, 2), same(2, 3)
    integer :: right(2, 3)
    face = real(values_in([me, 1], [me + 1, 3]), real32)
    right = values_in([before, 1], [before + 1, 3])
    call hc_transfer_create(plan, comm, [hc_send(face, next, axes=[2, 1], sign=-1), hc_receive(turned, before)])
    call hc_exchange(plan)
    call expect(all(nint(turned) == -transpose(right)), "a face that is transposed and negated")
    call hc_transfer_replan(plan, [hc_send(face, next), hc_receive(same, before, reversed=[.false., .true.])])
    call hc_exchange(plan)
    call expect(all(nint(same) == right(:, 3:1:-1)), "a face that is reversed")
    call hc_transfer_replan(plan, [hc_send(face, next), hc_receive(same, before, reversed=[.true.])], stat)
    call expect_error(stat, hc_setup_error, "an entry of reversed for each")
    call hc_free(plan)
  end subroutine test_oriented_messages

  subroutine test_sparse_halo()
    type(hc_index_map) :: map
    type(hc_plan) :: plan
    integer :: owned(2, 3), ghosts(2, 2), ids(2), turn, k
    owned = reshape([(k, -k, k=3 * me + 1, 3 * me + 3)], shape(owned))
    do turn = 1, 2
      ids = [3 * next + turn, 3 * before + 3]
      call hc_index_map_from_ranges(map, comm, 3_int64 * me + 1, 3_int64 * me + 3, ids)
      if (turn == 1) call hc_sparse_halo_create(plan, map, owned, ghosts)
      if (turn == 2) call hc_sparse_halo_replan(plan, map, owned, ghosts)
      call hc_exchange(plan, owned, ghosts)
      call expect(all(ghosts(1, :) == ids .and. ghosts(2, :) == -ids), "ghosts in an array of their own")
      call hc_free(map)
    end do
    call hc_free(plan)
  end subroutine test_sparse_halo

  subroutine test_migration()
    type(hc_plan) :: plan
    type(hc_migration_counts) :: counts
    integer, allocatable :: old(:, :), new(:, :)
    integer :: k
    old = reshape([(me, k, k=1, 3)], [2, 3])
    call hc_migration_create(plan, comm, [me, me, me], old)
    call hc_migration_replan(plan, [me, hc_discard, next])
    call hc_migration_get_counts(plan, counts)
    allocate (new(2, counts%after))
    call hc_exchange(plan, old, new)
    call expect(all(pack(new, .true.) == [me, 1, before, 3]), "the particles after a migration")
    call hc_free(plan)
  end subroutine test_migration

  !> A ring of 24 particles, 1 apart, all of which rank 0 has at first. Each pair within 1.2 adds a partner's id.
  subroutine test_particles()
    type(hc_plan) :: plan
    type(hc_particle_info) :: info
    real(real64), allocatable, target :: x(:, :), f(:)
    integer, allocatable, target :: ids(:)
    integer :: i, j, n
    logical :: fits, needs
    n = merge(24, 0, me == 0)
    allocate (ids, source=[(i, i=0, n - 1)])
    x = reshape([(i + 0.5_real64, 2.0_real64, i=0, n - 1)], [2, n])
    allocate (f(n), source=0.0_real64)
    call hc_particle_halo_create(plan, comm, n, 1.2_real64, lengths=[24.0_real64, 4.0_real64], &
                                 periodic=[.true., .false.], skin=0.2_real64, half_shell=.true., ranks=[ranks, 1])
    do
      call hc_particle_halo_rebuild(plan, [hc_positions(x), hc_ghosted(ids, per_particle=1), &
                                           hc_summed(f, per_particle=1)], fits)
      call hc_particle_halo_get_info(plan, info)
      if (fits) exit
      n = max(int(info%room_wanted), size(ids))
      x = reshape(x, [2, n], pad=[0.0_real64])
      ids = reshape(ids, [n], pad=[0])
      f = reshape(f, [n], pad=[0.0_real64])
    end do
    n = int(info%owned)
    call expect(n == 24 / ranks .and. all(ids(:n) / n == me), "the owners")
    f(:) = 0
    do i = 1, n
      do j = i + 1, n + int(info%ghosts)
        if (norm2(x(:, i) - x(:, j)) < 1.2_real64) f([i, j]) = f([i, j]) + ids([j, i])
      end do
    end do
    call hc_accumulate(plan, hc_sum, fields=[hc_summed(f, per_particle=1)])
    call expect(all(nint(f(:n)) == modulo(ids(:n) - 1, 24) + modulo(ids(:n) + 1, 24)), "each pair once")
    if (me == ranks - 1) x(2, :n) = 2.15_real64
    call hc_particle_halo_needs_rebuild(plan, [hc_positions(x)], needs)
    call expect(needs, "a move beyond half of the skin")
    call hc_free(plan)
  end subroutine test_particles

  !> Differentiates a wave along the second axis.
  subroutine test_fft()
    real(real64), parameter :: pi = acos(-1.0_real64)
    type(hc_grid) :: grid, spectrum
    type(hc_plan) :: fft
    real(real64), allocatable :: u(:, :), phase(:, :), k(:)
    complex(real64), allocatable :: modes(:, :)
    integer :: i, j
    call hc_grid_create(grid, comm, [10, 9], halo=0, periodic=[.true., .true.])
    allocate (phase(grid%first(1):grid%last(1), grid%first(2):grid%last(2)))
    do concurrent(i=grid%first(1):grid%last(1), j=grid%first(2):grid%last(2))
      phase(i, j) = 2 * pi * (i / 10.0_real64 - 2 * j / 9.0_real64)
    end do
    u = sin(phase)
    call hc_fft_create(fft, spectrum, grid, u, stat=stat)
    if (stat /= hc_success) then
      call expect_error(stat, hc_setup_error, "FFTW")
      print "(2a)", "skipped: ", hc_last_error()
      return
    end if
    allocate (modes(spectrum%first(1):spectrum%last(1), spectrum%first(2):spectrum%last(2)))
    call hc_fft_wave_numbers(fft, spectrum, 2, 2 * pi, k)
    call hc_exchange(fft, u, modes)
    do j = spectrum%first(2), spectrum%last(2)
      modes(:, j) = modes(:, j) * cmplx(0, k(j), real64)
    end do
    call hc_exchange(fft, u, modes, backwards=.true.)
    call expect(all(abs(u + 2 * cos(phase)) < 1e-12_real64), "a derivative through the spectrum")
    call hc_free(fft)
  end subroutine test_fft

  subroutine test_pme()
    type(hc_pme) :: channel
    real(real32), allocatable, target :: x(:, :), q(:), f(:, :)
    real(real32), pointer :: all_x(:, :), all_q(:), all_f(:, :)
    real(real64) :: header(1), energy, virial(3, 3)
    logical :: goes_on
    integer :: step, k
    call hc_pme_create(channel, comm, 1, header_length=1)
    energy = merge(7, 0, channel%is_pme)
    virial = energy * values_in([1, 1], [3, 3])
    do while (channel%is_pme)
      call hc_pme_next(channel, goes_on, header)
      if (.not. goes_on) exit
      call hc_pme_atoms(channel, all_x, all_q, all_f)
      call hc_exchange(channel%plan)
      all_f = all_x * spread(all_q, 1, 3) + real(header(1), real32)
      call hc_exchange(channel%plan, backwards=.true.)
      if (nint(header(1)) == 2) call hc_pme_exchange_result(channel, energy, virial)
    end do
    if (.not. channel%is_pme) then
      q = [(real(k, real32), k=1, me + 2)]
      allocate (x(3, me + 2), f(3, me + 2))
      call hc_pme_replan(channel, x, q, f)
      do step = 1, 2
        x(:, :) = real(values_in([step, me], [step + 2, 2 * me + 1]), real32)
        call hc_pme_announce(channel, [real(step, real64)])
        call hc_exchange(channel%plan)
        call hc_exchange(channel%plan, stat=stat)
        call expect_error(stat, hc_usage_error, "run it backwards")
        call hc_exchange(channel%plan, backwards=.true.)
        call expect(all(nint(f) == nint(x * spread(q, 1, 3)) + step), "the forces of a PME rank")
      end do
      call hc_pme_exchange_result(channel, energy, virial)
      call expect(nint(energy) == merge(7, 0, channel%comm%rank == channel%comm%size - 1), "the energy on one rank")
      call expect(all(nint(virial) == nint(energy) * values_in([1, 1], [3, 3])), "the virial")
      call hc_pme_stop(channel)
    end if
    call hc_free(channel%plan)
  end subroutine test_pme

end program fortran_patterns
