"""The tables for whole time steps, the layouts of real codes, and the rivals inside a node."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from compare import markdown, time_text
from runs import Run, load, size_text

WITHOUT_RIVAL = ("step", "step-corners", "boxes", "regrid", "transpose", "fft", "migration", "rebuild")
OTHER_STEPS = ("for-each-alone", "across-x", "own-kernel", "overlapped")
CORNERS: tuple[str, ...] = ("kernel-alone", "hand-nccl", "hand-mpi")
CORNERS += ("offsets-alone", "offsets", "for-each-alone", "around", "auto", "separate")
ACROSS_HOSTS = ("kernel-alone", "exchange-alone", "auto", "separate")
MEMORY = ("auto", "own-registered", "own-memory")
LAYOUTS = ("auto", "one-box", "plain-copy", "nccl", "mpi")
REGRID = ("auto", "replan", "with-sum", "exchange-alone", "sum-alone")
REBUILD = ("auto", "queued", "exchange-alone", "sum-alone")
FFT = ("cufft-alone", "auto", "unscaled", "pencils", "with-ghosts", "nccl", "mpi")
RINGS = ("auto", "kernel-nccl", "kernel-nvshmem")


def table(runs: Sequence[Run], patterns: Sequence[str], variants: Sequence[str]) -> str:
    """A row for each case of each run that has any of the variants but `auto`."""
    rows = []
    for run, pattern in ((run, pattern) for run in runs for pattern in patterns):
        for size in run.sizes(pattern):
            timings = {name: run.best(pattern, size, name) for name in variants}
            if any(timing for name, timing in timings.items() if name != "auto"):
                planes = run.context.get("step_planes")
                cells = f"{size}² by {planes}" if planes else size_text(pattern, size)
                rows.append([f"`{pattern}` {cells}", str(run.ranks), *map(time_text, timings.values())])
    return markdown(["Case", "Ranks", *(f"`{name}`" for name in variants)], rows)


def variants_of(run: Run, pattern: str) -> str:
    """A row for each variant that ran, with its faster mode's time at each size."""
    sizes = run.sizes(pattern)
    variants = dict.fromkeys(case.variant for case in run.timings if case.pattern == pattern)
    rows = [[name, *(time_text(run.best(pattern, size, name)) for size in sizes)] for name in variants]
    return markdown(["Variant", *(f"{size_text(pattern, size)}, µs" for size in sizes)], rows)


def make_tables(folder: Path) -> dict[str, str]:
    def runs_of(name: str) -> list[Run]:
        paths = folder.glob(f"steps-{name}-*.json")
        return [load(path) for path in sorted(paths, key=lambda path: int(path.stem.rpartition("-")[2]))]

    # By the table's name: the runs that it comes from, its patterns and its columns.
    contents: dict[str, tuple[str, list[str], tuple[str, ...]]] = {
        "steps": ("node", ["step"], ("kernel-alone", "kernel-fused", "auto", "separate")),
        "other-steps": ("node", ["step"], OTHER_STEPS),
        "steps-with-corners": ("node", ["step-corners"], CORNERS),
        "steps-on-two-hosts": ("hosts", ["step"], ACROSS_HOSTS),
        "steps-on-halves-of-the-gpu": ("halves", ["step"], ACROSS_HOSTS),
        "own-memory": ("node", ["halo3d", "halo3d-walls"], MEMORY),
        "kernel-rings": ("rings", ["ring"], RINGS),
        "layouts": ("layouts", ["boxes", "transpose", "migration"], LAYOUTS),
        "regrids": ("regrid", ["regrid"], REGRID),
        "rebuilds": ("rebuild", ["rebuild"], REBUILD),
        "rebuilds-on-two-hosts": ("far-rebuild", ["rebuild"], REBUILD),
        "ffts": ("fft", ["fft"], FFT),
        "ffts-on-two-hosts": ("far-fft", ["fft"], ("auto", "nccl", "mpi")),
    }
    return {
        place: f"One {runs[0].context['device']}.\n\n{table(runs, patterns, variants)}"
        for place, (name, patterns, variants) in contents.items()
        if (runs := runs_of(name))
    }
