"""Exchanges of PyTorch's tensors with exact gradients. docs/gradients.md is the manual.

Each function is collective, returns a new tensor, and is linear. Its backward pass is its adjoint, and
communicates too. They work in forward mode, under torch.func and torch.compile, and in CUDA graphs once they
have run outside.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch._functorch.utils import unwrap_dead_wrappers
from torch._library.effects import EffectType
from torch.autograd import forward_ad
from torch.fx.experimental.symbolic_shapes import guard_scalar

from ._errors import UsageError
from ._field import Walls
from ._grid import Grid
from ._linear import LinearMap, Options, Request, Runs, request
from ._mesh import IndexMap
from ._runtime import Communicator

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["pad", "redistribute", "sum"]


def pad(
    grid: Grid | IndexMap,
    x: torch.Tensor,
    *,
    walls: Walls = None,
    stagger: bool | Sequence[bool] = False,
    axis: int | None = None,
    **options: "Unpack[Options]",
) -> torch.Tensor:
    """Takes this rank's owned cells, and returns them with all their ghosts, corners included: the result has
    `grid.shape`. Beyond an edge that is not periodic the ghosts are zeros, unless `walls` has a mirror there.

    `x` may have any other axes, such as a batch and channels. The grid's are its last, and an IndexMap's
    elements its first, unless they begin at `axis`.
    """
    return _call(x, request("pad", (grid, stagger, walls), options), axis)


def redistribute(
    from_grid: Grid,
    x: torch.Tensor,
    to_grid: Grid,
    axes: Sequence[int] | None = None,
    *,
    stagger: bool | Sequence[bool] = False,
    axis: int | None = None,
    **options: "Unpack[Options]",
) -> torch.Tensor:
    """Takes this rank's owned cells of `from_grid`, and returns its owned cells of `to_grid`. Axis k of
    `to_grid` is axis `axes[k]` of `from_grid`. Other axes of `x` are found as in pad(), and stay in their
    places."""
    return _call(x, request("redistribute", (from_grid, to_grid, axes, stagger), options), axis)


def sum(comm: Communicator, x: torch.Tensor, **options: "Unpack[Options]") -> torch.Tensor:
    """The sum of `x` over all ranks. Its backward pass sums the ranks' gradients."""
    return _call(x, request("sum", (comm,), options), None)


def _call(x: torch.Tensor, request: Request, axis: int | None) -> torch.Tensor:
    if torch.compiler.is_dynamo_compiling():
        request, axis = _constant((request, axis))
    result: torch.Tensor = _apply(x, request, axis)
    return result


def _constant(value: Any) -> Any:  # noqa: ANN401
    """The compiler makes a symbol of a number that has changed between two calls. A plan needs the number."""
    if isinstance(value, tuple):
        return tuple([_constant(each) for each in value])
    return guard_scalar(value) if isinstance(value, int | float) else value


def _expect_place(linear: LinearMap, x: torch.Tensor) -> None:
    place = torch.device("cpu") if linear.gpu is None else torch.device("cuda", linear.gpu)
    if x.device != place and not x.is_meta:
        remedy = ': for host memory, use Communicator(device="cpu")' if x.is_cpu else ""
        raise UsageError(f"the tensor is on {x.device}, but the rank runs on {place}{remedy}")


def _has_tangent(x: torch.Tensor) -> bool:
    """An operator runs below autograd, from where a tangent cannot be seen."""
    keys, exclude = torch._C.DispatchKey, torch._C._SetExcludeDispatchKeyGuard
    with exclude(keys.AutogradFunctionality, False), exclude(keys.ADInplaceOrView, False):
        return forward_ad.unpack_dual(x).tangent is not None


def _run(x: torch.Tensor, key: str, after: int, adjoint: bool, origin: int) -> torch.Tensor:
    # A compiled graph calls the operator itself, which would drop a tangent.
    if forward_ad._current_level >= 0 and _has_tangent(x):
        raise UsageError(
            "a dual tensor cannot enter a compiled function: use torch.func.jvp inside it, or do not compile"
        )
    linear, x = LinearMap.named(key), x.contiguous()
    result = x.new_empty(linear.result_shape(x.shape, after, adjoint))
    stream = 0 if linear.gpu is None else torch._C._cuda_getCurrentRawStream(linear.gpu)
    form = linear.form(x.shape, str(x.dtype).removeprefix("torch."), after, adjoint)
    linear.core.run(*form, linear.runs.enter(origin), x.data_ptr(), result.data_ptr(), stream)
    return result


def _describe(x: torch.Tensor, key: str, after: int, adjoint: bool, _: int) -> torch.Tensor:
    linear = LinearMap.named(key)
    linear.runs.last = Runs.NONE
    return x.new_empty(linear.result_shape(x.shape, after, adjoint))


_library = torch.library.Library("halocline", "DEF")
_library.define("linear(Tensor x, str key, int after, bool adjoint, int origin) -> Tensor")
_library.impl("linear", _run, "CompositeExplicitAutograd")
torch.library.register_fake("halocline::linear", _describe, lib=_library)
_operator = torch.ops.halocline.linear.default
# The compiler may then neither reorder, repeat nor drop a call. It could decide otherwise on another rank.
_library._register_effectful_op(_operator, EffectType.ORDERED)


class _Linear(torch.autograd.Function):
    """An operator's own formulas could have no forward mode."""

    @classmethod
    def apply(cls, *call: Any) -> Any:  # noqa: ANN401
        """Function.apply inspects the signature of forward() each time, which doubles the cost of a call."""
        if torch._C._are_functorch_transforms_active():
            return super().apply(*call)
        return super(torch.autograd.Function, cls).apply(*unwrap_dead_wrappers(call))

    @staticmethod
    def forward(x: torch.Tensor, linear: LinearMap, after: int, adjoint: bool, origin: int) -> Any:  # noqa: ANN401
        return _operator(x, linear.key, after, adjoint, origin)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:  # noqa: ANN401
        ctx.call, ctx.number = inputs[1:4], inputs[1].runs.last
        # A checkpoint runs again when a saved tensor is first needed. So all ranks do that before this one's
        # backward pass, whatever else each has saved.
        ctx.save_for_backward(output.new_empty(0))

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:  # noqa: ANN401
        (linear, after, adjoint), _ = ctx.call, ctx.saved_tensors
        return _Linear.apply(gradient, linear, after, not adjoint, ctx.number), None, None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> Any:  # noqa: ANN401
        return _Linear.apply(tangent, *ctx.call, Runs.TANGENT)

    @staticmethod
    def vmap(_: object, batched: tuple[Any, ...], x: torch.Tensor, *call: object) -> tuple[Any, int]:
        return _Linear.apply(x.movedim(batched[0], 0), *call), 0


# The compiler's front end refuses a Function that has a forward mode, but the stage after it does not.
@torch.compiler.allow_in_graph
def _apply(x: torch.Tensor, request: Request, axis: int | None) -> torch.Tensor:
    if not isinstance(x, torch.Tensor):
        raise UsageError(f"x must be a tensor of PyTorch, not a {type(x).__name__}")
    linear = LinearMap.of(request)
    _expect_place(linear, x)
    result: torch.Tensor = _Linear.apply(x, linear, linear.axes_after(x.shape, axis), False, Runs.NONE)
    return result
