"""Structured grids."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from . import _core
from ._arguments import (
    choice,
    expect_type,
    flag,
    flags_per_axis,
    integer,
    integers,
    listed,
    per_axis,
    per_side,
)
from ._errors import UsageError
from ._field import Array, Field
from ._plan import begin_setup
from ._runtime import Communicator, Named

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


class Grid(Named):
    """A structured grid of 1 to 6 axes, divided among the ranks. Making one is collective.

    `halo` is one width, or for each axis a width or a pair of them. `ranks` has the blocks on each axis, or 0
    where that is to be chosen, and `order` says as in NumPy which index is contiguous. `owned` keeps a
    decomposition that exists: it is this rank's global cells, as slices. `boxes` does that with any number of
    such boxes for each rank, each with ghosts of its own. `corners` also fills edges and corners, `gaps`
    allows cells without an owner, `walls` allows a Wall at the edges that are not `periodic`, and
    `tile_by_node` gives the ranks of a node a compact tile of blocks.

    It has these attributes, for arrays without stagger; staggered() gives those of the others:
    shape: Of an array of this rank's cells and ghosts. A rank without cells has no ghosts.
    owned: This rank's cells in the whole grid.
    local: The same cells in an array of `shape`: u[grid.local] = whole[grid.owned].
    boxes: Those three for each box of this rank. A rank that has given no `boxes` has one empty box. If the
        grid was made with `boxes`, a field is a list of arrays, one for each.
    """

    comm: Communicator
    cells: tuple[int, ...]
    boxes: list[FieldSlices]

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
        boxes: Iterable[Sequence[slice]] | None = None,
        gaps: bool = False,
        walls: bool = False,
        tile_by_node: bool = False,
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            whole = integers("cells", listed(cells))
            axes = len(whole)
            choice("the number of axes", axes, range(1, 7))
            lower, upper = (integers("halo", side) for side in per_side("halo", halo, axes))
            periods = flags_per_axis("periodic", periodic, axes)
            blocks = integers("ranks", per_axis("ranks", ranks, axes), 32)
            if owned is not None and boxes is not None:
                raise UsageError("give either owned or boxes")
            own = [owned] if owned is not None else boxes
            given = None if own is None else [_box_of(each, whole) for each in own]
            flags = (
                boxes is not None,
                choice("order", order, ("C", "F")) == 1,
                flag("corners", corners),
                flag("tile_by_node", tile_by_node),
                flag("gaps", gaps),
                flag("walls", walls),
            )
        self._take(comm, _core.grid(comm._core, whole, (lower, upper), periods, blocks, given, *flags), axes)
        self._has_lists = boxes is not None

    def _take(self, comm: Communicator, core: _core.Grid, axes: int) -> "Grid":
        self.comm, self._core, self.cells, self._has_lists = comm, core, tuple(core.cells()[:axes]), False
        self._count = len(core.boxes_of(comm.rank))
        self.boxes = [self.staggered(False, box) for box in range(self._count)]
        self._take_name(f"of {self.cells}, here {self.boxes[0]}")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of this rank's cells and ghosts."""
        return self.boxes[self._box(None)].shape

    @property
    def owned(self) -> Slices:
        """This rank's cells in the whole grid."""
        return self.boxes[self._box(None)].owned

    @property
    def local(self) -> Slices:
        """This rank's cells in an array of `shape`: u[grid.local] = whole[grid.owned]."""
        return self.boxes[self._box(None)].local

    @cached_property
    def interior(self) -> Slices:
        """Those of `local` that a stencil as wide as the halo can update between start() and finish(). It
        allows for the stagger and the walls of the Halos that were made before it was first asked for, and
        then stays the same. start() refuses a later Halo that would reach into it."""
        return _slices(*self._core.interior(), _origin(self.boxes[0]))

    def staggered(self, stagger: bool | Sequence[bool], box: int | None = None) -> FieldSlices:
        """The shape and the slices of a Field with that stagger. A rank with several boxes says which."""
        axes = len(self.cells)
        flags = flags_per_axis("stagger", stagger, axes)
        owned, (origin, end), interior = self._core.field_boxes(self._box(box), flags)
        origin = origin[:axes]
        shape = tuple(end[axis] - origin[axis] for axis in range(axes))
        return FieldSlices(
            shape, _slices(*owned, [0] * axes), _slices(*owned, origin), _slices(*interior, origin)
        )

    def boxes_of(self, rank: int) -> list[Slices]:
        """The cells of each box of any rank in the whole grid."""
        return [
            _slices(*box, [0] * len(self.cells)) for box in self._core.boxes_of(integer("rank", rank, 32))
        ]

    def owned_by(self, rank: int) -> Slices:
        """The cells of any rank in the whole grid."""
        boxes = self.boxes_of(rank)
        if len(boxes) > 1:
            raise UsageError(f"rank {rank} has {len(boxes)} boxes: ask boxes_of")
        return boxes[0]

    def depth(self, radius: int = 1) -> int:
        """How many steps of a stencil that reaches `radius` cells one exchange allows."""
        return self._core.depth(integer("radius", radius, 32))

    def valid(
        self, substep: int, radius: int = 1, stagger: bool | Sequence[bool] = False, box: int | None = None
    ) -> Slices:
        """The part of an array that step `substep` after an exchange computes, counting from 0. It shrinks by
        `radius` with each step, to `local` at the last."""
        flags = flags_per_axis("stagger", stagger, len(self.cells))
        steps = integer("substep", substep, 32), integer("radius", radius, 32)
        return _slices(
            *self._core.valid(self._box(box), flags, *steps), _origin(self.staggered(stagger, box))
        )

    def scatter(
        self, whole: Array | None, field: Array | Field, root: int = 0, *, stream: object = None
    ) -> None:
        """Collective. Copies the cells of `whole`, which the rank `root` has, into each rank's `field`.
        `whole` has no ghosts, and may be a NumPy array also where the rank has a GPU. Other ranks may give
        None. The call plans each time and waits, so for every step use a Redistribution."""
        self._move_whole(whole, field, root, stream, False)

    def gather(
        self, field: Array | Field, whole: Array | None, root: int = 0, *, stream: object = None
    ) -> None:
        """Collective. The reverse of scatter(). Cells that no rank owns keep their values in `whole`."""
        self._move_whole(whole, field, root, stream, True)

    def _move_whole(self, whole: Array, field: Array, root: int, stream: object, gathers: bool) -> None:
        with self.comm.collectively():
            is_root = integer("root", root, 32) == self.comm.rank
            if is_root and whole is None:
                raise UsageError("the root needs the whole array")
            array = _core.Array(whole) if is_root else None
            if array is not None and array.is_on_gpu():
                array.expect_place(self.comm._gpu)
        parts = begin_setup(self.comm, self._arrays_of([field]), {}, len(self.cells))
        _core.move_whole(self._core, parts, array, root, stream, gathers)

    def _box(self, box: int | None) -> int:
        if box is None and self._count > 1:
            raise UsageError(
                f"this rank has {self._count} boxes, so say which one, as in grid.boxes[0].shape"
            )
        return 0 if box is None else integer("box", box, 32)

    def _arrays_of(self, fields: Iterable[Array | Field]) -> Iterator[Array | Field]:
        """Field after field, and within each box after box."""
        for field in fields:
            arrays = field.array if isinstance(field, Field) else field
            is_list = self._has_lists and isinstance(arrays, list | tuple)
            if (len(arrays) if is_list else 1) != self._count:
                raise UsageError(
                    f"a field must be a list with an array for each of this rank's {self._count} boxes"
                )
            if not is_list:
                yield field
            else:
                yield from map(field._of, arrays) if isinstance(field, Field) else arrays

    def _fields_in(self, given: Array | Sequence[Array]) -> Sequence[Array | Field]:
        """`given` is one field, or a list of them."""
        if not isinstance(given, list | tuple):
            return (given,)
        is_one = self._has_lists and not any(isinstance(each, list | tuple | Field) for each in given)
        return (given,) if is_one else given


def _origin(box: FieldSlices) -> list[int]:
    return [whole.start - own.start for whole, own in zip(box.owned, box.local, strict=True)]


def _slices(begin: Sequence[int], end: Sequence[int], origin: Sequence[int]) -> Slices:
    return tuple(slice(begin[axis] - zero, end[axis] - zero) for axis, zero in enumerate(origin))
