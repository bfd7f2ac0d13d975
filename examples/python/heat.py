"""The heat equation on a periodic 2D grid. Each rank checks its cells against a serial solution.

mpiexec -n 4 python heat.py [--library numpy|cupy|torch] [--graph]
"""

import argparse
import importlib
from typing import Any

import numpy

ROWS, COLUMNS, STEPS = 61, 47, 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--library", choices=["numpy", "cupy", "torch"], default="numpy")
parser.add_argument("--graph", action="store_true", help="replay the steps as a CUDA graph")
arguments = parser.parse_args()
# Before halocline, so that it gets the NCCL that it came with.
xp = importlib.import_module(arguments.library)

import halocline as hc  # noqa: E402

hc.init(device="cpu" if xp is numpy else "auto")
comm = hc.Communicator()
if arguments.graph and comm.gpu is None:
    parser.error("--graph needs a GPU, and CuPy or PyTorch")
grid = hc.Grid(comm, cells=(ROWS, COLUMNS), halo=1, periodic=True)

row, column = (each + 1 for each in numpy.ogrid[grid.owned])
first = numpy.zeros(grid.shape)
first[grid.local] = (7 * row + 13 * column) % 31 / 31
place = {"device": comm.gpu} if arguments.library == "torch" else {}
u, v = xp.asarray(first, **place), xp.asarray(first.copy(), **place)
halo = hc.Halo(grid, u, capturable=arguments.graph)


def step(old: Any, new: Any) -> None:  # noqa: ANN401
    halo.exchange(old)
    around = (old[:-2, 1:-1] + old[2:, 1:-1]) + (old[1:-1, :-2] + old[1:-1, 2:])
    new[1:-1, 1:-1] = 0.5 * old[1:-1, 1:-1] + 0.125 * around


def two_steps() -> None:
    step(u, v)
    step(v, u)


# The first ones also load the kernels, which cannot happen in a capture.
two_steps()
advance = two_steps
if arguments.graph and arguments.library == "torch":
    graph = xp.cuda.CUDAGraph()
    with xp.cuda.graph(graph):
        two_steps()
    advance = graph.replay
elif arguments.graph:
    with xp.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        two_steps()
        advance = stream.end_capture().launch
for _ in range(STEPS // 2 - 1):
    advance()

# The same steps on the whole grid, without the library.
serial = numpy.fromfunction(lambda i, j: (7 * (i + 1) + 13 * (j + 1)) % 31 / 31, (ROWS, COLUMNS))
for _ in range(STEPS):
    serial = 0.5 * serial + 0.125 * sum(numpy.roll(serial, way, axis) for way in (-1, 1) for axis in (0, 1))
own = numpy.array(u[grid.local].tolist())
numpy.testing.assert_allclose(own, serial[grid.owned], rtol=1e-12)

# A checksum of every cell's bits and place. As a sum of integers it is the same on any number of ranks.
bits = own.view(numpy.int64)
total = xp.asarray(numpy.array([(bits % 1000000007 * (row * COLUMNS + column)).sum()]), **place)
hc.AllReduce(comm, total).run(total)
if comm.rank == 0:
    print("checksum", total.item())
