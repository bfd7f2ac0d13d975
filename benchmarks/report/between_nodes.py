"""The tables and verdicts of the sections hosts and wire of benchmarks/measure."""

from __future__ import annotations

import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from compare import markdown, time_text, verdict
from runs import Case, ReportError, Run, Timing, load, size_text

Size = tuple[str, int]

SMALL, MEDIUM, LARGE = (("ring", size) for size in (1 << 10, 64 << 10, 4 << 20))
HALO, SUM, OVERLAP = ("halo2d", 4096), ("allreduce", 8), ("halo3d-walls", 128)
# By the start of the files' names, which is the set-up and the ranks.
LAYOUTS = {"hosts-2": "2 hosts, 1 rank each", "hosts-4": "2 hosts, 2 ranks each", "wire-2": "Fast wire"}


def median_run(launches: list[Run]) -> Run:
    """Each case's median over the launches. A case that failed in any of them is left out."""
    failures = [failure for run in launches for failure in run.failures]
    found: dict[Case, list[Timing]] = defaultdict(list)
    for run in launches:
        for case, timing in run.timings.items():
            if not any(failure.startswith("/".join(map(str, case)) + ":") for failure in failures):
                found[case].append(timing)
    timings = {
        case: Timing(
            case,
            statistics.median(timing.microseconds for timing in each),
            " or ".join(sorted({timing.path for timing in each})),
            {name: statistics.median(timing.counters[name] for timing in each) for name in each[0].counters},
        )
        for case, each in found.items()
    }
    return Run(launches[0].context if launches else {}, timings, failures)


@dataclass(frozen=True)
class Contest:
    """The four jobs of one layout."""

    launches: list[int]
    ours: Run
    rivals: Run
    tuned: Run
    floor: Run

    def rival(self, case: Size) -> Timing | None:
        """The faster of the two, which is not known unless both ran."""
        both = all(self.rivals.rival(*case, name) for name in ("nccl", "mpi"))
        return self.rivals.rival(*case, "nccl", "mpi") if both else None

    def tuned_nccl(self, case: Size) -> Timing | None:
        return self.tuned.rival(*case, "nccl")

    def host_mpi(self, case: Size) -> Timing | None:
        return self.floor.rival(*case, "mpi")


def load_contest(folder: Path, layout: str) -> Contest:
    sides = []
    for side in ("ours", "rivals", "tuned", "floor"):
        runs = {path: load(path) for path in sorted(folder.glob(f"{layout}-*-{side}.json"))}
        for path, run in runs.items():
            if side != "ours" and run.context.get("mpi_started_by") != "MPI_Init":
                raise ReportError(f"{path} is no fair rival: it was run without --plain-mpi-init")
        sides.append(list(runs.values()))
    return Contest([len(runs) for runs in sides if runs], *map(median_run, sides))


class Target(NamedTuple):
    """`judge` turns the times of auto and of `reference` into a figure, and says whether that is enough."""

    text: str
    reference: Callable[[Contest, Size], Timing | None]
    judge: Callable[[float, float], tuple[str, bool]]


def speed_up(least: float) -> Callable[[float, float], tuple[str, bool]]:
    return lambda ours, theirs: (f"{theirs / ours:.2f} times", theirs >= least * ours)


def beats_rival(times: float) -> Target:
    return Target(f"{times} times as fast as the rival", Contest.rival, speed_up(times))


def beats_tuned(times: float) -> Target:
    text = "No slower than tuned NCCL" if times == 1 else f"{times} times as fast as tuned NCCL"
    return Target(text, Contest.tuned_nccl, speed_up(times))


NEAR_RIVAL = Target(
    "At most 5% slower than the rival",
    Contest.rival,
    lambda ours, theirs: (f"{ours / theirs - 1:+.1%}", ours <= 1.05 * theirs),
)
NEAR_FLOOR = Target(
    "Within 8 µs of the floor",
    Contest.host_mpi,
    lambda ours, theirs: (f"{ours - theirs:+.1f} µs", ours <= theirs + 8),
)
ON_HOSTS = [
    *((case, target) for case in (SMALL, MEDIUM, HALO) for target in (beats_rival(1.25), beats_tuned(1))),
    (LARGE, NEAR_RIVAL),
    (SUM, NEAR_RIVAL),
]
TARGETS = {
    "hosts-2": [*ON_HOSTS, (SMALL, NEAR_FLOOR)],
    "hosts-4": [*ON_HOSTS, (SUM, beats_rival(1.5))],
    "wire-2": [(SMALL, beats_rival(2)), (SMALL, beats_tuned(1.5))],
}
LEAST_HIDDEN = 0.9


