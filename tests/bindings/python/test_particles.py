"""Migrations, particle halos and PME channels, against all particles in one array."""

import itertools
import unittest

import numpy as np
from support import LIBRARY, RANK, RANKS, Case, CudaArray, Mirror, comm, hc, mirrored, xp

BOX = np.array([6.0, 5.0, 4.0])


def on_host(array):
    """A NumPy copy of an array of the library under test."""
    return (
        np.array(array) if LIBRARY == "numpy" else array.get() if LIBRARY == "cupy" else array.cpu().numpy()
    )


class Migrations(Case):
    def test_random_destinations(self):
        plan = None
        for step, dtype in enumerate((np.int64, np.int32, np.int32)):
            draws = [np.random.default_rng([step, rank]) for rank in range(RANKS)]
            xs = [each.random((each.integers(0, 40) * (rank != step), 3)) for rank, each in enumerate(draws)]
            ranks = [
                each.choice([*range(RANKS), hc.DISCARD], len(x)) for each, x in zip(draws, xs, strict=True)
            ]
            old = mirrored(xs[RANK]), mirrored((100 * xs[RANK][:, 0]).astype(np.int16))
            destinations = mirrored(ranks[RANK].astype(dtype)).array
            plan.replan(destinations) if plan else (
                plan := hc.Migration(comm, destinations, old[0].array, old[1].array)
            )
            new = mirrored(np.zeros((plan.size, 3))), mirrored(np.zeros(plan.size, np.int16))
            plan.exchange([each.array for each in old], [each.array for each in new])
            wanted = np.vstack(
                [xs[rank][ranks[rank] == RANK] for rank in sorted(range(RANKS), key=lambda r: r != RANK)]
            )
            self.assert_equal(new[0].read(), wanted)
            self.assert_equal(new[1].read(), (100 * wanted[:, 0]).astype(np.int16))
            self.assertEqual(plan.size - plan.arriving, np.count_nonzero(ranks[RANK] == RANK))
        with self.refused(hc.UsageError, "was made for elements of 3 x double"):
            plan.exchange([old[1].array, old[0].array], [each.array for each in new])
        with self.refused(hc.SetupError, "which is no rank"):
            plan.replan([2**32])


