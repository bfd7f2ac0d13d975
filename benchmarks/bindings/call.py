"""See call.cpp. Its argument is numpy, cupy or torch."""

import importlib
import sys
import time

BATCHES, CALLS = 500, 200
xp = importlib.import_module(sys.argv[1])

import halocline as hc  # noqa: E402

comm = hc.Communicator()
grid = hc.Grid(comm, (4, 4, 4), periodic=True)
u = xp.zeros(grid.shape, dtype=xp.float64, **({"device": comm.gpu} if sys.argv[1] == "torch" else {}))
halo = hc.Halo(grid, u)
least = 1.0
for _ in range(BATCHES):
    start = time.perf_counter()
    for _ in range(CALLS):
        halo.exchange(u)
    least = min(least, (time.perf_counter() - start) / CALLS)
    comm.synchronize(0)
print(f"Python with {sys.argv[1]} {least * 1e9:.0f} ns")
