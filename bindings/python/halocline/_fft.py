"""Fourier transforms of fields that the ranks share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from . import _core
from ._arguments import choice, expect_type, flag, integer, number, per_axis
from ._field import Array, Field
from ._grid import Grid
from ._plan import PlanOptions, begin_setup
from ._redistribution import BetweenGrids, Fields

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Fft(BetweenGrids):
    """The Fourier transform of up to 16 fields of one type on a grid of two or three axes, with the signs of
    numpy.fft.fftn. Of a real field it is that of numpy.fft.rfftn, which halves the grid's contiguous axis.

    `norm` is NumPy's, or "none" for no scaling at all. The spectrum stays divided as the last stage of the
    transform has it; transposed=False divides it as the field is. `shape` and `pieces` are as in C++.

    spectrum_grid: A spectrum is a contiguous complex array of its `shape`, with the components of its field.
    """

    spectrum_grid: Grid

    def __init__(
        self,
        grid: Grid,
        *fields: Array | Field,
        norm: Literal["backward", "forward", "ortho", "none"] = "backward",
        transposed: bool = True,
        shape: Literal["auto", "slabs", "pencils"] = "auto",
        pieces: int = 0,
        **options: "Unpack[PlanOptions]",
    ) -> None:
        expect_type("grid", grid, Grid)
        with grid.comm.collectively():
            choices = (
                choice("norm", norm, ("backward", "forward", "ortho", "none")),
                choice("shape", shape, ("auto", "slabs", "pencils")),
                flag("transposed", transposed),
                integer("pieces", pieces, 32),
            )
        axes = len(grid.cells)
        self._core = _core.fft(
            begin_setup(grid.comm, grid._arrays_of(fields), options, axes), grid._core, *choices
        )
        self.spectrum_grid = Grid.__new__(Grid)._take(grid.comm, _core.spectrum_grid(self._core), axes)
        self._grids = grid, self.spectrum_grid

    def forward(self, fields: Fields, spectra: Fields, *, stream: object = None) -> None:
        """Writes the transform of each field's owned cells into its spectrum. Both are one array, or
        lists."""
        paired = self._paired(fields, spectra)
        del fields, spectra  # A temporary copy shows by having no other reference than that in `paired`.
        self._run(paired, stream, False, None, False)

    def backward(self, spectra: Fields, fields: Fields, *, stream: object = None) -> None:
        """The inverse of forward(). It keeps the spectra, and leaves the fields' ghosts alone."""
        paired = self._paired(fields, spectra)
        del fields, spectra  # A temporary copy shows by having no other reference than that in `paired`.
        self._run(paired, stream, False, None, True)

    def wave_numbers(self, lengths: float | Sequence[float]) -> list[list[float]]:
        """For each axis, the wave numbers of this rank's modes in a periodic box with these `lengths`.
        numpy.ix_(*fft.wave_numbers(lengths)) makes arrays of them that broadcast against a spectrum."""
        counts = self.spectrum_grid.shape
        given = [number("a length", each) for each in per_axis("lengths", lengths, len(counts))]
        return [
            _core.wave_numbers(self._core, axis, length, counts[axis]) for axis, length in enumerate(given)
        ]