class ParticleHalos(Case):
    def expect_ghosts(self, halo, x, ids, everyone, reach):
        """Each owned particle finds exactly its partners among all periodic images."""
        counts = halo.counts()
        x, ids = x[: counts.owned + counts.ghosts], ids[: counts.owned + counts.ghosts]
        images = np.array([everyone + BOX * turn for turn in itertools.product((-2, -1, 0, 1, 2), repeat=3)])
        np.testing.assert_allclose(
            (x - everyone[ids] + BOX / 2) % BOX, np.tile(BOX / 2, (len(x), 1)), atol=1e-12
        )
        for own in x[: counts.owned]:
            wanted = np.nonzero(np.linalg.norm(images - own, axis=2) < reach)[1]
            self.assertEqual(sorted(ids[np.linalg.norm(x - own, axis=1) < reach]), sorted(wanted))
        total = mirrored([counts.owned])
        hc.AllReduce(comm, total.array).run(total.array)
        self.assertEqual(total.read()[0], len(everyone))

    def test_steps_in_arrays_with_room(self):
        everyone = np.random.default_rng(3).random((60, 3)) * BOX
        own, room = np.arange(RANK, 60, RANKS), 600
        x, ids, f = (
            mirrored(np.resize(everyone[own], (room, 3))),
            mirrored(np.resize(own, room)),
            mirrored(np.ones(room, np.float16)),
        )
        halo = hc.ParticleHalo(comm, len(own), BOX, 1.2, periodic=True, skin=0.3)
        self.assertTrue(halo.needs_rebuild(hc.positions(x.array)))
        kept = halo.rebuild(
            hc.positions(x.array), hc.ghosted(ids.array, per_particle=1), hc.summed(f.array, per_particle=1)
        )
        self.assertTrue(kept[0] is x.array)
        self.expect_ghosts(halo, x.read(), ids.read(), everyone, 1.2)
        counts = halo.counts()
        self.assertTrue(
            (x.view[: counts.owned] >= counts.lower * BOX).all()
            and (x.view[: counts.owned] < counts.upper * BOX).all()
        )

        halo.accumulate(hc.summed(f.array, per_particle=1))
        total = mirrored([f.read()[: counts.owned].sum(dtype=float) - counts.owned - counts.ghosts])
        hc.AllReduce(comm, total.array).run(total.array)
        self.assertEqual(total.read()[0], 0)

        for step, needs in ((0.05, False), (0.2, True)):
            everyone = everyone + step * np.cos(np.arange(180)).reshape(60, 3)
            moved = x.read().copy()
            moved[: counts.owned] += step * np.cos(np.arange(180)).reshape(60, 3)[ids.read()[: counts.owned]]
            x = Mirror(moved)
            self.assertEqual(halo.needs_rebuild(hc.positions(x.array)), needs)
            if needs:
                halo.balance(hc.positions(x.array), load=RANK + 1)
                halo.rebuild(
                    hc.positions(x.array),
                    hc.ghosted(ids.array, per_particle=1),
                    hc.summed(f.array, per_particle=1),
                )
                halo.queue_rebuild(
                    hc.positions(x.array),
                    hc.ghosted(ids.array, per_particle=1),
                    hc.summed(f.array, per_particle=1),
                )
            else:
                halo.start(hc.positions(x.array))
                halo.finish()
            self.expect_ghosts(halo, x.read(), ids.read(), everyone, 1.2)
        with self.refused(hc.UsageError, "needs its use"):
            halo.exchange(x.array)

    @unittest.skipIf(LIBRARY == "cuda", "these arrays cannot be made longer")
    def test_arrays_grow_from_one_rank(self):
        everyone = np.random.default_rng(4).random((150, 3)) * BOX
        count = 150 * (RANK == 0)
        x, ids = mirrored(everyone[:count]).array, mirrored(np.arange(count)).array
        halo = hc.ParticleHalo(comm, count, np.diag(BOX), 1.0, periodic=True, ranks=(RANKS, 1, 1))
        old, (x, ids) = ids, halo.rebuild(hc.positions(x), hc.ghosted(ids, per_particle=1))
        self.expect_ghosts(halo, on_host(x), on_host(ids), everyone, 1.0)
        if old is not ids:
            with self.refused(hc.UsageError, "arrays that the last rebuild has filled"):
                halo.rebuild(hc.positions(x), hc.ghosted(old, per_particle=1))
        halo.set_cuts([np.linspace(0, 0.3, RANKS + 1)[1:-1], [], []])
        x, ids = halo.rebuild(hc.positions(x), hc.ghosted(ids, per_particle=1))
        self.expect_ghosts(halo, on_host(x), on_host(ids), everyone, 1.0)
        self.assertAlmostEqual(halo.counts().lower[0], 0.3 * RANK / RANKS)

    def test_a_flat_array_says_its_components_whatever_its_length(self):
        x = mirrored(np.ones((300, 3))).array
        halo = hc.ParticleHalo(comm, 8, BOX, 1.0)
        halo.rebuild(hc.positions(x))
        for length in (0, 24, 300, 301, 900):
            flat = mirrored(np.ones(length)).array
            with self.refused(hc.UsageError, "must say its components"):
                halo.rebuild(hc.positions(x), hc.owned(flat))
            with self.refused(hc.UsageError, "must say its components"):
                halo.accumulate(hc.summed(flat))
        for array, per_particle in ((flat, 7), (flat, -3), (x, 2)):
            with self.refused(hc.UsageError, f"cannot have {per_particle} elements"):
                halo.exchange(hc.ghosted(array, per_particle=per_particle))
        halo.rebuild(hc.positions(x), hc.ghosted(flat, per_particle=3))
        with self.refused(hc.UsageError, "had other components"):
            halo.exchange(hc.ghosted(flat, per_particle=1))

    @unittest.skipIf(LIBRARY == "cuda", "these arrays cannot be made longer")
    def test_flat_arrays_of_any_length_follow_their_particles(self):
        everyone = np.random.default_rng(5).random((40 * RANKS, 3)) * BOX
        own = np.arange(RANK, len(everyone), RANKS)
        x, ids = mirrored(everyone[own].ravel()).array, mirrored(np.resize(own, 1000)).array
        v = mirrored(-everyone[own, :2].ravel()).array
        halo = hc.ParticleHalo(comm, len(own), BOX, 1.0, periodic=True)
        x, ids, v = halo.rebuild(
            hc.positions(x, per_particle=3), hc.ghosted(ids, per_particle=1), hc.owned(v, per_particle=2)
        )
        self.expect_ghosts(halo, on_host(x).reshape(-1, 3), on_host(ids), everyone, 1.0)
        owned = halo.counts().owned
        self.assert_equal(on_host(v).reshape(-1, 2)[:owned], -everyone[on_host(ids)[:owned], :2])

    def test_a_plane_with_an_array_for_each_axis(self):
        x, y = mirrored(np.full(99, 0.25 + RANK)), mirrored(np.full(99, 11.5))
        halo = hc.ParticleHalo(comm, 0, (RANKS, 9), 0.4, periodic=(False, True), ranks=(RANKS, 1))
        halo.set_owned(1)
        halo.set_box((RANKS, 10), origin=(0, 1.25))
        halo.rebuild(hc.positions(x.array, 0), hc.positions(y.array, 1))
        counts = halo.counts()
        self.assertEqual(y.read()[0], 1.5)
        self.assertEqual(
            sorted(y.view[1 : 1 + counts.ghosts][x.read()[1 : 1 + counts.ghosts] == 0.25 + RANK]), [11.5]
        )


