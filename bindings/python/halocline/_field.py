"""What an array holds, where its shape does not tell."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

from . import _core
from ._arguments import choice, expect_type, flags_per_axis, integer, per_side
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
        if value == value and float(value) != value:
            raise UsageError(f"a wall's constant must be exact as a float, which {value!r} is not")
        return Wall(3, float(value))

    @staticmethod
    def own() -> "Wall":
        """Your own values, which the exchange carries sideways into the corners."""
        return Wall(4)


@dataclass(frozen=True, eq=False)
class Field:
    """An array with options, which can stand wherever the array can. The options count when a plan is
    made.

    stagger: The axes on which n cells have the n + 1 points around them.
    components: Which axis counts the components, if the shapes of all ranks would allow both.
    layers: How many layers of ghosts a Halo fills. 0 means all.
    walls: One for all sides, or for each axis one or a pair.
    shifted: Positions, which get the periodic shift of each ghost of an IndexHalo.
    """

    _is_halocline_field: ClassVar[bool] = True

    array: Array
    _: KW_ONLY
    stagger: Sequence[bool] | None = None
    components: Literal["first", "last"] | None = None
    layers: int = 0
    walls: Wall | Sequence[Wall | None | tuple[Wall | None, Wall | None]] | None = None
    shifted: bool = False


def _rules(walls: list[Wall | None]) -> list[tuple[int, float]]:
    for wall in walls:
        if wall is not None:
            expect_type("a wall", wall, Wall)
    return [(0, 0) if wall is None else (wall._kind, wall._value) for wall in walls]


def add_field(setup: _core.Setup, given: Array | Field, axes: int) -> None:
    field = given if isinstance(given, Field) else Field(given)
    if isinstance(field.array, Field):
        raise UsageError("a Field is no array for another Field")
    lower, upper = per_side("walls", field.walls, axes)
    setup.add(
        field.array,
        choice("components", field.components, (None, "first", "last")),
        bool(field.shifted),
        flags_per_axis("stagger", field.stagger, axes),
        integer("layers", field.layers),
        _rules(lower),
        _rules(upper),
    )
