"""What halocline.torch and halocline.jax share: communication as linear maps with adjoints.

A call is described by a *request*, a nested tuple of texts and numbers. PyTorch's compiler follows the
functions that make one and takes the result for a constant, so they do little. All checks come later, in
LinearMap.
"""

import weakref
from collections.abc import Sequence
from typing import Any, TypedDict, TypeVar

from . import _core
from ._arguments import choice, flags_per_axis, integer, is_list
from ._errors import UsageError
from ._field import Field, Wall, Walls, sides
from ._grid import Grid
from ._mesh import IndexMap
from ._plan import read_options
from ._redistribution import order_of
from ._runtime import Communicator, Named

Request = tuple[Any, ...]
Shape = Sequence[int]
Owner = TypeVar("Owner", bound=Named)


class Options(TypedDict, total=False):
    """The keywords of a plan that a differentiable call takes too. See halocline.PlanOptions."""

    name: str
    transport: str
    capturable: bool


def _plain(value: Any) -> Any:  # noqa: ANN401
    if isinstance(value, Wall):
        return ("wall", value._kind, _plain(value._values))
    if isinstance(value, Named):
        return value._name
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple) or is_list(value):
        return tuple([_plain(each) for each in value])
    return value.item() if hasattr(value, "item") else repr(value)


def request(kind: str, arguments: Sequence[object], options: Options) -> Request:
    return kind, _plain(arguments), _plain(list(options.items()))


def _walls(plain: Any) -> Any:  # noqa: ANN401
    if not isinstance(plain, tuple):
        return plain
    return Wall(*plain[1:]) if plain[:1] == ("wall",) else tuple(map(_walls, plain))


def _mirrors(walls: Walls, axes: int) -> list[tuple[Wall | None, Wall | None]]:
    """Where there is no mirror, the ghosts become zeros."""
    kept: list[Wall | None] = []
    for wall in sides(walls, axes):
        is_mirror = wall._kind in (1, 2)
        if not all(each in ((1, -1) if is_mirror else (0,)) for each in wall._values) or wall == Wall.own():
            raise UsageError(
                "pad takes zeros at a wall, or mirrors with the signs 1 and -1. For other values, "
                "add them to the result"
            )
        kept.append(wall if is_mirror else None)
    return list(zip(kept[::2], kept[1::2], strict=True))


def _extents(grid: Grid, stagger: Sequence[bool]) -> tuple[int, ...]:
    if grid._has_lists:
        raise UsageError(
            "a differentiable call needs a Grid with one box for each rank: give it owned, not boxes"
        )
    return tuple(each.stop - each.start for each in grid.staggered(stagger).owned)


class Runs:
    """Ranks may reach the backward passes of different calls with one plan, and must not take one
    for the other. So the runs of a map are numbered, and a backward pass says how many it skips. That is
    mostly none, as it always is for a compiled one, which has no number."""

    NONE, TANGENT = -1, -2

    def __init__(self) -> None:
        self.count = self.next_back = 0
        self.last = Runs.NONE

    def enter(self, origin: int) -> int:
        """The purpose of a run that differentiates the one with the number `origin`."""
        self.last = self.count = self.count + 1
        expected, self.next_back = self.next_back, origin - 1 if origin >= 0 else self.count
        return (expected - origin) % 127 if origin >= 0 else 127 * (origin == Runs.TANGENT)


