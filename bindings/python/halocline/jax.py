"""Exchanges of JAX's arrays with exact gradients. docs/gradients.md is the manual.

Each function is collective, returns a new array, and is linear. Its transpose is its adjoint, and
communicates too. They work under jit, grad, jvp, vmap, scan and shard_map, and XLA runs them on its own
stream in the order of the calls.
"""

import math
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import jax
import numpy
from jax._src import core, dispatch, effects
from jax.extend.core import Effect, Primitive
from jax.interpreters import ad, batching, mlir

from . import _core
from ._arguments import expect_type
from ._errors import UsageError
from ._field import Walls
from ._grid import Grid
from ._linear import LinearMap, Options, Request, Runs, request
from ._mesh import IndexMap
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["mesh", "pad", "redistribute", "sum"]
Tree = TypeVar("Tree")


def pad(
    grid: Grid | IndexMap,
    x: jax.Array,
    *,
    walls: Walls = None,
    stagger: bool | Sequence[bool] = False,
    axis: int | None = None,
    **options: "Unpack[Options]",
) -> jax.Array:
    """Takes this rank's owned cells, and returns them with all their ghosts, corners included: the result has
    `grid.shape`. Beyond an edge that is not periodic the ghosts are zeros, unless `walls` has a mirror there.

    `x` may have any other axes, such as a batch and channels. The grid's are its last, and an IndexMap's
    elements its first, unless they begin at `axis`.
    """
    return _apply(x, request("pad", (grid, stagger, walls), options), axis)


def redistribute(
    from_grid: Grid,
    x: jax.Array,
    to_grid: Grid,
    axes: Sequence[int] | None = None,
    *,
    stagger: bool | Sequence[bool] = False,
    axis: int | None = None,
    **options: "Unpack[Options]",
) -> jax.Array:
    """Takes this rank's owned cells of `from_grid`, and returns its owned cells of `to_grid`. Axis k of
    `to_grid` is axis `axes[k]` of `from_grid`. Other axes of `x` are found as in pad(), and stay in their
    places."""
    return _apply(x, request("redistribute", (from_grid, to_grid, axes, stagger), options), axis)


def sum(comm: Communicator, x: Tree, **options: "Unpack[Options]") -> Tree:
    """The sum over all ranks of an array, or of each in a tree. Its backward pass sums the ranks'
    gradients."""
    # Ranks compare the names of their plans, and so notice trees with other keys.
    if keys := "".join(jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(x)):
        name, digest = options.get("name", "sum"), zlib.crc32(keys.encode())
        options["name"] = f"{name} of a tree with the keys {keys:.40} ({digest:x})"
    sums: Tree = jax.tree.map(lambda each: _apply(each, request("sum", (comm,), options), None), x)
    return sums


