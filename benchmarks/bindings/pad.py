"""halocline.torch.pad or halocline.jax.pad, and its backward pass, beside a plain copy and the framework's
own way.

It needs 4 ranks, which lie 2 x 2 on the second and third axis of each block. Those are periodic, and get one
layer of ghosts with the corners. The two ways are compared, and all are timed in turns. The frameworks meet
on this node.

A call by itself also pays for Python and for the framework's dispatch. With --together, that many calls are
one CUDA graph in PyTorch, which leaves its own way out, or one compiled function in JAX.
"""

import argparse
import atexit
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("framework", choices=["torch", "jax"])
parser.add_argument("--block", type=int, nargs=4, default=[32, 64, 64, 64], help="the floats of each rank")
parser.add_argument("--together", type=int, default=1, help="the calls in one graph or compiled function")
parser.add_argument("--port", type=int, default=29500, help="where the framework's own processes meet")
arguments = parser.parse_args()
importlib.import_module(arguments.framework)

import halocline as hc  # noqa: E402

Ways = dict[str, Callable[[], Any]]
comm = hc.Communicator()
address = f"127.0.0.1:{arguments.port}"
grid = hc.Grid(comm, [2 * each for each in arguments.block[1:3]], periodic=True, ranks=(2, 2))
block = numpy.random.default_rng(comm.rank).random(arguments.block, numpy.float32)


def with_torch() -> tuple[Ways, Callable[[Any], object]]:
    import torch
    from torch import distributed

    from halocline.torch import pad

    backend = "gloo" if comm.gpu is None else "nccl"
    distributed.init_process_group(backend, f"tcp://{address}", rank=comm.rank, world_size=comm.size)
    atexit.register(distributed.destroy_process_group)
    x = torch.asarray(block, device=comm.gpu)

    def by_hand() -> torch.Tensor:
        result = x
        for axis in (1, 2):
            neighbour = comm.rank ^ (3 - axis)
            faces = [result.narrow(axis, end, 1).contiguous() for end in (-1, 0)]
            ghosts = [torch.empty_like(face) for face in faces]
            sends = [distributed.P2POp(distributed.isend, face, neighbour) for face in faces]
            receives = [distributed.P2POp(distributed.irecv, ghost, neighbour) for ghost in ghosts]
            for request in distributed.batch_isend_irecv(sends + receives):
                request.wait()
            result = torch.cat((ghosts[0], result, ghosts[1]), axis)
        return result

    def as_graph(way: Callable[[], Any]) -> Callable[[], Any]:
        way()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            for _ in range(arguments.together):
                way()
        return lambda: graph.replay()

    if arguments.together > 1:
        torch.cuda.synchronize()
        torch.cuda.set_stream(torch.cuda.Stream())
    followed = x.clone().requires_grad_()
    padded = pad(grid, followed, axis=1)
    if not torch.equal(padded, by_hand()):
        raise RuntimeError("the two ways give different ghosts")
    ways: Ways = {
        "copy": x.clone,
        "pad": lambda: pad(grid, x, axis=1),
        "backward": lambda: torch.autograd.grad(padded, followed, padded, retain_graph=True),
    }
    if arguments.together > 1:
        ways = {name: as_graph(way) for name, way in ways.items()}
    else:
        ways["isend and cat"] = by_hand
    return ways, lambda _: comm.gpu is None or torch.cuda.synchronize()


def with_jax() -> tuple[Ways, Callable[[Any], object]]:
    import jax

    from halocline.jax import mesh, pad

    jax.config.update("jax_platforms", "cpu" if comm.gpu is None else "cuda")
    devices = [comm.gpu or 0]
    jax.distributed.initialize(address, comm.size, comm.rank, devices, coordinator_bind_address=address)
    names = "rows", "columns"
    ranks, spec = mesh(grid, names), jax.P(None, *names)
    shape = (block.shape[0], *grid.cells, block.shape[3])
    sharding = jax.NamedSharding(ranks, spec)
    x = [jax.make_array_from_callback(shape, sharding, lambda _: block) for _ in range(arguments.together)]

    def by_hand(result: jax.Array) -> jax.Array:
        for axis, name in enumerate(names, 1):
            faces = [jax.lax.index_in_dim(result, end, axis) for end in (-1, 0)]
            below, above = (jax.lax.ppermute(face, name, [(0, 1), (1, 0)]) for face in faces)
            result = jax.numpy.concatenate((below, result, above), axis)
        return result

    def on_blocks(function: Callable[[jax.Array], jax.Array]) -> Any:  # noqa: ANN401
        return jax.jit(
            jax.shard_map(lambda ys: list(map(function, ys)), mesh=ranks, in_specs=spec, out_specs=spec)
        )

    # XLA would drop a copy.
    copy, ours, rival = map(on_blocks, (lambda y: -y, lambda y: pad(grid, y, axis=1), by_hand))
    padded, adjoint = jax.vjp(ours, x)
    backward = jax.jit(adjoint)
    if (padded[0].addressable_data(0) != rival(x)[0].addressable_data(0)).any():
        raise RuntimeError("the two ways give different ghosts")
    ways: Ways = {"copy": lambda: copy(x), "pad": lambda: ours(x), "backward": lambda: backward(padded)}
    return ways | {"ppermute": lambda: rival(x)}, jax.block_until_ready


ways, wait = with_torch() if arguments.framework == "torch" else with_jax()


def seconds(way: Callable[[], Any], calls: int = 30) -> float:
    wait(way())
    comm.barrier()
    start = time.perf_counter()
    for _ in range(calls):
        result = way()
    wait(result)
    comm.barrier()
    return (time.perf_counter() - start) / calls / int(arguments.together)


rounds = [[seconds(way) for way in ways.values()] for _ in range(7)]
medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
if comm.rank == 0:
    for name, median in zip(ways, medians, strict=True):
        print(f"{arguments.framework} {name}: {median * 1e6:.0f} us, {median / medians[0]:.2f} copies")
