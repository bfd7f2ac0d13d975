"""Particles in a box: their owners, their ghosts, and the exchanges between those."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _core
from ._arguments import (
    choice,
    expect_type,
    flags_per_axis,
    integer,
    integers,
    is_list,
    listed,
    number,
    per_axis,
)
from ._errors import UsageError
from ._field import Array, Field
from ._plan import Filling, PlanOptions, begin_setup
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Unpack

Box = Sequence[float] | Sequence[Sequence[float]]
"""The lengths of a box with right angles, or a vector for each edge of any other."""


@cache
def _model(use: int, axis: int | None, per_particle: int) -> Field:
    """Its options are read only once, though each step marks its arrays anew."""
    return Field(None, axis=axis, _use=use, _per_particle=per_particle)


def _marked(array: Array, use: int, per_particle: int | None, axis: int | None = None) -> Field:
    return _model(use, axis, 0 if per_particle is None else integer("per_particle", per_particle))._of(array)


def positions(array: Array, axis: int | None = None, *, per_particle: int | None = None) -> Field:
    """Positions, which decide who owns a particle and who gets it as a ghost. An array with one number for
    each particle says its `axis`, and a flat x y z x y z its `per_particle`."""
    choice("axis", axis, (None, 0, 1, 2))
    return _marked(array, 1, per_particle, axis)


def ghosted(array: Array, *, per_particle: int | None = None) -> Field:
    """Values that move with their particle and that its ghosts get too, such as ids, types and charges."""
    return _marked(array, 2, per_particle)


def owned(array: Array, *, per_particle: int | None = None) -> Field:
    """Values that move with their particle and that only its owner needs, such as velocities."""
    return _marked(array, 3, per_particle)


def summed(array: Array, *, per_particle: int | None = None) -> Field:
    """Values that ParticleHalo.accumulate brings home from the ghosts, such as forces."""
    return _marked(array, 4, per_particle)


class ParticleInfo(NamedTuple):
    """What a rank of a ParticleHalo has.

    owned: These particles come first in each array.
    ghosts: These follow them.
    room: The particles that an array must hold in an exchange.
    room_wanted: The particles for which a rebuild makes room when the arrays are too short.
    lower: The fractions of the box at which the rank's domain begins.
    upper: Those at which it ends.
    """

    owned: int
    ghosts: int
    room: int
    room_wanted: int
    lower: tuple[float, ...]
    upper: tuple[float, ...]


def _vectors(box: Box, origin: float | Sequence[float]) -> tuple[list[list[float]], list[float]]:
    rows = listed(box)
    axes = choice("the number of a box's axes", len(rows), range(2, 4)) + 2
    edges = [
        row if is_list(row) else [row * (k == axis) for k in range(axes)] for axis, row in enumerate(rows)
    ]
    return (
        [[number("each entry of box", each) for each in per_axis("an edge", edge, axes)] for edge in edges],
        [number("each entry of origin", each) for each in per_axis("origin", origin, axes)],
    )


def _lengthened(field: Field, particles: int) -> Array:
    """With zeros at the end, in the array's own library."""
    array = field.array
    length = particles * (max(field._per_particle, 1) if len(array.shape) == 1 else 1)
    if len(array) >= length:
        return array
    shape = (length, *array.shape[1:])
    if hasattr(array, "new_zeros"):
        longer = array.new_zeros(shape)
    else:
        import numpy  # CuPy's arrays answer this call too.

        longer = numpy.zeros_like(array, shape=shape, order="C")
    longer[: len(array)] = array
    return longer


