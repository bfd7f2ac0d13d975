"""Draws time against size: one panel for each pattern of each run."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from compare import crossovers
from runs import ReportError, Run, size_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_panel(axes: Axes, run: Run, pattern: str) -> None:
    sizes = run.sizes(pattern)
    lines = (
        (run.rival, "nccl", "NCCL", "#009e73", "s"),
        (run.rival, "mpi", run.mpi_name, "#d55e00", "^"),
        (run.best, "auto", "Halocline auto", "#0072b2", "o"),
    )
    for find, family, label, colour, marker in lines:
        points = [(size, best.microseconds) for size in sizes if (best := find(pattern, size, family))]
        if points:
            axes.loglog(*zip(*points, strict=True), label=label, color=colour, marker=marker, markersize=4)
    for size, _ in crossovers(run, pattern):
        axes.axvline(size, color="grey", linestyle=":", label=f"crossover, {size_text(pattern, size)}")
    ticks = sizes[:: math.ceil(len(sizes) / 7)]
    axes.set_xticks(ticks, [size_text(pattern, size) for size in ticks], fontsize=8)
    axes.set_xticks([], minor=True)
    axes.set_title(f"{pattern}: {run.title}", fontsize=10)
    axes.set_ylabel("µs per exchange")
    axes.grid(alpha=0.3)
    axes.legend(fontsize=8)


def plot(panels: Sequence[tuple[Run, str]], path: Path) -> None:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ReportError("--plot needs matplotlib") from error
    panels = [
        (run, pattern)
        for run, pattern in panels
        if any(
            run.best(pattern, size, "auto") or run.rival(pattern, size, "nccl", "mpi")
            for size in run.sizes(pattern)
        )
    ]
    if not panels:
        raise ReportError("nothing to plot: there are no times of auto, NCCL or MPI")
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(5.5 * columns, 3.8 * rows), layout="constrained")
    for number, (run, pattern) in enumerate(panels, start=1):
        draw_panel(figure.add_subplot(rows, columns, number), run, pattern)
    image = io.BytesIO()
    try:
        figure.savefig(image, format=path.suffix[1:] or "png", dpi=100)
        path.write_bytes(image.getvalue())
    except (OSError, ValueError) as error:
        raise ReportError(f"cannot write {path}: {error}") from error
