#!/usr/bin/env python3
"""Tests the stand-in itself: it catches what it promises to, and otherwise acts like CUDA and NCCL."""

from jobs import FAULT, Case, check_cases

AWARE = {"STAND_IN_MPI": "aware"}
HIDDEN = {"STAND_IN_CGROUP": ["0", "1"]}
MASKED = {"CUDA_VISIBLE_DEVICES": ["0", "1"]}


def case(processes, name, *patterns, fails=False, **variables):
    title = " ".join([name, *(f"{key}={value}" for key, value in variables.items())])
    return Case(title, (processes, "halocline-test-stand-in", name), variables, patterns, fails)


def fault(processes, name, words, **variables):
    return case(processes, name, f"(?m)^{FAULT} .*{words}", fails=True, **variables)


def injection(wanted, outcome, call):
    patterns = (f"process 1: {outcome}".replace(".", r"\."), r"process 0: \.{5}", f"process 1 fails {call} ")
    return case(2, "five-calls", *patterns, STAND_IN_FAIL=wanted, STAND_IN_FAIL_RANK=1)


LEAKS = "1 MPI communicators, 1 NCCL communicators, 1 allocations, 1 events, 1 mappings, 1 streams"

CASES = [
    fault(1, "launch-elsewhere", "wrong device: a launch on a stream of GPU 0 while GPU 1"),
    fault(1, "record-elsewhere", "wrong device: an event of GPU 0"),
    fault(2, "close-elsewhere", "wrong device: a mapping opened on GPU 1 is closed on GPU 2"),
    fault(2, "write-elsewhere", "wrong device: a copy on GPU 2 goes through a mapping opened on GPU 1"),
    fault(1, "touch-another-gpu", "wrong device: store_kernel on GPU 1 cannot reach memory of GPU 0"),
    fault(1, "free-from-new-thread", "stray context on GPU 0: it never had"),
    fault(1, "free-from-new-thread", "stray context on GPU 0: this process was to", STAND_IN_CONTEXTS=1),
    fault(2, "group-from-new-thread", "process 1: stray context on GPU 0"),
    fault(1, "overrun", "out of bounds: store_kernel"),
    fault(1, "use-after-free", "out of bounds: store_kernel"),
    fault(2, "nccl-overrun", "out of bounds: NCCL touches 516 bytes"),
    fault(1, "foreign-kernel", "only the library's own kernels, not .*foreign_kernel"),
    fault(2, "free-while-open", "freed while another process has it open"),
    fault(2, "two-threads", "two threads are inside one NCCL communicator"),
    fault(2, "exit-inside-nccl", "still inside NCCL at exit, in ncclSend"),
    fault(2, "capture-unlike-ends", "not alike"),
    fault(2, "capture-at-old-address", "address of an earlier captured allocation"),
    case(2, "capture-unlike-ends", NCCL_GRAPH_REGISTER=0),
    case(2, "capture-at-old-address", NCCL_GRAPH_REGISTER=0),
    fault(1, "mpi-elsewhere", "MPI is given memory of GPU 0 while GPU 1", **AWARE),
    fault(2, "mpi-on-two-gpus", "two GPUs in one process", **AWARE),
    case(2, "mpi-to-other-process", "stand-in MPI aborts", fails=True, **AWARE, **HIDDEN),
    case(2, "mpi-to-other-process", **AWARE, **HIDDEN, HALOCLINE_NODE=["a", "b"]),
    case(2, "mpi-to-other-process", **AWARE, **MASKED),
    fault(2, "leak-one-of-each", f"leak of {LEAKS}", STAND_IN_LEAKS=[0, 1]),
    fault(1, "leak-at-a-point", "leak of 2 allocations"),
    case(1, "contexts", STAND_IN_CONTEXTS="0,1,2"),
    case(1, "list-gpus", r"a0 a1\+ a2\+ a3\+ mps 0"),
    case(1, "list-gpus", r"a0 a1 a2\+ mps 1", STAND_IN_GPUS=3, STAND_IN_REACH="101,010,101", STAND_IN_MPS=1),
    case(1, "list-gpus", r"^a3 a1\+ mps", STAND_IN_CGROUP="1,2,3", CUDA_VISIBLE_DEVICES="2,GPU-a15d,7,1"),
    case(2, "exclusive", STAND_IN_EXCLUSIVE="{folder}/owners", STAND_IN_CONTEXTS="0,1"),
    case(2, "open-by-ipc", "arrived", **MASKED),
    case(2, "open-by-ipc", "cudaErrorInvalidValue", **HIDDEN),
    case(2, "open-by-ipc", "cudaErrorPeerAccessUnsupported", **MASKED, STAND_IN_REACH="10,01"),
    case(1, "allocations"),
    case(1, "graphs"),
    case(2, "nccl", STAND_IN_DESTROY_WAITS=1),
    injection("3", "..x..", "ncclGetUniqueId"),
    injection("2+", ".xxxx", "cudaGetDevice"),
    injection("cudaGetDevice:2", "...x.", "cudaGetDevice"),
    injection("cudaGetDevice+", ".x.xx", "cudaGetDevice"),
]

if __name__ == "__main__":
    check_cases(CASES)