@unittest.skipIf(RANKS < 2, "it needs two ranks")
class PmeChannels(Case):
    def answer(self, atoms, factor):
        """Sets each force to `factor` times its charge and its position."""
        if LIBRARY != "cuda":
            x, q, f = (
                xp.as_tensor(each if comm.gpu is not None else np.asarray(each))
                if LIBRARY == "torch"
                else xp.asarray(each)
                for each in atoms
            )
            f[:] = factor * q[:, None] * x
            return
        interfaces = [each.__cuda_array_interface__ for each in atoms]
        x, q = (CudaArray.read(each) for each in interfaces[:2])
        CudaArray.write(interfaces[2], factor * q[:, None] * x)

    def test_steps(self):
        channel, stream = hc.PmeChannel(comm, 1, header=2, dtype="float64"), None if comm.gpu is None else 0
        self.assertEqual(
            (channel.is_pme, channel.comm.size), (RANK == RANKS - 1, 1 if channel.is_pme else RANKS - 1)
        )
        steps = []
        while channel.is_pme and (step := channel.next(stream=stream)):
            (number, factor), atoms = step
            steps.append(number)
            channel.exchange_coordinates(stream=stream)
            self.answer(atoms, factor)
            channel.start_forces(stream=stream)
            channel.finish(stream)
            channel.exchange_result(factor, range(9))
        for number in range(0 if channel.is_pme else 4):
            if number % 2 == 0:
                random = np.random.default_rng([number, RANK])
                count = (RANK + number) * 700
                x, q, f = (mirrored(random.random(shape)) for shape in ((count, 3), count, (count, 3)))
                channel.replan(x.array, q.array, f.array)
            channel.announce([number, number + 0.5])
            channel.exchange_coordinates()
            channel.exchange_forces()
            self.assert_equal(f.read(), (number + 0.5) * q.view[:, None] * x.view)
            is_contact = RANK == RANKS - 2
            self.assertEqual(
                channel.exchange_result(), ((number + 0.5) * is_contact, [i * is_contact for i in range(9)])
            )
        if channel.is_pme:
            self.assertEqual(steps, [0, 1, 2, 3])
        else:
            with self.refused(hc.UsageError, "header=2"):
                channel.announce([1])
            channel.stop()
