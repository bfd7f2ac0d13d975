"""What an array holds, where its shape does not tell."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Literal

from . import _core
from ._arguments import (
    choice,
    expect_type,
    flag,
    flags_per_axis,
    frozen,
    integer,
    integers,
    listed,
    number,
    per_axis,
    per_side,
)
from ._errors import UsageError

Array = Any
"""An array of NumPy, CuPy or PyTorch, or an object with a buffer, DLPack or __cuda_array_interface__."""

EVERY_LAYER = 2**63 - 1
"""For `layers`: as many as the grid has on each side."""


@dataclass(frozen=True)
class Wall:
    """What an exchange puts into the ghosts beyond an edge that is not periodic. It needs
    Grid(walls=True)."""

    _kind: int  # an hc_wall_kind
    _values: tuple[object, ...] = (0,)

    @staticmethod
    def mirror(sign: int | Sequence[int] = 1) -> "Wall":
        """The cells next to the wall in reverse, times `sign`, or times a sign for each component: ghost -1
        is cell 0."""
        return Wall(1, tuple(listed(sign)))

    @staticmethod
    def mirror_about_cell(sign: int | Sequence[int] = 1) -> "Wall":
        """A mirror for grids whose outermost values lie on the wall: ghost -1 is cell 1."""
        return Wall(2, tuple(listed(sign)))

    @staticmethod
    def constant(value: float | Sequence[float]) -> "Wall":
        """`value`, or a value for each component, which must lie in the range of the array's type."""
        values = listed(value)
        for each in values:
            if each == each and number("a wall's constant", each) != each:
                raise UsageError(f"a wall's constant must be exact as a float, which {each!r} is not")
        return Wall(3, tuple([float(each) for each in values]))

    @staticmethod
    def own() -> "Wall":
        """Your own values, which the exchange carries sideways into the corners."""
        return Wall(4)


Walls = Wall | Sequence[Wall | None | tuple[Wall | None, Wall | None]] | None
"""One for all sides, or for each axis one or a pair."""


@dataclass(frozen=True, eq=False)
class Field:
    """An array with options, which can stand wherever the array can. A plan takes the options when it is
    made. When it runs, a Field has all those options again, or none. On a Grid with `boxes`, `array` is a
    list with one for each box.

    stagger: The axes on which n cells have the n + 1 points around them. Grid.staggered has the slices.
    components: Whether the first axes or the last count the components, if the shapes of all ranks would
        allow both.
    layers: How many layers of ghosts to fill. By default, or with 0, a Halo fills all, and a Redistribution
        none.
    walls: One for all sides, or for each axis one or a pair.
    velocities: For lattice Boltzmann, that of each component in cells. A Halo then fills only the ghosts that
        pulling reads.
    push: With `velocities`: an exchange copies the ghosts that a step has pushed into to their cells.
    shifted: Positions, which get the periodic shift of each ghost of an IndexHalo.
    axis: For positions that are kept apart by axis: that of the array's first number, from 0 to 2. A shifted
        array with one number for each element needs it.
    """

    _is_halocline_field: ClassVar[bool] = True

    array: Array
    _: KW_ONLY
    stagger: Sequence[bool] | None = None
    components: Literal["first", "last"] | None = None
    layers: int | None = None
    walls: Walls = None
    velocities: Sequence[Sequence[int]] | None = None
    push: bool | None = None
    shifted: bool | None = None
    axis: int | None = None
    _use: int | None = field(default=None, repr=False)  # in a ParticleHalo
    _per_particle: int = field(default=0, repr=False)
    _read: dict[int, _core.FieldOptions] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # The options are read only once, so they must not change with the caller's lists.
        for name in ("stagger", "walls", "velocities"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, frozen(getattr(self, name)))

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_read": {}}

    def _has_options(self) -> bool:
        options = self.stagger, self.components, self.layers, self.walls, self.shifted, self.axis
        return any(each is not None for each in (*options, self.velocities, self.push, self._use))

    def _options_for(self, axes: int) -> _core.FieldOptions | None:
        """None if it has none. The extension asks this whenever a plan runs."""
        if axes not in self._read and self._has_options():
            self._read[axes] = self._options(axes)
        return self._read.get(axes)

    def _options(self, axes: int) -> _core.FieldOptions:
        velocities = [per_axis("a velocity", listed(each), axes) for each in self.velocities or ()]
        return _core.FieldOptions(
            choice("components", self.components, (None, "first", "last")),
            flag("shifted", self.shifted),
            choice("axis", self.axis, (None, 0, 1, 2)),
            flags_per_axis("stagger", self.stagger, axes),
            integer("layers", 0 if self.layers is None else self.layers),
            _rules(self.walls, axes),
            [speed for each in velocities for speed in integers("a velocity", each, 32)],
            flag("push", self.push),
            self._use or 0,
            self._per_particle,
        )

    def _of(self, array: Array) -> "Field":
        """Another array with these options."""
        other = replace(self, array=array)
        object.__setattr__(other, "_read", self._read)
        return other


def sides(walls: Walls, axes: int) -> list[Wall]:
    """Below on axis 0, above on axis 0, below on axis 1, and so on."""
    given = [wall for pair in zip(*per_side("walls", walls, axes), strict=True) for wall in pair]
    for wall in given:
        if wall is not None:
            expect_type("a wall", wall, Wall)
    return [wall or Wall(0) for wall in given]


def _rules(walls: Walls, axes: int) -> list[tuple[int, list[float]]]:
    """Each gets as many values as the one that has the most."""
    given = sides(walls, axes)
    lengths = {len(wall._values) for wall in given}
    if 0 in lengths or not lengths <= {1, max(lengths)}:
        raise UsageError(f"a wall has one value, or one for each component, but these have {sorted(lengths)}")
    values = [[number("a wall's sign", each) for each in wall._values] for wall in given]
    return [(wall._kind, own * (max(lengths) // len(own))) for wall, own in zip(given, values, strict=True)]


def refuse_options(given: Array | Field, taker: str) -> None:
    if isinstance(given, Field) and given._has_options():
        raise UsageError(f"{taker} takes no options for its array: give the array itself, not a Field")
