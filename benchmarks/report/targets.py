"""Prints the speed targets beside the figures in a folder that benchmarks/measure filled."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from compare import markdown, time_text
from runs import ReportError, Run, Timing, load, size_text

RING_SIZES = (1 << 10, 64 << 10, 4 << 20)
TRANSPORTS = ("peer", "nccl", "mpi", "staged")


class Pair(NamedTuple):
    run: Run
    pattern: str
    size: int
    ours: Timing | None
    reference: Timing | None


def label(timing: Timing | None) -> str:
    return f"{time_text(timing)} ({timing.case.variant}, {timing.case.mode})" if timing else "-"


def row(pair: Pair, factor: float, slack: float = 0) -> list[str]:
    """The target is met within `factor` times the reference, or within `slack` microseconds of it."""
    ratio, verdict = "-", "not measured"
    if pair.ours and pair.reference:
        ours, reference = pair.ours.microseconds, pair.reference.microseconds
        met = ours <= factor * reference or (slack > 0 and ours <= reference + slack)
        verdict = "met" if met else "missed"
        ratio = f"{reference / ours:.2f}x" if factor < 1 else f"{ours / reference - 1:+.1%}"
    case = f"{pair.pattern} {size_text(pair.pattern, pair.size)}, {pair.run.ranks} ranks"
    sharing = "" if pair.run.context.get("mps") == "yes" else ", no MPS"
    return [case + sharing, label(pair.ours), label(pair.reference), ratio, verdict]


def cases_of(run: Run) -> Iterator[tuple[str, int]]:
    return ((pattern, size) for pattern in run.patterns() for size in run.sizes(pattern))


def speed_ups(runs: dict[str, Run]) -> Iterator[list[str]]:
    wanted = [(name, "ring", size, "hand", 2) for name in ("mps-2", "mps-4") for size in RING_SIZES]
    wanted += [("mps-4", "halo3d", 128, "hand", 3), ("mps-8", "pp-pme", 377088, "hand-mpi", 2)]
    for name, pattern, size, rival, times in wanted:
        if run := runs.get(name):
            pair = Pair(run, pattern, size, run.best(pattern, size, "auto"), run.best(pattern, size, rival))
            yield [*row(pair, 1 / times), f"{times}x"]


def overheads(runs: dict[str, Run]) -> Iterator[list[str]]:
    for run in (run for run in runs.values() if run.context.get("mps") == "yes"):
        for pattern, size in cases_of(run):
            for transport, mode in (("nccl", "eager"), ("nccl", "graph"), ("mpi", "eager")):
                if ours := run.best(pattern, size, transport, mode=mode):
                    by_hand = run.best(pattern, size, f"hand-{transport}", mode=mode)
                    yield row(Pair(run, pattern, size, ours, by_hand), 1.05, slack=1)


def against(runs: dict[str, Run], ours: str, *references: str) -> Iterator[Pair]:
    """Eager, which every transport can do."""
    for run in runs.values():
        for pattern, size in cases_of(run):
            mine = run.best(pattern, size, ours, mode="eager")
            reference = run.best(pattern, size, *references, mode="eager")
            if mine and reference:
                yield Pair(run, pattern, size, mine, reference)


def main(folder: Path) -> None:
    runs = {path.stem: load(path) for path in sorted(folder.glob("*mps-*.json"))}
    if not runs:
        raise ReportError(f"{folder} holds no runs")
    header = ["Case", "Halocline, µs", "Against, µs", "Ratio", "Verdict"]
    tuned = [row(pair, 1.1) for pair in against(runs, "tuned", *TRANSPORTS)]
    watched = [row(pair, 1)[:-1] for pair in against(runs, "auto", "unwatched")]
    for title, table in (
        ("auto against the best hand-written version", markdown([*header, "Target"], list(speed_ups(runs)))),
        ("nccl and mpi within 5% or 1 µs of the hand-written ones", markdown(header, list(overheads(runs)))),
        ("Tuned auto within 10% of the best transport", markdown(header, tuned)),
        ("The cost of the watchdog", markdown(header[:-1], watched)),
    ):
        print(f"### {title}\n\n{table}\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: targets.py FOLDER")
    try:
        main(Path(sys.argv[1]))
    except ReportError as error:
        sys.exit(f"targets.py: error: {error}")
