"""Makes the tables of docs/performance.md, with their verdicts, from benchmarks/measure's runs."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import between_nodes
import steps
from compare import crossover_text, markdown, time_text, verdict
from runs import Case, ReportError, Run, Timing, load, size_text

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"
TRANSPORTS = ("peer", "proxy", "nccl", "mpi", "staged")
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


def speed_ups(runs: list[Run]) -> str:
    rows = []
    unmeasured = dict(SPEED_UPS)
    for run, pattern, size in cases_of(runs):
        ours, rival = run.best(pattern, size, "auto"), run.rival(pattern, size, "nccl", "mpi")
        if not ours or not rival:
            continue
        ratio = rival.microseconds / ours.microseconds
        target = unmeasured.pop((run.ranks, pattern, size), None)
        times = [time_text(run.rival(pattern, size, name)) for name in ("nccl", "mpi")] + [time_text(ours)]
        judged = f"{target}, {verdict(ratio >= target)}" if target else ""
        rows.append([*case_text(run.ranks, pattern, size), *times, f"{ratio:.2f}", judged])
    rows += [[*case_text(*case), *"----", f"{target}, not measured"] for case, target in unmeasured.items()]
    return markdown(["Case", "Ranks", "NCCL", "GPU-aware MPI", "`auto`", "Speed-up", "Target"], rows)


def overhead_cell(run: Run, case: Case) -> str:
    """Our time, the plain hand-written one, and any better one. Those that we miss are bold."""
    by_hand = case._replace(variant=f"hand-{case.variant}")
    ours, plain = run.timings.get(case), run.timings.get(by_hand)
    best = run.best(case.pattern, case.size, by_hand.variant, mode=case.mode)
    if not ours or not plain or not best:
        return "-"

    def judged(reference: Timing) -> str:
        allowed = max(1.05 * reference.microseconds, reference.microseconds + 1)
        return time_text(reference) if ours.microseconds <= allowed else f"**{time_text(reference)}**"

    return " / ".join([time_text(ours), *map(judged, [plain] if best is plain else [plain, best])])


def overheads(runs: list[Run]) -> str:
    columns = (("nccl", "eager"), ("nccl", "graph"), ("nccl-registered", "graph"), ("mpi", "eager"))
    rows = []
    for run, pattern, size in cases_of(runs):
        cells = [overhead_cell(run, Case(pattern, size, *column)) for column in columns]
        if set(cells) != {"-"}:
            rows.append([*case_text(run.ranks, pattern, size), *cells])
    return markdown(["Case", "Ranks", "`nccl`", "In a graph", "Registered, in a graph", "`mpi`"], rows)


def tuning(runs: list[Run]) -> str:
    rows = []
    for run, pattern, size in cases_of(runs):
        tuned = run.best(pattern, size, "tuned", mode="eager")
        named = [run.timings.get(Case(pattern, size, name, "eager")) for name in TRANSPORTS]
        best = min(filter(None, named), key=lambda timing: timing.microseconds, default=None)
        if not tuned or not best:
            continue
        times = [time_text(timing) for timing in named]
        excess = tuned.microseconds / best.microseconds - 1
        outcome = [f"{time_text(tuned)} (`{tuned.path}`)", f"{excess:+.0%}, {verdict(excess <= 0.1)}"]
        rows.append([*case_text(run.ranks, pattern, size), run.context["mps"], *times, *outcome])
    return markdown(
        ["Case", "Ranks", "MPS", *(f"`{name}`" for name in TRANSPORTS), "Tuned", "Within 10%"], rows
    )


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
    return {
        "hardware": hardware(under_mps[0]),
        "speed-ups": speed_ups(under_mps),
        "crossover": crossover_text(under_mps[0], "ring"),
        "overheads": overheads(under_mps),
        "tuning": tuning(runs),
        "profile": profile(under_mps),
        "watchdog": watchdog(under_mps),
    }


def main(folder: Path) -> None:
    """Prints the tables, and copies the page with each between its <!-- NAME --> and <!-- end -->.

    Those of a section that was not measured stay as they are.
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
