"""Arrays that the caller lets go of, current streams, and other threads."""

import array
import ctypes
import os
import tempfile
import threading
import time
import unittest
import weakref
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from support import BEFORE, LIBRARY, NEXT, RANK, RANKS, Case, CudaArray, Mirror, comm, cuda, hc, xp, zeros


class Lifetimes(Case):
    def setUp(self):
        self.grid = hc.Grid(comm, 4 * RANKS, periodic=True)
        self.halo = hc.Halo(self.grid, zeros(6))

    def test_a_started_exchange_keeps_its_arrays(self):
        u = zeros(6)
        alive = weakref.ref(u)
        self.halo.start(u)
        del u
        self.assertIsNotNone(alive())
        u = alive()
        self.halo.finish()
        del u
        # On a GPU it may still be running.
        self.assertEqual(alive() is None, comm.gpu is None)
        self.halo.close()
        self.assertIsNone(alive())

    def test_old_arrays_are_let_go(self):
        seen = []
        for _ in range(20):
            u = Mirror(np.zeros(6))
            self.halo.exchange(u.array)
            u.read()
            seen.append(weakref.ref(u.array))
        self.assertLessEqual(sum(each() is not None for each in seen), 5)

    def test_a_transfer_keeps_its_arrays(self):
        arrived = Mirror(np.zeros(2))
        messages = [
            hc.send(Mirror(np.full(2, RANK + 0.5)).array, (RANK - 1) % RANKS),
            hc.receive(arrived.array, NEXT),
        ]
        transfer = hc.Transfer(comm, messages)
        del messages
        litter = [zeros(2) for _ in range(50)]
        transfer.exchange()
        self.assert_equal(arrived.read(), [NEXT + 0.5] * 2)
        del litter

    @unittest.skipUnless(LIBRARY == "numpy", "it needs host memory")
    def test_a_buffer_cannot_grow_during_an_exchange(self):
        u = array.array("d", [RANK] * 6)
        self.halo.start(u)
        self.assertRaises(BufferError, u.append, 0)
        self.halo.finish()
        u.append(0)
        self.assertEqual(u[5], NEXT)

    @unittest.skipUnless(LIBRARY == "numpy" and RANKS > 1, "it needs a neighbour, and a call that waits")
    def test_other_threads_run_during_a_wait(self):
        """Rank 0 cannot return before the others have begun, and they wait for a file that its thread
        removes."""
        path = np.zeros(1, np.int64)
        path[0] = os.getpid() if RANK == 0 else 0
        hc.AllReduce(comm, path).run(path)
        gate = Path(tempfile.gettempdir()) / f"halocline-gate-{path[0]}"
        errors = []

        def open_gate():
            # An empty list of arrays never reaches MPI, whichever thread is first.
            while not any("another thread" in error for error in errors):
                time.sleep(0.01)
                try:
                    self.halo.exchange()
                except hc.UsageError as error:
                    errors.append(str(error))
            gate.unlink()

        if RANK == 0:
            gate.touch()
        comm.barrier()
        thread = threading.Thread(target=open_gate, daemon=True)
        if RANK == 0:
            thread.start()
        while RANK > 0 and gate.exists():
            time.sleep(0.01)
        u = np.full(6, RANK + 0.5)
        while u[5] != NEXT + 0.5:
            with suppress(hc.UsageError):
                self.halo.exchange(u)
        self.assertFalse(gate.exists())

    @unittest.skipIf(comm.gpu is None or LIBRARY == "torch", "it needs a GPU, and streams that get destroyed")
    def test_a_new_stream_for_each_exchange(self):
        """A stream may get the handle of one that was destroyed with its exchange still queued."""
        fields = [Mirror(np.full(6, 100.0 * step + RANK)) for step in range(12)]
        fields[-1].read()
        for step, u in enumerate(fields):
            with new_stream():
                self.halo.exchange(u.array) if step % 3 else (self.halo.start(u.array), self.halo.finish())
        self.halo.close()
        for step, u in enumerate(fields):
            self.assert_equal(u.read()[[0, 5]], [100 * step + BEFORE, 100 * step + NEXT])

    @unittest.skipIf(comm.gpu is None, "it needs a GPU")
    def test_the_current_stream_is_used(self):
        """Only work on the current stream gets into a capture of it."""
        u = Mirror(np.full(6, RANK + 0.5))
        try:
            halo = hc.Halo(self.grid, u.array, capturable=True)
        except hc.SetupError:
            self.skipTest("this transport cannot be captured")
        alive = weakref.ref(u.array)
        launch = captured(lambda: (halo.start(u.array), halo.finish()))
        self.assertEqual(u.read()[5], RANK + 0.5)
        launch()
        self.assertEqual(u.read()[5], NEXT + 0.5)
        u.array = None
        for _ in range(10):
            other = zeros(6)
            halo.exchange(other)
        self.assertIsNotNone(alive())

    @unittest.skipIf(comm.gpu is None, "it needs a GPU")
    def test_a_graph_outlives_the_object_of_its_plan(self):
        u = Mirror(np.full(6, RANK + 0.5))
        try:
            halos = [hc.Halo(self.grid, u.array, capturable=True)]
        except hc.SetupError:
            self.skipTest("this transport cannot be captured")
        launch = captured(lambda: halos[0].exchange(u.array))
        halos.clear()
        launch()
        self.assertEqual(u.read()[5], NEXT + 0.5)


@contextmanager
def new_stream():
    if LIBRARY == "cupy":
        with xp.cuda.Stream(non_blocking=True):
            yield
        return
    stream = ctypes.c_void_p()
    cuda("cudaStreamCreateWithFlags", ctypes.byref(stream), 1)
    CudaArray.stream = stream.value
    yield
    CudaArray.stream = None
    cuda("cudaStreamDestroy", stream)


def captured(work):
    """Returns a function that launches the graph."""
    if LIBRARY == "torch":
        graph = xp.cuda.CUDAGraph()
        with xp.cuda.graph(graph):
            work()
        return graph.replay
    if LIBRARY == "cupy":
        with xp.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            work()
            return stream.end_capture().launch
    stream, graph, ready = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    cuda("cudaStreamCreateWithFlags", ctypes.byref(stream), 1)
    cuda("cudaStreamBeginCapture", stream, 0)
    CudaArray.stream = stream.value
    work()
    CudaArray.stream = None
    cuda("cudaStreamEndCapture", stream, ctypes.byref(graph))
    cuda("cudaGraphInstantiateWithFlags", ctypes.byref(ready), graph, ctypes.c_ulonglong(0))
    return lambda: cuda("cudaGraphLaunch", ready, stream)