def case_text(case: Size) -> str:
    return f"`{case[0]}` {size_text(*case)}"


def target_rows(layout: str, contest: Contest) -> list[list[str]]:
    outcomes: list[tuple[Size, str, tuple[str, bool] | None]] = []
    for case, target in TARGETS[layout]:
        ours, theirs = contest.ours.best(*case, "auto"), target.reference(contest, case)
        outcome = target.judge(ours.microseconds, theirs.microseconds) if ours and theirs else None
        outcomes.append((case, target.text, outcome))
    if layout == "hosts-4":
        overlap = contest.ours.best(*OVERLAP, "auto", mode="overlap")
        hidden = overlap.counters["hidden"] if overlap else None
        outcome = None if hidden is None else (f"{hidden:.0%}", hidden >= LEAST_HIDDEN)
        outcomes.append((OVERLAP, f"{LEAST_HIDDEN:.0%} hidden", outcome))
    return [
        [
            LAYOUTS[layout],
            case_text(case),
            text,
            *((got[0], verdict(got[1])) if got else ("-", "not measured")),
        ]
        for case, text, got in outcomes
    ]


def both_modes(run: Run, case: Size, variant: str) -> str:
    return " / ".join(time_text(run.best(*case, variant, mode=mode)) for mode in ("eager", "graph"))


def time_rows(layout: str, contest: Contest) -> list[list[str]]:
    rows = []
    for case in (SMALL, MEDIUM, LARGE, HALO, SUM):
        chosen = contest.ours.best(*case, "auto")
        if chosen or contest.rivals.rival(*case, "nccl", "mpi"):
            others = [
                time_text(contest.host_mpi(case)),
                time_text(contest.rivals.rival(*case, "mpi")),
                *(both_modes(run, case, "hand-nccl") for run in (contest.rivals, contest.tuned)),
            ]
            ours = [both_modes(contest.ours, case, variant) for variant in ("nccl", "proxy", "auto")]
            rows.append(
                [LAYOUTS[layout], case_text(case), *others, *ours, f"`{chosen.path}`" if chosen else "-"]
            )
    return rows


def overlap_table(contest: Contest) -> str:
    rows = [
        [
            f"`{case.variant}`",
            *(f"{timing.counters[name]:.0f}" for name in ("exchange_us", "kernel_us")),
            f"{timing.microseconds:.0f}",
            f"{timing.counters['hidden']:.0%}",
        ]
        for run in (contest.ours, contest.rivals)
        for case, timing in run.timings.items()
        if case.mode == "overlap"
    ]
    return markdown(["Variant", "Exchange alone", "Kernel alone", "Together", "Hidden"], rows)


def method(contests: list[Contest]) -> str:
    counts = sorted({count for contest in contests for count in contest.launches})
    context = next((contest.ours.context for contest in contests if contest.ours.context), None)
    launches = f"Launches for each median: {' to '.join(map(str, sorted({counts[0], counts[-1]})))}."
    if not context:
        return launches
    return (
        f"One {context['device']}, {context['num_cpus']} CPU cores, NCCL {context['nccl']}, "
        f"{context['mpi']} over UCX. {launches}"
    )


def make_tables(folder: Path) -> dict[str, str]:
    """Nothing, if neither section was measured."""
    contests = {layout: load_contest(folder, layout) for layout in LAYOUTS}
    if not any(contest.launches for contest in contests.values()):
        return {}
    times = [row for layout, contest in contests.items() for row in time_rows(layout, contest)]
    targets = [row for layout, contest in contests.items() for row in target_rows(layout, contest)]
    columns = ["Floor", "GPU-aware MPI", "NCCL", "Tuned NCCL", "`nccl`", "`proxy`", "`auto`", "`auto` chose"]
    parts = [
        method(list(contests.values())) + " Two figures in a cell are eager / in a graph.",
        markdown(["Layout", "Case", *columns], times),
    ]
    return {
        "between-nodes": "\n\n".join(parts),
        "overlap-between-nodes": overlap_table(contests["hosts-4"]),
        "between-targets": markdown(["Layout", "Case", "Target for `auto`", "Figure", "Verdict"], targets),
    }
