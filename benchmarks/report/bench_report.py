"""Turns runs of halocline-bench into tables and a plot of NCCL against MPI against auto."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from compare import comparison, every_case
from plot import plot
from runs import ReportError, load
from steps import WITHOUT_RIVAL, variants_of


def report(arguments: argparse.Namespace) -> None:
    runs = [load(path) for path in arguments.runs]
    panels = [
        (run, pattern)
        for run in runs
        for pattern in run.patterns()
        if not arguments.pattern or pattern in arguments.pattern
    ]
    for run, pattern in panels:
        summary = variants_of if pattern in WITHOUT_RIVAL else comparison
        table = (every_case if arguments.all else summary)(run, pattern)
        print(f"### {pattern}: {run.title}\n\n{table}\n")
    if failures := [failure for run in runs for failure in run.failures]:
        raise ReportError("these cases failed:\n  " + "\n  ".join(failures))
    if not panels:
        raise ReportError("there are no times" + (" of that pattern" if arguments.pattern else ""))
    if arguments.plot:
        plot(panels, arguments.plot)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench-report", description=__doc__)
    parser.add_argument("runs", metavar="RUN.json", nargs="+", type=Path, help="written by --benchmark_out")
    parser.add_argument("--plot", metavar="F.png", type=Path, help="also draw the comparison")
    parser.add_argument("--pattern", action="append", help="only this pattern, such as ring; may be repeated")
    parser.add_argument("--all", action="store_true", help="list every case with its counters")
    try:
        report(parser.parse_args())
    except ReportError as error:
        print(f"bench-report: error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
