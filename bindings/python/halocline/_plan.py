"""What all plans have in common."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

from . import _core
from ._arguments import choice, flag
from ._field import Array, Field, refuse_options
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Self

Op = Literal["sum", "min", "max"]


def op_number(op: Op) -> int:
    return choice("op", op, ("sum", "min", "max"))


class PlanOptions(TypedDict, total=False):
    """The keywords that every plan takes. Ranks that give different ones get a SetupError.

    name: For errors and profiles.
    transport: One that is named runs or is an error. By default the communicator's.
    reverse: Also prepares accumulate(), for a Halo, an IndexHalo or a SparseHalo.
    capturable: Accepts only transports that can be captured in a CUDA graph.
    tune: Times the transports, on the given arrays. By default HALOCLINE_TUNE.
    """

    name: str
    transport: str
    reverse: bool
    capturable: bool
    tune: bool


class PlanInfo(NamedTuple):
    """What a plan chose, and what this process has done with it."""

    route: str
    reason: str
    blocks_host: bool
    capturable: bool
    exchanges: int
    messages_sent: int
    bytes_sent: int
    bytes_received: int


def read_options(comm: Communicator, options: PlanOptions, axes: int = 1) -> _core.Setup:
    for keyword in options:
        choice("a plan's keyword", keyword, list(PlanOptions.__annotations__))
    return _core.Setup(
        comm._gpu,
        axes,
        options.get("name", ""),
        options.get("transport", "auto"),
        flag("reverse", options.get("reverse")),
        flag("capturable", options.get("capturable")),
        0 if options.get("tune") is None else 1 if flag("tune", options["tune"]) else -1,
    )


def begin_setup(
    comm: Communicator, arrays: Iterable[Array | Field], options: PlanOptions, axes: int = 1, sources: int = 0
) -> _core.Setup:
    """Collective. The first `sources` arrays are only read. `arrays` may raise as it is iterated."""
    with comm.collectively():
        setup = read_options(comm, options, axes)
        for array in arrays:
            setup.add(array)
    setup.sources = sources
    return setup


def bare(arrays: Iterable[Array | Field], taker: str) -> Iterator[Array]:
    for array in arrays:
        refuse_options(array, taker)
        yield array


def as_tuple(arrays: Array | Sequence[Array]) -> tuple[Array, ...]:
    """A list of arrays, or a single one."""
    return tuple(arrays) if isinstance(arrays, list | tuple) else (arrays,)


class Plan:
    """Communication that is set up once and run often. Making one is collective, and ranks that run their
    plans in different orders get an error or the watchdog's report. On a GPU, `stream` is by default the
    current stream of the arrays' library."""

    _core: _core.Plan
    _comm: Communicator

    @property
    def info(self) -> PlanInfo:
        """What the plan chose, and what this process has done with it."""
        return PlanInfo(*self._core.info())

    def finish(self, stream: object = None) -> None:
        """Ends what was started: work queued on the stream afterwards sees the result."""
        self._core.finish(stream)

    def close(self) -> None:
        """Waits for the plan's work, frees it and lets go of its arrays. It is not collective.

        While an exception is being handled it does nothing: the other ranks may never do their part of what
        has been started.
        """
        if sys.exc_info()[0] is None:
            self._core.close()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Accumulating(Plan):
    def accumulate(self, *arrays: Array, op: Op = "sum", stream: object = None) -> None:
        """Combines each ghost into the element that it mirrors, or each shared node with its other
        holders. A ParticleHalo takes arrays that summed() has marked."""
        self._core.run(arrays, stream, False, op_number(op))

    def start_accumulate(self, *arrays: Array, op: Op = "sum", stream: object = None) -> None:
        """Begins accumulate() and returns at once."""
        self._core.run(arrays, stream, True, op_number(op))


class Filling(Accumulating):
    def exchange(self, *arrays: Array, stream: object = None) -> None:
        """Fills the ghosts of `arrays`. An IndexHalo takes those of its set-up, or others with the same
        types, shapes and strides. A ParticleHalo takes arrays that positions() or ghosted() has marked."""
        self._core.run(arrays, stream, False, None)

    def start(self, *arrays: Array, stream: object = None) -> None:
        """Begins exchange() and returns at once. Until finish(), leave the ghosts alone and do not write to
        what they mirror."""
        self._core.run(arrays, stream, True, None)
