"""The exchange between particle ranks and the ranks that compute their long-range forces, as in GROMACS."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _core
from ._arguments import choice, expect_type, flag, integer, listed, number
from ._errors import UsageError
from ._field import Array
from ._plan import Plan, PlanOptions, bare, begin_setup
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ChannelArray:
    """Memory of a PmeChannel. numpy.asarray, or on a GPU cupy.asarray or torch.as_tensor, makes a view of
    it."""

    def __init__(self, address: int, shape: tuple[int, ...], size: int, on_gpu: bool, owner: object) -> None:
        self._owner = owner
        typestr = f"{'<' if sys.byteorder == 'little' else '>'}f{size}"
        interface = {"data": (address, False), "shape": shape, "typestr": typestr, "version": 3}
        setattr(self, "__cuda_array_interface__" if on_gpu else "__array_interface__", interface)


class PmeAtoms(NamedTuple):
    """The arrays of a PME rank, with the atoms of all its PP ranks in the order of those."""

    coordinates: ChannelArray
    charges: ChannelArray
    forces: ChannelArray


class PmeChannel(Plan):
    """Makes `pme_ranks` of the ranks PME ranks, and the others PP ranks. In each step it carries a `header`
    of so many numbers and the coordinates from the PP ranks to their PME rank, and the forces back.

    The PP ranks lead with replan(), announce() and stop(), and the PME ranks follow with next(). All then
    call exchange_coordinates() and exchange_forces(). Each PME rank follows the PP ranks that it serves,
    unless `pme_last` puts them after all others. A PME rank on a GPU gives its calls a stream.

    is_pme: Whether this is a PME rank.
    comm: The communicator of the ranks with this role.
    """

    is_pme: bool
    comm: Communicator

    def __init__(
        self,
        comm: Communicator,
        pme_ranks: int,
        *,
        header: int = 0,
        dtype: Literal["float32", "float64"] = "float32",
        pme_last: bool = False,
        **options: "Unpack[PlanOptions]",
    ) -> None:
        expect_type("comm", comm, Communicator)
        with comm.collectively():
            self._size = (4, 8)[choice("dtype", dtype, ("float32", "float64"))]
            self._header = integer("header", header, 32)
            read = (
                integer("pme_ranks", pme_ranks, 32),
                flag("pme_last", pme_last),
                f"float{8 * self._size}",
                self._header,
            )
        self._core = _core.pme_channel(begin_setup(comm, (), options), comm._core, *read)
        self.is_pme, alike = _core.pme_role(self._core)
        self.comm = Communicator.__new__(Communicator)._take(alike)

    def replan(self, coordinates: Array, charges: Array, forces: Array, *, stream: object = None) -> None:
        """Collective over the PP ranks, after their atoms have changed. It sends the n charges, and keeps the
        other two arrays, which are n x 3."""
        arrays = bare((coordinates, charges, forces), "a PmeChannel")
        del coordinates, charges, forces
        if self.is_pme:
            raise UsageError("replan() is for the PP ranks; a PME rank takes part through next()")
        _core.replan_pme(begin_setup(self.comm, arrays, {}), self._core, stream)

    def announce(self, header: Sequence[float] = ()) -> None:
        """Begins a step on a PP rank."""
        numbers = [number("each entry of header", each) for each in listed(header)]
        if len(numbers) != self._header:
            raise UsageError(
                f"the channel was made with header={self._header}, but was given {len(numbers)} numbers"
            )
        _core.announce(self._core, numbers)

    def stop(self) -> None:
        """Ends the loop of the PME ranks."""
        _core.stop_pme(self._core)

    def next(self, *, stream: object = None) -> tuple[list[float], PmeAtoms] | None:
        """Waits on a PME rank for the next step. Returns its header and the arrays that it has, or None after
        stop()."""
        header = _core.next_step(self._core, self._stream(stream), self._header)
        if header is None:
            return None
        arrays = [
            ChannelArray(address, (length, *values), self._size, self.comm.gpu is not None, owner)
            for (address, length, owner), values in zip(
                _core.pme_atoms(self._core), ([3], [], [3]), strict=True
            )
        ]
        return header, PmeAtoms(*arrays)

    def exchange_coordinates(self, *, stream: object = None) -> None:
        """Moves the coordinates to the PME ranks."""
        self._core.run((), self._stream(stream), False, None)

    def start_coordinates(self, *, stream: object = None) -> None:
        """Begins exchange_coordinates() and returns at once. finish() ends it."""
        self._core.run((), self._stream(stream), True, None)

    def exchange_forces(self, *, stream: object = None) -> None:
        """Overwrites the forces of each PP rank with those that its PME rank has computed."""
        self._core.run((), self._stream(stream), False, None, backwards=True)

    def start_forces(self, *, stream: object = None) -> None:
        """Begins exchange_forces() and returns at once. finish() ends it."""
        self._core.run((), self._stream(stream), True, None, backwards=True)

    def finish(self, stream: object = None) -> None:
        """Ends what was started."""
        super().finish(self._stream(stream))

    def exchange_result(
        self, energy: float = 0, virial: Sequence[float] = (0,) * 9
    ) -> tuple[float, list[float]]:
        """Collective. A PME rank gives its energy and the nine numbers of its virial. One of its PP ranks
        gets them, and all other ranks get zeros, so that a sum over the ranks counts each once."""
        numbers = [number("the result", each) for each in (energy, *virial)]
        if len(numbers) != 10:
            raise UsageError(f"a virial has nine numbers, not {len(numbers) - 1}")
        energy, *virial = _core.exchange_result(self._core, numbers)
        return energy, virial

    def _stream(self, stream: object) -> object:
        if stream is None and self.is_pme and self.comm.gpu is not None:
            raise UsageError("the arrays of a PME rank do not say which stream is current: give stream=")
        return stream