def mesh(grid: Grid, names: Sequence[str]) -> jax.sharding.Mesh:
    """A mesh for shard_map with a named axis for each of the grid's, on which each rank's device lies where
    its block does. It needs jax.distributed.initialize with this rank as the process_id, and one device for
    each."""
    expect_type("grid", grid, Grid)
    devices = {device.process_index: device for device in jax.devices()}
    _expect_one_device_each(grid.comm.rank, grid.comm.size, jax.device_count())
    boxes = [grid.owned_by(rank) for rank in range(grid.comm.size)]
    lengths = [each.stop - each.start for each in boxes[0]]
    places = {
        tuple(each.start // max(n, 1) for each, n in zip(box, lengths, strict=True)): r
        for r, box in enumerate(boxes)
    }
    counts = [cells // max(length, 1) for cells, length in zip(grid.cells, lengths, strict=True)]
    is_even = all([each.stop - each.start for each in box] == lengths for box in boxes)
    if (
        not is_even
        or set(places) != set(numpy.ndindex(*counts))
        or numpy.prod(lengths) * len(boxes) != numpy.prod(grid.cells)
    ):
        raise UsageError(
            f"shard_map needs blocks of one shape on a lattice, which the {grid.cells} cells do not have"
        )
    if isinstance(names, str) or len(names) != len(counts):
        raise UsageError(f"a mesh needs a name for each of the grid's {len(counts)} axes")
    return jax.sharding.Mesh(
        numpy.array([devices[places[each]] for each in sorted(places)]).reshape(counts), tuple(names)
    )


def _expect_one_device_each(rank: int, ranks: int, devices: int) -> None:
    if (devices, jax.process_count(), jax.process_index()) != (ranks, ranks, rank):
        raise UsageError(
            f"a program on several devices needs one for each of the {ranks} ranks, in a process with the "
            f"rank's number. This one has {devices} in {jax.process_count()} processes, and rank {rank} is "
            f"process {jax.process_index()}: see jax.distributed.initialize"
        )


class _Exchange(Effect):
    """A function that is compiled ahead of time loses its tokens, unless it has an unordered effect too."""

    def __str__(self) -> str:
        return "Halocline"


class _OrderedExchange(_Exchange):
    """JAX passes a token from each call with this effect to the next, so XLA can neither reorder nor drop
    one."""


effects.ordered_effects.add_type(_OrderedExchange)
effects.shardable_ordered_effects.add_type(_OrderedExchange)
for _kind in (
    effects.lowerable_effects,
    effects.control_flow_allowed_effects,
    effects.custom_derivatives_allowed_effects,
    effects.remat_allowed_effects,
):
    _kind.add_type(_Exchange)

_EXCHANGE = _OrderedExchange()
_EFFECTS = {_EXCHANGE, _Exchange()}
_linear = Primitive("halocline")


def _apply(x: jax.Array, request: Request, axis: int | None) -> jax.Array:
    linear, x = LinearMap.of(request), jax.numpy.asarray(x)
    # Inside shard_map the result differs between the devices, whether or not x does.
    manual = jax.sharding.get_abstract_mesh().manual_axes
    if alike := tuple(name for name in manual if name not in jax.typeof(x).manual_axis_type.varying):
        x = jax.lax.pcast(x, alike, to="varying")
    after = linear.axes_after(x.shape, axis)
    result: jax.Array = _linear.bind(
        x, linear=linear, after=after, adjoint=False, origin=Runs.NONE, purpose=0
    )
    return result


def _run(x: jax.Array, **call: Any) -> Any:  # noqa: ANN401
    """Only a call outside a compiled function comes here, and is numbered."""
    purpose = call["linear"].runs.enter(call["origin"])
    return dispatch.apply_primitive(_linear, x, **call | {"origin": Runs.NONE, "purpose": purpose})


def _describe(x: Any, *, linear: LinearMap, after: int, adjoint: bool, **_: int) -> tuple[Any, set[Effect]]:  # noqa: ANN401
    return x.update(shape=linear.result_shape(x.shape, after, adjoint), weak_type=False), _EFFECTS


def _lower(context: Any, x: Any, *, linear: LinearMap, after: int, adjoint: bool, **run: int) -> list[Any]:  # noqa: ANN401
    module, (given,) = context.module_context, context.avals_in
    platform = "cpu" if linear.gpu is None else "cuda"
    if tuple(module.platforms) != (platform,):
        raise UsageError(f"JAX runs this on {', '.join(module.platforms)}, but the rank runs on {platform}")
    axes = module.axis_context
    if hasattr(axes, "manual_axes") and axes.mesh.size > 1:
        _expect_one_device_each(
            linear.rank, linear.ranks, math.prod(axes.mesh.shape[name] for name in axes.manual_axes)
        )
    elif getattr(axes, "num_devices", 1) > 1:
        raise UsageError(f"in a program on several devices, {linear.kind} must be inside shard_map")
    module.add_keepalive(linear)
    number, is_adjoint, shape = linear.form(given.shape, given.dtype.name, after, adjoint)
    call = numpy.array([linear.core.number, run["purpose"], number, is_adjoint, *shape], numpy.int64)
    token = core.abstract_token
    with_tokens = context.replace(avals_in=[token, given], avals_out=[token, *context.avals_out])
    lowering = jax.ffi.ffi_lowering("halocline", has_side_effect=True)
    done, result = lowering(with_tokens, context.tokens_in.get(_EXCHANGE), x, call=call)
    context.set_tokens_out(context.tokens_in.update_tokens(mlir.TokenSet({_EXCHANGE: done})))
    return [result]


def _differentiate(primals: Sequence[Any], tangents: Sequence[Any], **call: Any) -> tuple[Any, Any]:  # noqa: ANN401
    runs = call["linear"].runs
    runs.last = Runs.NONE
    result = _linear.bind(*primals, **call)
    if isinstance(tangents[0], ad.Zero):
        return result, ad.Zero(jax.typeof(result).to_tangent_aval())
    return result, _linear.bind(*tangents, **call | {"origin": runs.last})


def _transpose(cotangent: Any, _: object, *, adjoint: bool, **call: Any) -> list[Any]:  # noqa: ANN401
    # Other ranks wait for this one's part, also if that is known to be zero.
    return [_linear.bind(ad.instantiate_zeros(cotangent), adjoint=not adjoint, **call)]


def _batch(arguments: Sequence[Any], axes: Sequence[int], **call: Any) -> tuple[Any, int]:  # noqa: ANN401
    return _linear.bind(jax.numpy.moveaxis(arguments[0], axes[0], 0), **call), 0


def _await_exchanges() -> None:
    try:
        jax.effects_barrier()
    except jax.errors.JaxRuntimeError:
        # It belongs to the call that uses the result, but its token would pass it on to all later ones.
        dispatch.runtime_tokens.clear()


_linear.def_impl(_run)
_linear.def_effectful_abstract_eval(_describe)
mlir.register_lowering(_linear, _lower)
ad.primitive_jvps[_linear] = _differentiate
ad.primitive_transposes[_linear] = _transpose
batching.primitive_batchers[_linear] = _batch
jax.ffi.register_ffi_target("halocline", _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target("halocline", _core.xla_handler(True), platform="CUDA")
_core.set_waiter(_await_exchanges)
