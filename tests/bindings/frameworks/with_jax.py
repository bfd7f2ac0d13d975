"""halocline.jax under each of JAX's transformations, against the same on the whole array.

With HALOCLINE_TEST_COORDINATOR, the processes form one JAX job at that address, for shard_map.
"""

import os
import unittest

import jax
import numpy as np
from jax import numpy as jnp
from problem import (
    OWN,
    RANK,
    RANKS,
    comm,
    draw,
    grid,
    main,
    share_of_loss,
    step_on_block,
    step_on_whole,
    whole_loss,
)

import halocline as hc
import halocline.jax as ours

jax.config.update("jax_platforms", "cpu" if comm.gpu is None else "cuda")
jax.config.update("jax_enable_x64", True)
ADDRESS = os.environ.get("HALOCLINE_TEST_COORDINATOR")
if ADDRESS:
    jax.distributed.initialize(
        ADDRESS, RANKS, RANK, local_device_ids=[comm.gpu or 0], coordinator_bind_address=ADDRESS
    )


def share(x):
    return share_of_loss(ours, jnp, x)


def whole(x):
    return whole_loss(jnp, x)


def step(x):
    return step_on_block(ours, jnp, x)


def steps(one, x):
    return jax.lax.scan(lambda y, _: (one(y), None), x, length=3)[0]


