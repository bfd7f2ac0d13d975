"""The exceptions, which are those of the C++ library."""

import builtins


class Error(RuntimeError):
    """Base of every exception that the library raises."""


class UsageError(Error):
    """A call was wrong in a way that this process could see alone."""


class SetupError(Error):
    """A collective set-up failed. Every rank raises it, with the same text, and may go on afterwards."""


class MemoryError(Error, builtins.MemoryError):
    """Host or GPU memory ran out."""


class CudaError(Error):
    """A CUDA call failed."""


class MpiError(Error):
    """An MPI call failed."""


class NcclError(Error):
    """An NCCL call failed."""


class TimeoutError(Error, builtins.TimeoutError):
    """The library gave up on another rank. No communication is possible afterwards."""


# By hc_status, for the extension.
BY_STATUS = (None, UsageError, SetupError, MemoryError, CudaError, MpiError, NcclError, TimeoutError, Error)
