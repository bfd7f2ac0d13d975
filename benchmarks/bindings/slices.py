"""A periodic 3D halo of doubles beside one of slices and mpi4py. With CuPy that needs a GPU-aware MPI.

The rival keeps its buffers and its requests, and waits for the GPU once. Both are checked, and timed in
turns.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable

from mpi4py import MPI

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("library", choices=["numpy", "cupy"])
parser.add_argument("--cells", type=int, default=128, help="of each rank, on each axis")
arguments = parser.parse_args()
xp = importlib.import_module(arguments.library)

import halocline as hc  # noqa: E402

hc.init(device="cpu" if arguments.library == "numpy" else "gpu")
comm = hc.Communicator()
ranks = MPI.Compute_dims(comm.size, 3)
cart = MPI.COMM_WORLD.Create_cart(ranks, [True] * 3, reorder=False)
grid = hc.Grid(comm, [arguments.cells * each for each in ranks], periodic=True, ranks=ranks)
u = xp.zeros(grid.shape)
halo = hc.Halo(grid, u)

before, after = [], []
requests: list[MPI.Prequest] = []
for axis in range(3):
    for step, edge, ghost in ((1, -2, 0), (-1, 1, -1)):
        sent, received = (u[(*grid.local[:axis], layer, *grid.local[axis + 1 :])] for layer in (edge, ghost))
        source, target = cart.Shift(axis, step)
        if target == cart.rank:
            after.append((received, sent))
            continue
        outbox, inbox = xp.empty(sent.shape), xp.empty(sent.shape)
        before.append((outbox, sent))
        after.append((received, inbox))
        tag = len(requests)
        requests += [cart.Recv_init(inbox, source, tag), cart.Send_init(outbox, target, tag)]


def by_slices() -> None:
    for to, face in before:
        to[...] = face
    comm.synchronize(0)
    MPI.Prequest.Startall(requests)
    MPI.Request.Waitall(requests)
    for to, face in after:
        to[...] = face


def by_halocline() -> None:
    halo.exchange(u)


def seconds(exchange: Callable[[], None], calls: int = 50) -> float:
    comm.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        exchange()
    comm.synchronize(0)
    return float(cart.allreduce(time.perf_counter() - start, MPI.MAX)) / calls


results = []
for way in (by_slices, by_halocline):
    u[...] = -1
    u[grid.local] = xp.arange(arguments.cells**3).reshape([arguments.cells] * 3) * comm.size + comm.rank
    way()
    results.append(u.copy())
if not (results[0] == results[1]).all():
    raise RuntimeError("the two ways give different ghosts")

rounds = [(seconds(by_slices), seconds(by_halocline)) for _ in range(11)]
rival, ours = (statistics.median(times) * 1e6 for times in zip(*rounds, strict=True))
if comm.rank == 0:
    print(f"slices {rival:.1f} us, halocline on {halo.info.route} {ours:.1f} us: {rival / ours:.2f} times")