class Jax(unittest.TestCase):
    def close(self, given, wanted):
        np.testing.assert_allclose(given, wanted, rtol=0, atol=1e-12 * max(1, abs(np.asarray(wanted)).max()))

    def test_orders_of_derivatives(self):
        x, v = draw(0, 2), draw(1, 2)

        def third(loss, x, v):
            return jax.grad(lambda y: (jax.jvp(jax.grad(loss), (y,), (v,))[1] ** 2).sum())(x)

        self.close(jax.grad(share)(x[OWN]), jax.jit(jax.grad(whole))(x)[OWN])
        self.close(
            jax.jit(third, static_argnums=0)(share, x[OWN], v[OWN]),
            jax.jit(third, static_argnums=0)(whole, x, v)[OWN],
        )

    def test_compiled_ahead_of_time(self):
        compiled = jax.jit(jax.grad(share)).lower(draw(0, 2)[OWN]).compile()
        for seed in range(3):
            self.close(compiled(draw(seed, 2)[OWN]), jax.grad(whole)(draw(seed, 2))[OWN])

    def test_vmap(self):
        x = draw(2, 2, 3)
        self.close(
            jax.jit(jax.vmap(jax.grad(share), 1))(x[OWN]), jax.jit(jax.vmap(jax.grad(whole), 1))(x)[OWN]
        )

    def test_loops_and_checkpoints(self):
        x = draw(3)
        wanted = jax.grad(lambda y: steps(lambda z: step_on_whole(jnp, z), y).sum())(x)[OWN]
        for one in (step, jax.checkpoint(step)):
            self.close(jax.jit(jax.grad(lambda y, one=one: steps(one, y).sum()))(x[OWN]), wanted)
        looped = jax.lax.while_loop(
            lambda each: each[0] < 3, lambda each: (each[0] + 1, step(each[1])), (0, x[OWN])
        )
        self.close(jax.lax.cond(True, step, jnp.sin, looped[1]), steps(step, step(x[OWN])))

    def test_a_linear_solver(self):
        def solve(pad, b):
            def operator(u):
                p = pad(u)
                return 6 * u - p[:-2, 1:-1] - p[2:, 1:-1] - p[1:-1, :-2] - p[1:-1, 2:]

            def relax(apply, right):
                return jax.lax.fori_loop(0, 120, lambda _, u: u + (right - apply(u)) / 6, 0 * right)

            return (jax.lax.custom_linear_solve(operator, b, relax, symmetric=True) ** 2).sum()

        b = draw(4)
        wanted = jax.grad(
            lambda y: solve(lambda u: jnp.pad(jnp.pad(u, [(1, 1), (0, 0)], "wrap"), [(0, 0), (1, 1)]), y)
        )(b)
        self.close(jax.jit(jax.grad(lambda y: solve(lambda u: ours.pad(grid, u), y)))(b[OWN]), wanted[OWN])

    def test_xla_keeps_the_order_and_drops_nothing(self):
        """Each call's argument is ready first on another rank, and one rank does not use a result. Both have
        one plan."""

        def slowly(x):
            return jax.lax.fori_loop(0, 20000, lambda _, y: jnp.flip(y), x)

        def two(a, b):
            first, second = (
                ours.pad(grid, slowly(a) if RANK % 2 else a),
                ours.pad(grid, b if RANK % 2 else slowly(b)),
            )
            return first if RANK else None, second

        a, b = draw(5)[OWN], draw(6)[OWN]
        wanted = ours.pad(grid, a), ours.pad(grid, b)
        for given, right in zip(jax.jit(two)(a, b), wanted, strict=True):
            self.assertTrue(given is None or (given == right).all())

    def test_plans_wait_for_what_jax_has_queued(self):
        """One rank's call of JAX is still computing when it comes to the plan, which shares the
        communicator."""
        late = jax.jit(
            lambda x: ours.sum(comm, jax.lax.fori_loop(0, 300 * RANK, lambda _, y: jnp.flip(y), x))
        )
        on_host = hc.Communicator(device="cpu") if comm.gpu is not None else comm
        plan = hc.AllReduce(on_host, np.zeros(1), transport="mpi")
        for number in range(3):
            queued, total = late(jnp.full(100_000, number + 1.0)), np.ones(1)
            plan.run(total)
            self.assertTrue(queued.is_ready() or comm.gpu is not None)
            self.assertEqual((total[0], queued[7]), (RANKS, RANKS * (number + 1)))

    def test_types(self):
        x = np.round(2 * draw(8, 2))[OWN]
        wanted, adjoint = jax.vjp(lambda y: ours.pad(grid, y), x)
        for dtype in (jnp.float16, jnp.bfloat16, jnp.complex64):
            padded, back = jax.vjp(lambda y: ours.pad(grid, y), x.astype(dtype))
            self.assertTrue(
                (padded == wanted.astype(dtype)).all()
                and (back(padded)[0] == adjoint(wanted)[0].astype(dtype)).all()
            )
        self.assertTrue((ours.pad(grid, x > 0) == (wanted > 0)).all())
        self.assertEqual(ours.sum(comm, {"a": 2, "b": [0.5]}), {"a": 2 * RANKS, "b": [RANKS / 2]})

    def test_a_mesh(self):
        mesh = hc.IndexMap.from_ranges(comm, range(2 * RANK, 2 * RANK + 2), [0, 0])
        gradient = jax.vmap(jax.grad(lambda x: ours.pad(mesh, x).sum()))(np.ones((4, 2, 3)))
        self.assertEqual(gradient[3, :, 0].tolist(), [1 + 2 * RANKS * (RANK == 0), 1])

    @unittest.skipIf(comm.gpu is not None, "it is about buffers")
    def test_an_array_of_jax_is_a_source_for_plans(self):
        for dtype in (jnp.float32, jnp.bfloat16):
            x, out = jnp.ones(3, dtype), np.zeros(3, dtype)
            plan = hc.AllReduce(comm, out)
            plan.run(x, out)
            self.assertEqual(out.tolist(), [RANKS] * 3)
            with self.assertRaisesRegex(hc.UsageError, "read-only"):
                plan.run(x)

    @unittest.skipUnless(ADDRESS, "it needs one job of JAX")
    def test_shard_map(self):
        mesh, spec = ours.mesh(grid, ("rows", "columns")), jax.P(None, "rows", "columns")
        x = draw(9, 2)
        shared = jax.make_array_from_callback(x.shape, jax.NamedSharding(mesh, spec), lambda index: x[index])
        on_all = jax.shard_map(lambda block: steps(step, block), mesh=mesh, in_specs=spec, out_specs=spec)
        gradient = jax.jit(jax.grad(lambda y: (on_all(y) ** 2).sum()))(shared)
        self.close(
            gradient.addressable_data(0),
            jax.grad(lambda y: (steps(lambda z: step_on_whole(jnp, z), y) ** 2).sum())(x)[OWN],
        )
        self.close(on_all(shared).addressable_data(0), steps(step, x[OWN]))
        with self.assertRaisesRegex(hc.UsageError, "inside shard_map"):
            jax.jit(lambda y: ours.sum(comm, y))(shared)

    @unittest.skipIf(RANKS < 2, "it needs two ranks")
    def test_ranks_that_differ_in_their_calls(self):
        x = draw(7)[OWN]
        with self.assertRaisesRegex(Exception, "differentiate the same calls"):
            jax.grad(lambda a, b: (ours.pad(grid, a) + 9 * ours.pad(grid, b)).sum(), argnums=RANK % 2)(x, x)
            comm.barrier()
        comm.barrier()
        with self.assertRaisesRegex(Exception, "disagree.* tree with the keys"):
            jax.block_until_ready(ours.sum(comm, {"b": jnp.ones(2), "ac"[RANK % 2]: jnp.ones(2)}))
        comm.barrier()
        self.close(ours.sum(comm, jnp.ones(2)), np.full(2, RANKS))

    def test_slips(self):
        with self.assertRaisesRegex(hc.UsageError, "without ghosts"):
            jax.jit(lambda x: ours.pad(grid, x))(jnp.zeros(grid.shape))
        if RANKS > 1 and not ADDRESS:
            with self.assertRaisesRegex(hc.UsageError, "jax.distributed.initialize"):
                ours.mesh(grid, ("rows", "columns"))


main()
