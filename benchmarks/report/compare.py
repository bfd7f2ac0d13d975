"""Sets hand-written NCCL, hand-written MPI and auto side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from runs import Run, Timing, size_text


class Crossover(NamedTuple):
    size: float
    nccl_wins_below: bool


def crossovers(run: Run, pattern: str) -> list[Crossover]:
    """Where the lines of NCCL and MPI cross, with both axes logarithmic."""
    gaps = []
    for size in run.sizes(pattern):
        nccl, mpi = run.rival(pattern, size, "nccl"), run.rival(pattern, size, "mpi")
        if nccl and mpi:
            gaps.append((size, math.log(nccl.microseconds / mpi.microseconds)))
    return [
        Crossover(small * (large / small) ** (before / (before - after)), before < 0)
        for (small, before), (large, after) in pairwise(gaps)
        if (before < 0) != (after < 0)
    ]


def crossover_text(run: Run, pattern: str) -> str:
    sentences = []
    for size, nccl_wins_below in crossovers(run, pattern):
        winner, loser = (run.mpi_name, "NCCL") if nccl_wins_below else ("NCCL", run.mpi_name)
        sentences.append(f"{winner} overtakes {loser} at about {size_text(pattern, size)}.")
    return "Crossover: " + (" ".join(sentences) or "none in this run.")


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [header, ["---"] * len(header), *rows])


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def time_text(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    digits = 2 if timing.microseconds < 10 else 1 if timing.microseconds < 1000 else 0
    return f"{timing.microseconds:.{digits}f}"


def comparison(run: Run, pattern: str) -> str:
    rows = []
    for size in run.sizes(pattern):
        ours, rival = run.best(pattern, size, "auto"), run.rival(pattern, size, "nccl", "mpi")
        rows.append(
            [
                size_text(pattern, size),
                time_text(run.rival(pattern, size, "nccl")),
                time_text(run.rival(pattern, size, "mpi")),
                time_text(ours),
                ours.path if ours else "-",
                f"{rival.microseconds / ours.microseconds:.2f}" if ours and rival else "-",
            ]
        )
    header = ["Size", "NCCL, µs", f"{run.mpi_name}, µs", "auto, µs", "auto chose", "Speed-up"]
    return markdown(header, rows) + "\n\n" + crossover_text(run, pattern)


def every_case(run: Run, pattern: str) -> str:
    timings = [timing for case, timing in run.timings.items() if case.pattern == pattern]
    counters = list(dict.fromkeys(name for timing in timings for name in timing.counters))
    rows = [
        [size_text(pattern, timing.case.size), timing.case.variant, timing.case.mode, time_text(timing)]
        + [f"{timing.counters[name]:.2f}" if name in timing.counters else "-" for name in counters]
        + [timing.path]
        for timing in timings
    ]
    return markdown(["Size", "Variant", "Mode", "µs", *counters, "Path"], rows)
