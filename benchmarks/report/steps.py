"""The tables for whole time steps, the layouts of real codes, and the rivals inside a node."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from compare import markdown, time_text
from runs import Run, load, size_text

WITHOUT_RIVAL = ("step", "step-corners", "boxes", "transpose", "migration")
STEP = ("kernel-alone", "for-each-alone", "kernel-fused", "auto", "own-kernel", "separate", "overlapped")
CORNERS = ("kernel-alone", "auto", "separate", "hand-nccl", "hand-mpi")
ACROSS_HOSTS = ("kernel-alone", "exchange-alone", "auto", "separate")
MEMORY = ("auto", "own-registered", "own-memory")
LAYOUTS = ("auto", "one-box", "plain-copy", "nccl", "mpi")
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
        return [load(path) for path in sorted(folder.glob(f"steps-{name}-*.json"))]

    node, rings, hosts = runs_of("node"), runs_of("rings"), runs_of("hosts")
    tables = {}
    if node:
        tables["steps-hardware"] = f"One {node[0].context['device']}."
        tables["steps"] = table(node, ["step"], STEP)
        tables["steps-corners"] = table(node, ["step-corners"], CORNERS)
        tables["own-arrays"] = table(node, ["halo3d", "halo3d-walls"], MEMORY)
    if layouts := runs_of("layouts"):
        tables["layouts"] = table(layouts, ["boxes", "transpose", "migration"], LAYOUTS)
    if rings:
        tables["kernel-rings"] = table(rings, ["ring"], RINGS)
    if hosts:
        tables["steps-hosts"] = table(hosts, ["step"], ACROSS_HOSTS)
    return tables
