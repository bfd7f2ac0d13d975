#!/usr/bin/env python3
"""Runs on the stand-in what the examples do only on GPUs."""

from jobs import Case, check_cases


def fallback(title, transport, *reasons, **variables):
    patterns = (*reasons, f"transport {transport}, 0 wrong messages")
    return Case(f"the fallback {title}", (3, "halocline-example-fallback"), variables, patterns)


def port(version, ranks):
    command = (ranks, f"halocline-test-porting-{version}")
    node = {"STAND_IN_TOUCHABLE": 1, "STAND_IN_MULTIPROCESSORS": 1, "seconds": 100}
    return Case(f"{version} the port, {ranks} ranks", command, node, ("100 steps, 0 wrong cells",))


CASES = [
    fallback("is not needed", "nccl", STAND_IN_MPI="aware"),
    fallback("to GPU-aware MPI", "mpi", "not nccl: .*share", STAND_IN_GPUS=1, STAND_IN_MPI="aware"),
    fallback("to host staging", "staged", "not nccl: .*share", "not mpi: .*GPU", STAND_IN_GPUS=1),
    *(port(version, ranks) for version in ("before", "after") for ranks in (1, 3)),
]

if __name__ == "__main__":
    check_cases(CASES, side_by_side=2)
