"""Transfers and all-reduces."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _core
from ._arguments import expect_type, integer
from ._errors import UsageError
from ._field import Array, refuse_options
from ._plan import Op, Plan, PlanOptions, begin_setup, op_number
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


def send(array: Array, rank: int, key: int = 0) -> Message:
    """Sends an array or a view to `rank`, with its last index running fastest. Messages between two ranks
    meet by key, and those of one key in their order."""
    return Message(True, array, rank, key)


def receive(array: Array, rank: int, key: int = 0) -> Message:
    """Receives from `rank` into an array or a view."""
    return Message(False, array, rank, key)


class Transfer(Plan):
    """Sends and receives that run together. It keeps their arrays. A rank with nothing to do gives no
    messages. An array that nothing else refers to, such as the copy x[[0, 2]] or the old x after
    x = x + 1, is sent only in the first run, and cannot be received into."""

    def __init__(
        self, comm: Communicator, messages: Iterable[Message], **options: "Unpack[PlanOptions]"
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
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
            ends = [
                (each._is_send, integer("rank", each._rank, 32), integer("key", each._key) % 2**64)
                for each in listed
            ]
        setup = begin_setup(comm, [each._array for each in listed], options)
        self._core = setup.transfer(comm._core, listed, ends)

    def exchange(self, *, stream: object = None) -> None:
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
            refuse_options(like, "an AllReduce")
        self._core = begin_setup(comm, [like], options).all_reduce(comm._core, number)

    def run(self, array: Array, out: Array | None = None, *, stream: object = None) -> None:
        """Puts the result into `out`, or without that into `array`."""
        arrays = (array,) if out is None else (array, out)
        del array, out  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, False, None)

    def start(self, array: Array, out: Array | None = None, *, stream: object = None) -> None:
        """Begins run() and returns at once."""
        arrays = (array,) if out is None else (array, out)
        del array, out  # A temporary copy shows by having no other reference than that in `arrays`.
        self._core.run(arrays, stream, True, None)