class ParticleHalo(Filling):
    """Gives each rank the particles of one domain of a `box`, and after them copies of those within `reach`
    of it, its ghosts. The first `owned` elements of this rank's arrays are particles, which may lie anywhere
    at first. `box` has the length of each axis, or for a triclinic box a vector for each.

    Each call takes arrays that positions(), ghosted(), owned() or summed() have marked. They are
    C-contiguous, and their first axis counts the particles. An array of one axis says its elements for each
    particle, as in `ghosted(ids, per_particle=1)` or `owned(v, per_particle=3)`. exchange() renews the ghosts
    of the first two kinds, and accumulate() brings those of the last home. Those two need arrays that hold
    counts().room particles. Between two rebuilds each particle must keep its place in the arrays.

    Ghosts are chosen `skin` beyond the reach. With shell="half" each pair of particles is on one rank only.
    `ranks` has the domains on each axis, or 0 where that is to be chosen, and `spare` the share of room to
    spare.
    """

    def __init__(
        self,
        comm: Communicator,
        owned: int,
        box: Box,
        reach: float,
        *,
        origin: float | Sequence[float] = 0,
        periodic: bool | Sequence[bool] = False,
        skin: float = 0,
        shell: Literal["full", "half"] = "full",
        ranks: int | Sequence[int] = 0,
        spare: float = 0.2,
        **options: "Unpack[PlanOptions]",
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            vectors = _vectors(box, origin)
            self._axes = len(vectors[1])
            read = (
                integer("owned", owned),
                vectors,
                flags_per_axis("periodic", periodic, self._axes),
                integers("ranks", per_axis("ranks", ranks, self._axes), 32),
                number("reach", reach),
                number("skin", skin),
                choice("shell", shell, ("full", "half")) == 1,
                number("spare", spare) or 1e-9,  # To C, 0 means the default.
            )
        self._comm, self._core = comm, _core.particle_halo(begin_setup(comm, (), options), comm._core, *read)

    def rebuild(self, *arrays: Field, stream: object = None) -> tuple[Array, ...]:
        """Collective. Moves each particle to its owner, wraps it into the box, and chooses and fills the
        ghosts. It takes all arrays of the particles, and returns them: the same ones, or longer ones where
        they were too short. Go on with those, as in `x, v = halo.rebuild(positions(x), owned(v))`."""
        for each in arrays:
            if not isinstance(each, Field):
                raise UsageError("each array needs its use: mark it with positions, ghosted, owned or summed")
        # With this reference none counts as a temporary copy, which it is not when it is returned.
        kept = tuple(each.array for each in arrays)
        while not _core.rebuild(self._core, arrays, stream):
            length = self.counts(stream).room_wanted
            self._await_copies(stream)
            kept = tuple(_lengthened(each, length) for each in arrays)
            arrays = tuple(field._of(array) for field, array in zip(arrays, kept, strict=True))
            self._await_copies(stream)
        return kept

    def _await_copies(self, stream: object) -> None:
        """The arrays' library copies on its current stream, which may be another than `stream`."""
        if stream is not None:
            _core.await_device(self._comm._core)

    def queue_rebuild(self, *arrays: Field, stream: object = None) -> None:
        """A rebuild that does not wait, and can be captured. It works in the room that the last rebuild() has
        left, and ends the job with a report if that is not enough."""
        _core.queue_rebuild(self._core, arrays, stream)

    def needs_rebuild(self, *arrays: Field, stream: object = None) -> bool:
        """Collective. Whether one of the positions on any rank has moved so far that a pair within reach may
        be missing. It needs a skin."""
        return _core.needs_rebuild(self._core, arrays, stream)

    def balance(self, *arrays: Field, load: float | None = None, stream: object = None) -> None:
        """Collective. Moves the cuts between the domains so that their loads are equal. `load` is any measure
        of this rank's work, by default its number of particles. The next rebuild moves the particles."""
        _core.balance(self._core, arrays, stream, None if load is None else number("load", load))

    def set_cuts(self, cuts: Sequence[Sequence[float]], *, stream: object = None) -> None:
        """Collective. For each axis, the rising fractions of the box at which one domain ends and the next
        begins."""
        with self._comm.collectively():
            by_axis = [
                [number("a cut", each) for each in listed(row)] for row in per_axis("cuts", cuts, self._axes)
            ]
        _core.set_cuts(self._core, stream, by_axis)

    def set_box(self, box: Box, origin: float | Sequence[float] = 0, *, stream: object = None) -> None:
        """Gives later calls another box, which is the same on all ranks. Scaling the positions is left to
        you."""
        vectors = _vectors(box, origin)
        if len(vectors[1]) != self._axes:
            raise UsageError(f"the box has {len(vectors[1])} axes, but the particles have {self._axes}")
        _core.set_box(self._core, stream, vectors)

    def set_owned(self, owned: int, *, stream: object = None) -> None:
        """Says that the first `owned` elements are now the particles. A rebuild must follow on all ranks."""
        _core.set_owned(self._core, stream, integer("owned", owned))

    def counts(self, stream: object = None) -> ParticleInfo:
        """The particles and the domain of this rank. It waits if a rebuild has been queued."""
        counts, lower, upper = _core.particle_info(self._core, stream)
        return ParticleInfo(*counts, tuple(lower[: self._axes]), tuple(upper[: self._axes]))
