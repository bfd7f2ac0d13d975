"""Grids, their halos, and redistributions."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _core
from ._arguments import (
    choice,
    expect_type,
    flag,
    flags_per_axis,
    integer,
    integers,
    is_list,
    per_axis,
    per_side,
)
from ._errors import UsageError
from ._field import Array, Field
from ._plan import Filling, Plan, PlanOptions, begin_setup
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Unpack

Slices = tuple[slice, ...]


class FieldSlices(NamedTuple):
    """What a rank holds of a field. A block of n cells has n + 1 points on a staggered axis, and shares the
    outer ones with its neighbours.

    shape: Of an array of this rank's points and ghosts.
    owned: This rank's points in the whole field, which also has one more point than the grid has cells.
    local: The same points in an array of `shape`: u[faces.local] = whole[faces.owned].
    interior: Those of `local` that a stencil as wide as the halo can update between start() and finish(),
        with any walls.
    """

    shape: tuple[int, ...]
    owned: Slices
    local: Slices
    interior: Slices


def _box_of(owned: Sequence[slice], cells: list[int]) -> tuple[list[int], list[int]]:
    slices = per_axis("owned", owned, len(cells))
    if not all(isinstance(each, slice) and each.step in (None, 1) for each in slices):
        raise UsageError(f"owned must be a slice without a step for each axis, not {owned!r}")
    ends = [whole if each.stop is None else each.stop for each, whole in zip(slices, cells, strict=True)]
    return integers("owned", [each.start or 0 for each in slices]), integers("owned", ends)


class Grid:
    """A structured grid of 1 to 6 axes, divided among the ranks. Making one is collective.

    `halo` is one width, or for each axis a width or a pair of them. `ranks` has the blocks on each axis, or 0
    where that is to be chosen, and `order` says as in NumPy which index is contiguous. `owned` keeps a
    decomposition that exists: it is this rank's global cells, as slices. `corners` also fills edges and
    corners, `gaps` allows cells without an owner, `walls` allows a Wall at the edges that are not `periodic`,
    and `tile_by_node` gives the ranks of a node a compact tile of blocks.

    It has these attributes, for arrays without stagger; staggered() gives those of the others:
    shape: Of an array of this rank's cells and ghosts. A rank without cells has no ghosts.
    owned: This rank's cells in the whole grid.
    local: The same cells in an array of `shape`: u[grid.local] = whole[grid.owned].
    """

    comm: Communicator
    cells: tuple[int, ...]
    shape: tuple[int, ...]
    owned: Slices
    local: Slices

    def __init__(
        self,
        comm: Communicator,
        cells: int | Sequence[int],
        halo: int | Sequence[int | tuple[int, int]] = 1,
        periodic: bool | Sequence[bool] = False,
        corners: bool = False,
        *,
        ranks: int | Sequence[int] = 0,
        order: Literal["C", "F"] = "C",
        owned: Sequence[slice] | None = None,
        gaps: bool = False,
        walls: bool = False,
        tile_by_node: bool = False,
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            whole = integers("cells", cells if is_list(cells) else [cells])  # type: ignore[arg-type]
            axes = len(whole)
            choice("the number of axes", axes, range(1, 7))
            lower, upper = (integers("halo", side) for side in per_side("halo", halo, axes))
            periods = flags_per_axis("periodic", periodic, axes)
            blocks = integers("ranks", per_axis("ranks", ranks, axes), 32)
            box = None if owned is None else _box_of(owned, whole)
            flags = (
                choice("order", order, ("C", "F")) == 1,
                flag("corners", corners),
                flag("tile_by_node", tile_by_node),
                flag("gaps", gaps),
                flag("walls", walls),
            )
        self._core = _core.grid(comm._core, whole, (lower, upper), periods, blocks, box, *flags)
        self.comm, self.cells = comm, tuple(whole)
        self.shape, self.owned, self.local, _ = self.staggered(False)

    @cached_property
    def interior(self) -> Slices:
        """Those of `local` that a stencil as wide as the halo can update between start() and finish(). It
        allows for the stagger and the walls of the Halos that were made before it was first asked for, and
        then stays the same. start() refuses a later Halo that would reach into it."""
        origin = [whole.start - own.start for whole, own in zip(self.owned, self.local, strict=True)]
        return _slices(*self._core.interior(), origin)

    def staggered(self, stagger: bool | Sequence[bool]) -> FieldSlices:
        """The shape and the slices of a Field with that stagger."""
        axes = len(self.cells)
        owned, (origin, end), interior = self._core.field_boxes(flags_per_axis("stagger", stagger, axes))
        origin = origin[:axes]
        shape = tuple(end[axis] - origin[axis] for axis in range(axes))
        return FieldSlices(
            shape, _slices(*owned, [0] * axes), _slices(*owned, origin), _slices(*interior, origin)
        )

    def owned_by(self, rank: int) -> Slices:
        """The cells of any rank in the whole grid."""
        return _slices(*self._core.owned_by(integer("rank", rank, 32)), [0] * len(self.cells))


def _slices(begin: Sequence[int], end: Sequence[int], origin: Sequence[int]) -> Slices:
    return tuple(slice(begin[axis] - zero, end[axis] - zero) for axis, zero in enumerate(origin))


class Halo(Filling):
    """Fills the ghosts of one or more arrays on a grid, with one message for each neighbour. Each has the
    `shape` of the grid or of Grid.staggered, and may have one more axis of components at either end."""

    def __init__(self, grid: Grid, *arrays: Array | Field, **options: "Unpack[PlanOptions]") -> None:
        expect_type("grid", grid, Grid)
        self._core = begin_setup(grid.comm, arrays, options, len(grid.cells)).halo(grid._core)


def _listed(arrays: Array | Sequence[Array]) -> tuple[Array, ...]:
    return tuple(arrays) if isinstance(arrays, list | tuple) else (arrays,)


def _paired(sources: Array | Sequence[Array], targets: Array | Sequence[Array]) -> tuple[Array, ...]:
    sources, targets = _listed(sources), _listed(targets)
    if len(sources) != len(targets):
        raise UsageError(
            f"a Redistribution needs a target for each source, but got {len(targets)} for {len(sources)}"
        )
    return sources + targets


class Redistribution(Plan):
    """Copies the cells of arrays on one grid into arrays on another. `sources` and `targets` are one array
    each, or lists. Axis k of `to_grid` is axis `axes[k]` of `from_grid`, as in numpy.transpose."""

    def __init__(
        self,
        from_grid: Grid,
        sources: Array | Sequence[Array],
        to_grid: Grid,
        targets: Array | Sequence[Array],
        axes: Sequence[int] | None = None,
        **options: "Unpack[PlanOptions]",
    ) -> None:
        expect_type("from_grid", from_grid, Grid)
        expect_type("to_grid", to_grid, Grid)
        count = len(from_grid.cells)
        with from_grid.comm.collectively():
            order = integers("axes", per_axis("axes", range(count) if axes is None else axes, count), 32)
            arrays = _paired(sources, targets)
        setup = begin_setup(from_grid.comm, arrays, options, count)
        self._core = setup.redistribution(from_grid._core, to_grid._core, order)

    def exchange(
        self, sources: Array | Sequence[Array], targets: Array | Sequence[Array], *, stream: object = None
    ) -> None:
        arrays = _paired(sources, targets)
        del sources, targets  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, False, None)

    def start(
        self, sources: Array | Sequence[Array], targets: Array | Sequence[Array], *, stream: object = None
    ) -> None:
        """Begins exchange() and returns at once. Until finish(), neither write the sources nor touch the
        targets."""
        arrays = _paired(sources, targets)
        del sources, targets  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, True, None)
