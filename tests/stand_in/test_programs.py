#!/usr/bin/env python3
"""What the doctor, the benchmark and the solver say of their transports, on two nodes of two GPUs."""

import shutil

from jobs import Case, built, check_cases
from test_suites import TRANSPORTS

NODES = {
    "HALOCLINE_NODE": ["a", "a", "b", "b"],
    "STAND_IN_MPI": "aware",
    "HALOCLINE_TIMEOUT": 60,
    "seconds": 100,
}
# Which transport auto takes between nodes can be a matter of timing.
BETWEEN = "(nccl|proxy|mpi|staged)"
MIXED = rf"peer \+ {BETWEEN}"
KEYS = f'"transport":"peer","transport_between_nodes":"{BETWEEN}"'


def without_own_kernels(program, *arguments):
    """The stand-in runs only the library's kernels, so these programs compute nothing."""
    preload = f"LD_PRELOAD={built('libhalocline-test-skip-kernels.so')}:{built('libhalocline-stand-in.so')}"
    return (4, shutil.which("env"), preload, built(program), *arguments)


BENCH = ("--bytes=8", "--benchmark_min_time=0.00001", "--json")

CASES = [
    Case(
        "the doctor",
        (4, "halocline-doctor", "--json"),
        NODES,
        (
            f"chose {MIXED}, {MIXED}, {MIXED}",
            f"as {MIXED}, {MIXED}, {MIXED}",
            KEYS,
            *(f'"name":"{name}","outcome":"works"' for name in TRANSPORTS),
        ),
    ),
    Case(
        "the doctor, asked for proxy on one core",
        (2, "halocline-doctor", "--transport=proxy"),
        NODES | {"HALOCLINE_NODE": ["a", "b"], "STAND_IN_CORES": 1},
        ("proxy +works .*auto passes it over: its thread needs a spare core",),
    ),
    Case(
        "the benchmark's variants",
        (4, "halocline-bench", "--bytes=8", "--benchmark_list_tests", "--benchmark_filter=^ring"),
        NODES,
        (
            *(f"ring/8/{name}/eager" for name in TRANSPORTS),
            *(f"ring/8/{name}/graph" for name in TRANSPORTS if name not in ("mpi", "staged")),
        ),
    ),
    Case(
        "the solver",
        without_own_kernels(
            "halocline-jacobi", "--nx=32", "--ny=32", "--iters=2", "--tol=0", "--depth=1", "--json"
        ),
        NODES,
        (f"transport {MIXED}: ", KEYS),
    ),
    Case(
        "the benchmark",
        without_own_kernels("halocline-bench", *BENCH, "--benchmark_filter=^ring/8/auto/graph"),
        NODES,
        (f'"label": "{MIXED}"', '"mpi_started_by": "Runtime"', "NCCL_GRAPH_REGISTER=0"),
    ),
    # NCCL then registers what it captures, and the second case would get the addresses of the first.
    Case(
        "the benchmark's rivals at their defaults",
        without_own_kernels(
            "halocline-bench",
            *BENCH,
            "--plain-mpi-init",
            "--benchmark_filter=^(ring|bandwidth)/8/hand-nccl/graph",
        ),
        NODES,
        ('"gpus": "4"', '"mpi_started_by": "MPI_Init"', r'"variables": "(?![^"]*NCCL_)'),
    ),
]

if __name__ == "__main__":
    check_cases(CASES, side_by_side=2)
