"""Makes the tables of docs/performance.md from benchmarks/measure's runs, and judges the speed targets."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import between_nodes
import steps
from compare import crossover_text, markdown, time_text, verdict
from runs import Case, ReportError, Run, load, size_text

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
TRANSPORTS = ("peer", "nccl", "mpi", "staged")
# By ranks, pattern and size.
SPEED_UPS = {(ranks, "ring", size): 2 for ranks in (2, 4) for size in (1 << 10, 64 << 10, 4 << 20)}
SPEED_UPS |= {(4, "halo3d", 128): 3, (8, "pp-pme", 377088): 2}


def cases_of(runs: list[Run]) -> Iterator[tuple[Run, str, int]]:
    return ((run, pattern, size) for run in runs for pattern in run.patterns() for size in run.sizes(pattern))


def case_text(ranks: int, pattern: str, size: int) -> list[str]:
    return [f"`{pattern}` {size_text(pattern, size)}", str(ranks)]


def hardware(run: Run) -> str:
    context = run.context
    return (
        f"One {context['device']}, {context['num_cpus']} CPU cores, NCCL {context['nccl']}, "
        f"{context['mpi']} over UCX."
    )


def speed_ups(runs: list[Run], verdicts: list[list[str]]) -> str:
    rows = []
    unmeasured = dict(SPEED_UPS)
    for run, pattern, size in cases_of(runs):
        ours, rival = run.best(pattern, size, "auto"), run.rival(pattern, size, "nccl", "mpi")
        if not ours or not rival:
            continue
        case, ratio = case_text(run.ranks, pattern, size), rival.microseconds / ours.microseconds
        times = [time_text(run.rival(pattern, size, name)) for name in ("nccl", "mpi")] + [time_text(ours)]
        rows.append([*case, *times, f"{ratio:.2f}"])
        if target := unmeasured.pop((run.ranks, pattern, size), None):
            verdicts.append([*case, f"{target} times as fast", f"{ratio:.2f}", verdict(ratio >= target)])
    verdicts += [
        [*case_text(*case), f"{target} times as fast", "-", "not measured"]
        for case, target in unmeasured.items()
    ]
    return markdown(["Case", "Ranks", "NCCL", "GPU-aware MPI", "`auto`", "Speed-up"], rows)


def overheads(runs: list[Run], verdicts: list[list[str]]) -> str:
    columns = {
        "`nccl`": ("nccl", "eager"),
        "In a graph": ("nccl", "graph"),
        "Registered": ("nccl-registered", "graph"),
        "`mpi`": ("mpi", "eager"),
    }
    rows = []
    for run, pattern, size in cases_of(runs):
        case, cells = case_text(run.ranks, pattern, size), []
        for variant, mode in columns.values():
            ours = run.timings.get(Case(pattern, size, variant, mode))
            best = run.best(pattern, size, f"hand-{variant}", mode=mode)
            if not ours or not best:
                cells += ["-", "-"]
                continue
            cells += [time_text(ours), time_text(best)]
            excess = ours.microseconds - best.microseconds
            target = f"`{variant}`, {mode}: within 5% or 1 µs of the code by hand"
            verdicts.append(
                [*case, target, f"{excess:+.1f} µs", verdict(excess <= max(0.05 * best.microseconds, 1))]
            )
        if set(cells) != {"-"}:
            rows.append([*case, *cells])
    return markdown(["Case", "Ranks", *(title for name in columns for title in (name, "By hand"))], rows)


def tuning(runs: list[Run], verdicts: list[list[str]]) -> str:
    rows = []
    for run, pattern, size in cases_of(runs):
        tuned = run.best(pattern, size, "tuned", mode="eager")
        named = [run.timings.get(Case(pattern, size, name, "eager")) for name in TRANSPORTS]
        best = min(filter(None, named), key=lambda timing: timing.microseconds, default=None)
        if not tuned or not best:
            continue
        case, excess = case_text(run.ranks, pattern, size), tuned.microseconds / best.microseconds - 1
        rows.append(
            [*case, run.context["mps"], *map(time_text, named), f"{time_text(tuned)} (`{tuned.path}`)"]
        )
        verdicts.append([*case, "Tuned within 10% of the best", f"{excess:+.0%}", verdict(excess <= 0.1)])
    return markdown(["Case", "Ranks", "MPS", *(f"`{name}`" for name in TRANSPORTS), "Tuned"], rows)


def profile(runs: list[Run]) -> str:
    rows = []
    for run in runs:
        for variant in ("auto", "nccl", "mpi", "hand-nccl", "hand-mpi"):
            if eager := run.timings.get(Case("halo3d", 128, variant, "eager")):
                phases = [eager.counters[f"{name}_us"] for name in ("pack", "transfer", "unpack", "host")]
                overlap = run.timings.get(eager.case._replace(mode="overlap"))
                hidden = f"{overlap.counters['hidden']:.0%}" if overlap else "-"
                rows.append([f"`{variant}`", *(f"{time:.1f}" if time else "-" for time in phases), hidden])
    return markdown(["Variant", "Pack", "Transfer", "Unpack", "Host", "Hidden behind a kernel"], rows)


def watchdog(runs: list[Run]) -> str:
    rows = []
    for run in runs:
        for case, unwatched in run.timings.items():
            if case.variant == "unwatched" and (watched := run.timings.get(case._replace(variant="auto"))):
                times = [time_text(watched), time_text(unwatched)]
                rows.append([*case_text(run.ranks, case.pattern, case.size), case.mode, *times])
    return markdown(["Case", "Ranks", "Mode", "With the watchdog", "Without"], rows)


def node_tables(folder: Path) -> dict[str, str]:
    runs = [load(path) for path in sorted(folder.glob("*mps-?.json"))]
    if not runs:
        return {}
    under_mps = [run for run in runs if run.context.get("mps") == "yes"]
    if not under_mps:
        raise ReportError(f"{folder} holds no run under MPS")
    verdicts: list[list[str]] = []
    return {
        "hardware": hardware(under_mps[0]),
        "speed-ups": speed_ups(under_mps, verdicts),
        "crossover": crossover_text(under_mps[0], "ring"),
        "overheads": overheads(under_mps, verdicts),
        "tuning": tuning(runs, verdicts),
        "profile": profile(under_mps),
        "watchdog": watchdog(under_mps),
        "targets": markdown(["Case", "Ranks", "Target", "Figure", "Verdict"], verdicts),
    }


def main(folder: Path) -> None:
    """Prints the tables, and copies the page with each between its <!-- NAME --> and <!-- end -->.

    Those of a section that was not measured stay as they are. The page has a place for only a few.
    """
    tables = node_tables(folder) | between_nodes.make_tables(folder) | steps.make_tables(folder)
    if not tables:
        raise ReportError(f"{folder} holds no run of benchmarks/measure")
    print("\n\n".join(f"{name}:\n{table}" for name, table in tables.items()))
    page = re.sub(
        r"<!-- ([a-z-]+) -->.*?<!-- end -->",
        lambda found: (
            f"<!-- {found[1]} -->\n\n{tables[found[1]]}\n\n<!-- end -->" if found[1] in tables else found[0]
        ),
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    (folder / PAGE.name).write_text(page, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: targets.py FOLDER")
    try:
        main(Path(sys.argv[1]))
    except ReportError as error:
        sys.exit(f"targets.py: error: {error}")
