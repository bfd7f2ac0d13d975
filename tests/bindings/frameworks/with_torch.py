"""halocline.torch under each of PyTorch's transformations, against the same on the whole array."""

import copy
import gc
import unittest

import torch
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
from torch import func
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint

import halocline as hc
import halocline.torch as ours


def tensor(seed, *before):
    return torch.asarray(draw(seed, *before), device=comm.gpu)


def share(x):
    return share_of_loss(ours, torch, x)


def whole(x):
    return whole_loss(torch, x)


def step(x):
    return step_on_block(ours, torch, x)


def twice(loss, x, direction):
    """A Hessian's product with a vector, by two backward passes."""
    x = x.clone().requires_grad_()
    (first,) = torch.autograd.grad(loss(x), x, create_graph=True)
    return torch.autograd.grad(first, x, direction)[0]


class Torch(unittest.TestCase):
    def close(self, given, wanted):
        torch.testing.assert_close(given, wanted, rtol=0, atol=1e-12 * max(1, wanted.abs().max().item()))

    def test_orders_of_derivatives(self):
        x, v = tensor(0, 2), tensor(1, 2)
        self.close(func.grad(share)(x[OWN]), func.grad(whole)(x)[OWN])
        self.close(twice(share, x[OWN], v[OWN]), twice(whole, x, v)[OWN])

        def third(loss, x, v):
            return func.grad(lambda y: (func.jvp(func.grad(loss), (y,), (v,))[1] ** 2).sum())(x)

        self.close(third(share, x[OWN].clone(), v[OWN].clone()), third(whole, x, v)[OWN])

    def test_forward_mode(self):
        x, v, forward = tensor(2), tensor(3), torch.autograd.forward_ad
        wanted = func.jvp(lambda y: step_on_whole(torch, y), (x,), (v,))[1][OWN]
        with forward.dual_level():
            self.close(
                forward.unpack_dual(step(forward.make_dual(x[OWN].clone(), v[OWN].clone()))).tangent, wanted
            )
        tangent = torch.compile(
            lambda y, w: func.jvp(step, (y,), (w,))[1], fullgraph=True, backend="aot_eager"
        )
        self.close(tangent(x[OWN].clone(), v[OWN].clone()), wanted)

    def test_vmap(self):
        x = tensor(4, 2, 3)
        self.close(func.vmap(func.grad(share), 1)(x[OWN]), func.vmap(func.grad(whole), 1)(x)[OWN])

    def test_compiled_without_a_break(self):
        for backend in ("eager", "aot_eager", "inductor"):
            torch.compiler.reset()
            compiled = torch.compile(share, fullgraph=True, backend=backend)
            # The second batch makes that axis dynamic.
            for batch in (2,) if backend == "inductor" else (2, 3, 4):
                x = tensor(batch, batch)
                own = x[OWN].clone().requires_grad_()
                compiled(own).backward()
                self.close(own.grad, func.grad(whole)(x)[OWN])

    def test_a_compiled_function_follows_its_arguments(self):
        def pad(on, x, sign):
            return ours.pad(on, x, walls=hc.Wall.mirror(sign))

        compiled, x = (
            torch.compile(pad, fullgraph=True, backend="aot_eager"),
            torch.full((2,), RANK + 1.0, device=comm.gpu),
        )
        for owned in (None, [slice(2 * (RANKS - RANK - 1), 2 * (RANKS - RANK))]):
            line = hc.Grid(comm, 2 * RANKS, owned=owned)
            for sign in (1, -1, 1, 1.0, -1.0):
                self.close(compiled(line, x, sign), pad(line, x, sign))

    def test_the_compiler_keeps_the_order_and_drops_nothing(self):
        """The ranks use the results in different orders, and one not at all. Both calls have one plan."""

        def two(a, b):
            first, second = ours.pad(grid, (a @ a.mT @ a).sin() if RANK % 2 else a), ours.pad(grid, b)
            return (
                (second * 2, first * 2)[::-1]
                if RANK % 2
                else (first * 2, second * 2)
                if RANK
                else (None, second * 2)
            )

        a, b = tensor(5)[OWN].clone(), tensor(6)[OWN].clone()
        for given, wanted in zip(torch.compile(two, fullgraph=True)(a, b), two(a, b), strict=True):
            self.assertIsNone(given) if wanted is None else self.close(given, wanted)

    def test_checkpoints_and_other_modes(self):
        x = tensor(7, 2)
        own = x[OWN].clone().requires_grad_()
        checkpoint(share, own, use_reentrant=False).backward()
        self.close(own.grad, func.grad(whole)(x)[OWN])
        with torch.inference_mode():
            self.close(step(x[OWN]), step_on_whole(torch, x)[OWN])
        self.assertIs(copy.deepcopy(grid), grid)

    def test_a_checkpoint_in_which_one_rank_saves_more(self):
        def block(u):
            padded = ours.pad(grid, u.sin())
            return padded if RANK else padded**2

        x = tensor(7)[OWN].clone().requires_grad_()
        again = checkpoint(block, x, use_reentrant=False)
        self.close(*(torch.autograd.grad(each.sum(), x)[0] for each in (again, block(x))))

    @unittest.skipIf(RANKS < 2, "it needs two ranks")
    def test_ranks_that_differentiate_different_calls(self):
        x = tensor(7)[OWN].clone().requires_grad_()
        for call in (lambda: ours.pad(grid, x), lambda: ours.sum(comm, x.sum())):
            results = call(), call()
            with self.assertRaisesRegex(hc.Error, "differentiate the same calls"):
                results[RANK % 2].sum().backward()
                comm.barrier()
            comm.barrier()

    def test_a_compiled_function_drops_no_tangent(self):
        x = tensor(7)[OWN].clone()
        compiled = torch.compile(lambda y: y + ours.pad(grid, y).sum(), backend="aot_eager")
        with forward_ad.dual_level(), self.assertRaisesRegex(hc.UsageError, "dual tensor"):
            compiled(forward_ad.make_dual(x, x.clone()))

    def test_types_and_layouts(self):
        x = tensor(8, 2, 3).mul(2).round()[OWN]
        wanted, adjoint = func.vjp(lambda y: ours.pad(grid, y), x)
        for dtype in (torch.float16, torch.bfloat16, torch.complex64):
            own = x.to(dtype).contiguous(memory_format=torch.channels_last).requires_grad_()
            padded = ours.pad(grid, own)
            padded.backward(padded.detach())
            self.assertTrue(
                torch.equal(padded, wanted.to(dtype)) and torch.equal(own.grad, adjoint(wanted)[0].to(dtype))
            )
        self.assertTrue(torch.equal(ours.pad(grid, x > 0), wanted > 0))
        self.close(ours.pad(grid, (x * 1j).conj()), wanted * -1j)
        self.close(ours.pad(grid, x.movedim(1, -1), axis=1), wanted.movedim(1, -1))

    def test_a_mesh_that_is_gone_before_the_backward_pass(self):
        x = torch.full((2, 3), RANK + 1.0, device=comm.gpu, requires_grad=True)
        padded = ours.pad(hc.IndexMap.from_ranges(comm, range(2 * RANK, 2 * RANK + 2), [0, 0]), x)
        gc.collect()
        padded.sum().backward()
        self.assertEqual(padded[:, 0].tolist(), [RANK + 1, RANK + 1, 1, 1])
        self.assertEqual(x.grad[:, 0].tolist(), [1 + 2 * RANKS * (RANK == 0), 1])

    def test_a_plan_in_a_compiled_function(self):
        halo = hc.Halo(grid, torch.zeros(grid.shape, device=comm.gpu))

        def with_break(u):
            v = u * 2
            halo.exchange(v)
            return v + 1

        u = torch.rand(grid.shape, device=comm.gpu)
        self.close(torch.compile(with_break, backend="aot_eager")(u), with_break(u))

    @unittest.skipIf(comm.gpu is None, "it needs a GPU")
    def test_cuda_graphs(self):
        example = tensor(9, 2)[OWN].clone().requires_grad_()
        torch.compiler.reset()
        for graphed in (
            torch.cuda.make_graphed_callables(share, (example,)),
            torch.compile(share, mode="reduce-overhead"),
        ):
            for seed in range(4):
                x = tensor(seed, 2)
                own = x[OWN].clone().requires_grad_()
                graphed(own).backward()
                self.close(own.grad, func.grad(whole)(x)[OWN])

    def test_slips(self):
        x = tensor(0)[OWN]
        for call, words in (
            (lambda: ours.pad(grid, x.tolist()), "must be a tensor"),
            (lambda: ours.pad(comm, x), "must be a halocline.Grid"),
            (lambda: ours.pad(grid, x, reverse=True), "'reverse'"),
            (lambda: ours.pad(grid, x.to(torch.float8_e4m3fn)), "float8"),
            (lambda: ours.redistribute(grid, x, grid, (1, 0)), "is not one of"),
        ):
            with self.assertRaisesRegex(hc.UsageError, words):
                call()


main()
