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


_COPY = "a temporary copy, such as x[[0, 2]] makes"
_REMEDY = "give a view, such as a slice, or keep the copy in a variable"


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
    messages. A temporary copy, such as x[[0, 2]], can be sent once, and cannot be received into."""

    def __init__(
        self, comm: Communicator, messages: Iterable[Message], **options: "Unpack[PlanOptions]"
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            listed = list(messages)
            for each in listed:
                expect_type("a message", each, Message)
                refuse_options(each._array, "a message")
            copies = [number for number, each in enumerate(listed) if _core.holds_lost_copy(each, "_array")]
            for number in copies:
                if not listed[number]._is_send:
                    raise UsageError(
                        f"message {number} receives into {_COPY}, so the data would be lost: {_REMEDY}"
                    )
            ends = [
                (each._is_send, integer("rank", each._rank, 32), integer("key", each._key) % 2**64)
                for each in listed
            ]
        self._core = begin_setup(comm, [each._array for each in listed], options).transfer(comm._core, ends)
        self._sent_copies = copies

    def _run(self, stream: object, split: bool) -> None:
        if self._sent_copies and self.info.exchanges > 0:
            raise UsageError(
                f"message {self._sent_copies[0]} sends {_COPY}, and would send the same old values again: "
                f"{_REMEDY}"
            )
        self._core.run((), stream, split, None)

    def exchange(self, *, stream: object = None) -> None:
        self._run(stream, False)

    def start(self, *, stream: object = None) -> None:
        """Begins exchange() and returns at once. Until finish(), neither write what is sent nor touch what is
        received."""
        self._run(stream, True)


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
