"""Transfers and collectives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _core
from ._arguments import choice, expect_type, flags_per_axis, integer, integers, per_axis
from ._errors import UsageError
from ._field import Array, refuse_options
from ._plan import Op, Plan, PlanOptions, bare, begin_setup, op_number
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class Message:
    """One send or receive of a Transfer. Made by send() and receive()."""

    _is_send: bool
    _array: Array
    _rank: int
    _key: int
    _axes: Sequence[int] | None
    _reversed: bool | Sequence[bool]
    _sign: int = 1

    def _end(self) -> tuple[int, int, int, list[int], list[int]]:
        direction = (1, 3)[choice("sign", self._sign, (1, -1))] if self._is_send else 2  # an hc_direction
        count = _core.Array(self._array).axes()
        order = integers(
            "axes", per_axis("axes", range(count) if self._axes is None else self._axes, count), 32
        )
        if sorted(order) != list(range(count)):
            raise UsageError(f"axes must have each axis of the array once, counted from 0, not {order}")
        flags = flags_per_axis("reversed", self._reversed, count)
        return direction, integer("rank", self._rank, 32), integer("key", self._key) % 2**64, order, flags


def send(
    array: Array,
    rank: int,
    key: int = 0,
    *,
    axes: Sequence[int] | None = None,
    reversed: bool | Sequence[bool] = False,
    sign: int = 1,
) -> Message:
    """Sends an array or a view to `rank`, with its last index running fastest. Messages between two ranks
    meet by key, and those of one key in their order.

    The array's `reversed` axes are walked backwards, and `axes` orders them as numpy.transpose does. The
    `sign` -1 negates floating-point numbers on their way."""
    return Message(True, array, rank, key, axes, reversed, sign)


def receive(
    array: Array,
    rank: int,
    key: int = 0,
    *,
    axes: Sequence[int] | None = None,
    reversed: bool | Sequence[bool] = False,
) -> Message:
    """Receives from `rank` into an array or a view, which it walks as send() does."""
    return Message(False, array, rank, key, axes, reversed)


class Transfer(Plan):
    """Sends and receives that run together. It keeps their arrays. A rank with nothing to do gives no
    messages. An array that nothing else refers to, such as the copy x[[0, 2]] or the old x after
    x = x + 1, is sent only in the first run, and cannot be received into."""

    def __init__(
        self, comm: Communicator, messages: Iterable[Message], **options: "Unpack[PlanOptions]"
    ) -> None:
        expect_type("comm", comm, Communicator)
        self._comm = comm
        setup, listed, ends = self._read(messages, options)
        self._core = _core.transfer(setup, comm._core, listed, ends)

    def replan(self, messages: Iterable[Message]) -> None:
        """Collective. Takes other messages, and keeps the buffers and the connections."""
        setup, listed, ends = self._read(messages, {})
        _core.replan_transfer(setup, self._core, listed, ends)

    def _read(
        self, messages: Iterable[Message], options: PlanOptions
    ) -> tuple[_core.Setup, list[Message], list[tuple[int, int, int, list[int], list[int]]]]:
        with self._comm.collectively():
            listed = list(messages)
            for each in listed:
                expect_type("a message", each, Message)
                refuse_options(each._array, "a message")
            for number in _core.lost_messages(listed):
                if not listed[number]._is_send:
                    raise UsageError(
                        f"message {number} receives into a temporary copy, such as x[[0, 2]] makes, so the "
                        "data would be lost: give a view, such as a slice, or keep the copy in a variable"
                    )
            ends = [each._end() for each in listed]
        return begin_setup(self._comm, [each._array for each in listed], options), listed, ends

    def exchange(self, *, stream: object = None) -> None:
        """Moves the messages."""
        self._core.run((), stream, False, None)

    def start(self, *, stream: object = None) -> None:
        """Begins exchange() and returns at once. Until finish(), neither write what is sent nor touch what is
        received."""
        self._core.run((), stream, True, None)


class AllReduce(Plan):
    """Combines contiguous arrays like `like` over all ranks, which all get the same bits."""

    def __init__(
        self, comm: Communicator, like: Array, op: Op = "sum", **options: "Unpack[PlanOptions]"
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            number = op_number(op)
        self._core = _core.all_reduce(
            begin_setup(comm, bare([like], "an AllReduce"), options), comm._core, number
        )

    def run(self, array: Array, out: Array | None = None, *, stream: object = None) -> None:
        """Puts the result into `out`, or without that into `array`."""
        arrays = (array,) if out is None else (array, out)
        del array, out  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, False, None, len(arrays) - 1)

    def start(self, array: Array, out: Array | None = None, *, stream: object = None) -> None:
        """Begins run() and returns at once."""
        arrays = (array,) if out is None else (array, out)
        del array, out  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, True, None, len(arrays) - 1)


class Broadcast(Plan):
    """Overwrites contiguous arrays like `like` with that of the rank `root`."""

    def __init__(
        self, comm: Communicator, like: Array, root: int = 0, **options: "Unpack[PlanOptions]"
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            number = integer("root", root, 32)
        self._core = _core.broadcast(
            begin_setup(comm, bare([like], "a Broadcast"), options), comm._core, number
        )

    def run(self, *array: Array, stream: object = None) -> None:
        """Overwrites `array` with that of the root."""
        self._core.run(array, stream, False, None)

    def start(self, *array: Array, stream: object = None) -> None:
        """Begins run() and returns at once."""
        self._core.run(array, stream, True, None)


class Gather(Plan):
    """Lays C-contiguous arrays like `like` end to end on the rank `root`, as numpy.concatenate does. Their
    first axes may differ in length.

    counts: On the root, that length on each rank. Elsewhere it is empty.
    total: Their sum, which is the length of the result.
    """

    counts: list[int]
    total: int

    def __init__(
        self, comm: Communicator, like: Array, root: int = 0, **options: "Unpack[PlanOptions]"
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            number = integer("root", root, 32)
        self._core = _core.gather(
            begin_setup(comm, bare([like], "a Gather"), options, sources=1), comm._core, number
        )
        self.counts = _core.gather_counts(self._core, comm._core) if number == comm.rank else []
        self.total = sum(self.counts)

    def run(self, array: Array, out: Array | None = None, *, stream: object = None) -> None:
        """Only the root needs `out`."""
        arrays = (array,) if out is None or not self.counts else (array, out)
        del array, out  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, False, None, 1)

    def start(self, array: Array, out: Array | None = None, *, stream: object = None) -> None:
        """Begins run() and returns at once."""
        arrays = (array,) if out is None or not self.counts else (array, out)
        del array, out  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, True, None, 1)