class LinearMap:
    """It lives as long as the grids, the index map or the communicator of its request, or as its other
    holders.

    extents: Of the map's own axes in its argument, and in its result.
    """

    _by_request: dict[Request, "LinearMap"] = {}
    _by_key: "weakref.WeakValueDictionary[str, LinearMap]" = weakref.WeakValueDictionary()

    extents: tuple[tuple[int, ...], tuple[int, ...]]
    core: _core.LinearMap

    @staticmethod
    def of(request: Request) -> "LinearMap":
        return LinearMap._by_request.get(request) or LinearMap(request)

    @staticmethod
    def named(key: str) -> "LinearMap":
        found = LinearMap._by_key.get(key)
        if found is None:
            raise UsageError(f"a compiled program has outlived its Grid, IndexMap or Communicator: {key}")
        return found

    def __init__(self, request: Request) -> None:
        self.kind, arguments, options = request
        self.key, self._options, self._owners = repr(request), dict(options), list[Named]()
        self._signs, self._comes_last = 1, True
        self.runs = Runs()
        for keyword in self._options:
            choice("a keyword", keyword, list(Options.__annotations__))
        getattr(self, f"_make_{self.kind}")(*arguments)
        for owner in self._owners:
            weakref.finalize(owner, LinearMap._by_request.pop, request, None).atexit = False
        self._owners.clear()
        LinearMap._by_request[request] = LinearMap._by_key[self.key] = self

    def axes_after(self, shape: Shape, axis: int | None) -> int:
        """How many axes of an argument follow the map's own, which begin at `axis` or where they usually
        do."""
        extents, others = self.extents[0], len(shape) - len(self.extents[0])
        if axis is None:
            first = others if self._comes_last else 0
        else:
            asked = integer("axis", axis)
            first = asked + len(shape) if asked < 0 else asked
        if not 0 <= first <= others or tuple(shape[first : first + len(extents)]) != extents:
            usual = "as its last axes" if self._comes_last else "as its first axis"
            raise UsageError(
                f"{self.kind} needs this rank's own {extents}, without ghosts, in the shape {tuple(shape)} "
                + (f"{usual}, or where axis= says" if axis is None else f"from axis {axis} on")
            )
        after = others - first
        components = shape[-1] if after else shape[first - 1] if others else 1
        if self._signs > 1 and self._signs != components:
            raise UsageError(
                f"a mirror has {self._signs} signs, but the last axis of components has {components}"
            )
        return after

    def split(self, shape: Shape, after: int, adjoint: bool) -> tuple[Shape, Shape]:
        """The lengths before the map's own axes, and those after them."""
        end = len(shape) - after
        return shape[: end - len(self.extents[adjoint])], shape[end:]

    def result_shape(self, shape: Shape, after: int, adjoint: bool) -> tuple[int, ...]:
        outer, inner = self.split(shape, after, adjoint)
        return (*outer, *self.extents[not adjoint], *inner)

    def form(self, shape: Shape, dtype: str, after: int, adjoint: bool) -> tuple[int, bool, Shape]:
        """A LinearForm of the extension."""
        outer, inner = self.split(shape, after, adjoint)
        return _core.type_named(dtype), adjoint, (*outer, -1, *inner) if self.extents[0] else outer

    def _take(self, argument: str, name: str, kind: type[Owner]) -> Owner:
        owner = Named._by_name.get(name) if isinstance(name, str) else None
        if not isinstance(owner, kind):
            raise UsageError(f"{argument} must be a halocline.{kind.__name__}")
        self._owners.append(owner)
        return owner

    def _setup(self, comm: Communicator, axes: int = 1) -> _core.Setup:
        self.gpu, self.rank, self.ranks = comm.gpu, comm.rank, comm.size
        return read_options(comm, self._options, axes)  # type: ignore[arg-type]

    def _make_pad(self, name: str, stagger: Any, walls: Any) -> None:  # noqa: ANN401
        if isinstance(Named._by_name.get(name), IndexMap):
            if stagger is not False or walls is not None:
                raise UsageError("an IndexMap has neither stagger nor walls")
            mesh = self._take("grid", name, IndexMap)
            self.extents, self._comes_last = ((mesh.size - mesh.ghosts,), (mesh.size,)), False
            self.core = _core.mesh_padding(self._setup(mesh.comm), mesh._core)
            return
        grid = self._take("grid", name, Grid)
        axes = len(grid.cells)
        mirrors = _mirrors(_walls(walls), axes)
        self._signs = max(len(wall._values) for wall in sides(mirrors, axes))
        self.extents = _extents(grid, stagger), grid.staggered(stagger).shape
        field = Field(None, stagger=stagger, walls=mirrors)._options(axes)
        self.core = _core.grid_padding(self._setup(grid.comm, axes), grid._core, field)

    def _make_redistribute(self, from_name: str, to_name: str, axes: Any, stagger: Any) -> None:  # noqa: ANN401
        source, target = self._take("from_grid", from_name, Grid), self._take("to_grid", to_name, Grid)
        count = len(source.cells)
        order, flags = (
            order_of(axes, count),
            [bool(each) for each in flags_per_axis("stagger", stagger, count)],
        )
        if source.comm is not target.comm:
            raise UsageError("the two grids of a redistribution must be on one Communicator")
        if sorted(order) != list(range(count)) or tuple(source.cells[axis] for axis in order) != target.cells:
            raise UsageError(
                f"a grid of {source.cells} cells with the axes {tuple(order)} is not one of {target.cells}"
            )
        self.extents = _extents(source, flags), _extents(target, [flags[axis] for axis in order])
        field = Field(None, stagger=flags)._options(count)
        self.core = _core.redistributing(
            self._setup(source.comm, count), source._core, target._core, order, field
        )

    def _make_sum(self, name: str) -> None:
        comm = self._take("comm", name, Communicator)
        self.extents = (), ()
        self.core = _core.summing(self._setup(comm), comm._core)
