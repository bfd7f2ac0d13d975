"""Arrays that only a plan holds, whose results are lost, and temporary views, whose results count."""

import array
import sys
import unittest

import numpy as np
from support import BEFORE, IS_LAST, LIBRARY, NEXT, RANK, RANKS, Case, Mirror, comm, hc, xp

COPY = "a temporary copy"
needs_calls = unittest.skipIf(sys.version_info < (3, 11), "Python 3.10 keeps a reference to each argument")


@unittest.skipIf(LIBRARY == "cuda", "the bare CUDA array interface does not say who owns the memory")
class Copies(Case):
    def setUp(self):
        self.mirror = Mirror(100.0 * RANK + np.arange(12))
        self.x = self.mirror.array
        self.grid = hc.Grid(comm, 4 * RANKS, periodic=True)
        self.halo = hc.Halo(self.grid, self.x[:6])

    def test_a_receive(self):
        x = self.x
        with self.refused(hc.SetupError, f"message 1 receives into {COPY}"):
            hc.Transfer(comm, [hc.send(x[4:6], NEXT), hc.receive(x[[0, 2]] if IS_LAST else x[:2], BEFORE)])

    def test_a_send_runs_once(self):
        x = self.x
        transfer = hc.Transfer(comm, [hc.send(x[[5, 7]], NEXT), hc.receive(x[:2], BEFORE)])
        transfer.exchange()
        self.assert_equal(self.mirror.read()[:2], [100 * BEFORE + 5, 100 * BEFORE + 7])
        with self.refused(hc.UsageError, "the same old values again"):
            transfer.start()

    @needs_calls
    def test_every_call_that_writes(self):
        x, six, halo = self.x, [0, 2, 4, 6, 8, 10], self.halo
        add, move = hc.AllReduce(comm, x[:6]), hc.Redistribution(self.grid, x[:6], self.grid, x[6:])
        for number, call in (
            (0, lambda: halo.exchange(x[six])),
            (0, lambda: halo.start(2 * x[:6])),
            (0, lambda: halo.accumulate(hc.Field(x[six]))),
            (0, lambda: add.run(x[six])),
            (1, lambda: add.start(x[:6], out=x[six])),
            (1, lambda: move.exchange(x[:6], x[six])),
            (1, lambda: move.start([x[:6]], [x[six]])),
        ):
            with self.refused(hc.UsageError, f"array {number} is {COPY}"):
                call()

    @needs_calls
    @unittest.skipUnless(LIBRARY == "numpy", "it needs host memory")
    def test_a_view_of_a_copy_and_a_slice_that_is_one(self):
        numbers = array.array("d", range(12))
        with self.refused(hc.UsageError, COPY):
            self.halo.exchange(self.x.copy()[:6])
        with self.refused(hc.UsageError, COPY):
            self.halo.exchange(numbers[:6])

    def test_what_can_be_read_is_taken(self):
        x = self.x
        self.halo.exchange(x[:6])
        self.halo.exchange(hc.Field(x[6:]))
        ghosts = [100 * BEFORE + 4, 100 * NEXT + 1, 100 * BEFORE + 10, 100 * NEXT + 7]
        self.assert_equal(self.mirror.read()[[0, 5, 6, 11]], ghosts)
        # Each of these has one reference only, but that is the caller's.
        named, field, listed, packed = x[:6] + 0, hc.Field(x[:6] + 0), [x[:6] + 0], (x[:6] + 0,)
        self.halo.exchange(named)
        self.halo.exchange(field)
        self.halo.exchange(*listed)
        self.halo.exchange(*packed)
        hc.AllReduce(comm, named).run(named)
        hc.Redistribution(self.grid, named, self.grid, listed).exchange(named, listed)
        # A copy that is only read, and one without elements.
        hc.AllReduce(comm, x[:2]).run(x[[2, 4]], x[:2])
        self.assert_equal(self.mirror.read()[:2], 50 * RANKS * (RANKS - 1) + RANKS * np.array([2, 4]))
        hc.AllReduce(comm, x[:0]).run(x[:0] + 0)

    @unittest.skipUnless(LIBRARY == "torch" and comm.gpu is None, "it is about PyTorch on the CPU")
    def test_a_tensor_that_shares_its_memory_without_a_base(self):
        u, weights = np.full(6, RANK + 0.5), xp.zeros(6, dtype=xp.float64, requires_grad=True)
        (weights * (RANK + 0.5)).sum().backward()
        own = xp.tensor(u)
        self.halo.exchange(xp.from_numpy(u))
        self.halo.exchange(weights.grad)
        self.halo.exchange(own.data)
        self.assert_equal([u[5], weights.grad[5], own[5]], NEXT + 0.5)


@unittest.skipIf(LIBRARY == "cuda", "the bare CUDA array interface does not say who owns the memory")
class Rebinding(Case):
    def new(self):
        return Mirror(100.0 * RANK + np.arange(6)).array + 0

    def test_a_send(self):
        for part in (lambda a: a, lambda a: a[:], hc.Field):
            a, b, c = self.new(), self.new(), self.new()
            # The list outlives the set-up, and has one message twice.
            messages = [*2 * [hc.send(part(a), NEXT)], hc.receive(b, BEFORE), hc.receive(c, BEFORE)]
            transfer = hc.Transfer(comm, messages)
            for step in (1, 2):
                a += 1
                transfer.exchange()
                self.assertEqual(float(c[5]), 100 * BEFORE + 5 + step)
            a = a + 1
            with self.refused(hc.UsageError, "sends an array that nothing else refers to"):
                transfer.exchange()

    def test_views_of_one_array_while_any_has_a_name(self):
        u = self.new()
        transfer = hc.Transfer(comm, [hc.send(u[4:5], NEXT), hc.receive(u[:1], BEFORE)])
        other = u[:2]
        u = u + 1
        transfer.exchange()
        transfer.exchange()
        self.assertEqual(float(other[0]), 100 * BEFORE + 4)
        del other
        with self.refused(hc.UsageError, "receives into an array that nothing else refers to"):
            transfer.exchange()

    def test_finish(self):
        u = self.new()
        halo = hc.Halo(hc.Grid(comm, 4 * RANKS, periodic=True), u)
        for part in (lambda a: a, lambda a: a[:]):
            halo.start(part(u))
            u = u * 1
            with self.refused(hc.UsageError, "the result is lost"):
                halo.finish()
        u = self.new()
        halo.start(u[:])
        halo.finish()
        self.assertEqual(float(u[5]), 100 * NEXT + 1)
        halo.close()  # on a GPU it holds the arrays of its last calls
        transfer = hc.Transfer(comm, [hc.send(self.new(), NEXT), hc.receive(u, BEFORE)])
        transfer.start()
        u = u * 1
        with self.refused(hc.UsageError, "the data is lost"):
            transfer.finish()

    def test_a_source_may_go_once_it_is_started(self):
        a, total = self.new(), self.new()
        add = hc.AllReduce(comm, a)
        add.start(a, total)
        a = a + 1
        add.finish()
        self.assertEqual(float(total[1]), 50 * RANKS * (RANKS - 1) + RANKS)

    def test_one_plan_may_hand_an_array_to_another(self):
        a, between, c = self.new(), self.new(), self.new()
        first = hc.Transfer(comm, [hc.send(a, NEXT), hc.receive(between, BEFORE)])
        second = hc.Transfer(comm, [hc.send(between, BEFORE), hc.receive(c, NEXT)])
        del between
        for step in (1, 2):
            a += 1
            first.exchange()
            second.exchange()
            self.assertEqual(float(c[0]), 100 * RANK + step)
