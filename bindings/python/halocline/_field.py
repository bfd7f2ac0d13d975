"""What an array holds, where its shape does not tell."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

from . import _core
from ._arguments import choice, expect_type, flag, flags_per_axis, frozen, integer, per_side
from ._errors import UsageError

Array = Any
"""An array of NumPy, CuPy or PyTorch, or any object with a buffer or a __cuda_array_interface__."""


@dataclass(frozen=True)
class Wall:
    """What an exchange puts into the ghosts beyond an edge that is not periodic. It needs
    Grid(walls=True)."""

    _kind: int  # an hc_wall_kind
    _value: float = 0

    @staticmethod
    def mirror(sign: int = 1) -> "Wall":
        """The cells next to the wall in reverse, times `sign`: ghost -1 is cell 0."""
        return Wall(1, sign)

    @staticmethod
    def mirror_about_cell(sign: int = 1) -> "Wall":
        """A mirror for grids whose outermost values lie on the wall: ghost -1 is cell 1."""
        return Wall(2, sign)

    @staticmethod
    def constant(value: float) -> "Wall":
        """`value`, which must lie in the range of the array's type."""
        if value == value and float(value) != value:
            raise UsageError(f"a wall's constant must be exact as a float, which {value!r} is not")
        return Wall(3, float(value))

    @staticmethod
    def own() -> "Wall":
        """Your own values, which the exchange carries sideways into the corners."""
        return Wall(4)


@dataclass(frozen=True, eq=False)
class Field:
    """An array with options, which can stand wherever the array can. A plan takes the options when it is
    made. When it runs, a Field has all those options again, or none.

    stagger: The axes on which n cells have the n + 1 points around them. Grid.staggered has the slices.
    components: Which axis counts the components, if the shapes of all ranks would allow both.
    layers: How many layers of ghosts a Halo fills. By default, or with 0, all.
    walls: One for all sides, or for each axis one or a pair.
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
    walls: Wall | Sequence[Wall | None | tuple[Wall | None, Wall | None]] | None = None
    shifted: bool | None = None
    axis: int | None = None
    _read: dict[int, _core.FieldOptions] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        # The options are read only once, so they must not change with the caller's lists.
        for name in ("stagger", "walls"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, frozen(getattr(self, name)))

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_read": {}}

    def _has_options(self) -> bool:
        options = self.stagger, self.components, self.layers, self.walls, self.shifted, self.axis
        return any(each is not None for each in options)

    def _options_for(self, axes: int) -> _core.FieldOptions | None:
        """None if it has none. The extension asks this whenever a plan runs."""
        if axes not in self._read and self._has_options():
            lower, upper = per_side("walls", self.walls, axes)
            self._read[axes] = _core.field_options(
                choice("components", self.components, (None, "first", "last")),
                flag("shifted", self.shifted),
                choice("axis", self.axis, (None, 0, 1, 2)),
                flags_per_axis("stagger", self.stagger, axes),
                integer("layers", 0 if self.layers is None else self.layers),
                _rules(lower),
                _rules(upper),
            )
        return self._read.get(axes)


def _rules(walls: list[Wall | None]) -> list[tuple[int, float]]:
    for wall in walls:
        if wall is not None:
            expect_type("a wall", wall, Wall)
    return [(0, 0) if wall is None else (wall._kind, wall._value) for wall in walls]


def add_field(setup: _core.Setup, given: Array | Field, axes: int) -> None:
    setup.add(given, given._options_for(axes) if isinstance(given, Field) else None)


def refuse_options(given: Array | Field, taker: str) -> None:
    if isinstance(given, Field) and given._has_options():
        raise UsageError(f"{taker} takes no options for its array: give the array itself, not a Field")
