#!/usr/bin/env python3
"""Runs the source of the kernels of update, for_each and HaloKernel on the stand-in's emulator."""

from jobs import Case, check_cases

PROGRAM = ("halocline-test-step-emulated", "--reporter=compact")
# So few blocks are resident that a kernel which needs all of its blocks at once would hang.
NODE = {
    "STAND_IN_TOUCHABLE": 1,
    "STAND_IN_MULTIPROCESSORS": 4,
    "STAND_IN_MPI": "aware",
    "STAND_IN_CORES": 8,
    "NCCL_MULTI_RANK_GPU_ENABLE": 1,
    "HALOCLINE_TIMEOUT": 100,
    "seconds": 250,
}
FAST_MPI = NODE | {
    "HALOCLINE_TEST_TRANSPORTS": "auto",
    "HALOCLINE_TEST_TILINGS": 3,
    "HALOCLINE_TEST_EXCHANGES": 20,
    "HALOCLINE_LOG": 1,
}
PASSED = r"All tests passed|test cases: .* passed"
NO_TRANSPORT_SKIPPED = r"(?s)\A(?!.*skipped: '(?!the transport blocks the host|needs \d ranks))"
WITHOUT = "~[mixed]~[for-each]"


def suite(title, ranks, tests, **variables):
    return Case(title, (ranks, *PROGRAM, tests), NODE | variables, (PASSED, NO_TRANSPORT_SKIPPED))


def ending(title, tests, report, **variables):
    short = {"HALOCLINE_TIMEOUT": 8, "HALOCLINE_TRANSPORT": "peer"}
    patterns = (report, r"(?s)\A(?!.*the job went on)")
    return Case(title, (2, *PROGRAM, tests), NODE | short | variables, patterns, fails=True)


MISCOUNT = "rank 1 .*got 'a HaloKernel must deliver each boundary cell once"
CASES = [
    suite("peer, 3 ranks", 3, WITHOUT, HALOCLINE_TEST_TRANSPORTS="peer"),
    suite("peer, 2 ranks", 2, WITHOUT, HALOCLINE_TEST_TRANSPORTS="peer"),
    suite("proxy", 2, WITHOUT, HALOCLINE_TEST_TRANSPORTS="proxy"),
    suite("one rank", 1, "~[mixed]", HALOCLINE_TEST_TILINGS=5),
    suite("nccl and staged", 2, WITHOUT, HALOCLINE_TEST_TRANSPORTS="nccl,staged", HALOCLINE_TEST_TILINGS=5),
    suite("peer + proxy", 3, "[mixed]", HALOCLINE_DISABLE="nccl,mpi,staged"),
    suite("peer + nccl", 4, "[mixed]", HALOCLINE_DISABLE="proxy"),
    Case(
        "proxy beside a fast MPI",
        (2, *PROGRAM, "[update]~[several]~[mixed],[own-kernel]"),
        FAST_MPI | {"HALOCLINE_NODE": ["a", "b"], "HALOCLINE_DISABLE": "nccl,mpi", "STAND_IN_SLOW": "kernel"},
        (PASSED, "Graphs take proxy"),
    ),
    Case(
        "peer + nccl beside a fast MPI, where only some ranks have a neighbour on another node",
        (3, *PROGRAM, "[own-kernel]"),
        FAST_MPI
        | {"HALOCLINE_NODE": ["a", "a", "b"], "HALOCLINE_DISABLE": "proxy,mpi", "STAND_IN_SLOW": "nccl"},
        (PASSED, "Graphs take peer . nccl"),
    ),
    Case(
        "the wave program",
        (4, "halocline-test-wave-emulated", "--cells", 275, "--steps", 5, "--own-kernel"),
        NODE,
        ("5 steps on peer",),
    ),
    ending("a cell is omitted", "[mistake]", MISCOUNT, HALOCLINE_TEST_MISTAKE=1),
    ending("a cell is delivered twice", "[mistake]", MISCOUNT, HALOCLINE_TEST_MISTAKE=2),
    ending("a signal is omitted", "[mistake]", "rank 1 .*has waited.*rank 1", HALOCLINE_TEST_MISTAKE=3),
    ending("the wait is omitted", "[mistake]", MISCOUNT, HALOCLINE_TEST_MISTAKE=4),
    ending("signal and wait are omitted", "[mistake]", MISCOUNT, HALOCLINE_TEST_MISTAKE=5),
    ending("one cell is delivered in place of another", "[mistake]", MISCOUNT, HALOCLINE_TEST_MISTAKE=6),
    ending("a rank skips an update", "[skipped-update]", r"rank 0 .*has waited.*waiting for rank 1"),
]

if __name__ == "__main__":
    check_cases(CASES, side_by_side=2)
