"""Halo exchange between GPUs on many nodes, for arrays of NumPy, CuPy and PyTorch. docs/python.md is the
manual. Its MemoryError and TimeoutError are also Python's own."""

from . import _core, _runtime
from ._errors import CudaError, Error, MpiError, NcclError, SetupError, UsageError
from ._errors import MemoryError as MemoryError
from ._errors import TimeoutError as TimeoutError
from ._field import Field, Wall
from ._grid import FieldSlices, Grid, Halo, Redistribution
from ._mesh import IndexHalo, IndexList, IndexMap, SharedNodes
from ._messages import AllReduce, Message, Transfer, receive, send
from ._plan import Plan, PlanInfo, PlanOptions
from ._runtime import Communicator, init

__version__ = ".".join(str(_core.version() // place % 100) for place in (10000, 100, 1))

_runtime.end_job_on_failure()

# Without the two exceptions that would hide Python's own.
__all__ = [
    "AllReduce",
    "Communicator",
    "CudaError",
    "Error",
    "Field",
    "FieldSlices",
    "Grid",
    "Halo",
    "IndexHalo",
    "IndexList",
    "IndexMap",
    "Message",
    "MpiError",
    "NcclError",
    "Plan",
    "PlanInfo",
    "PlanOptions",
    "Redistribution",
    "SetupError",
    "SharedNodes",
    "Transfer",
    "UsageError",
    "Wall",
    "init",
    "receive",
    "send",
]
