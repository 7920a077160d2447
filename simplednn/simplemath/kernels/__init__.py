"""The only place that knows about LLVM, pointers, threads, compile flags and the cache.

The rest of the library uses two decorators: `compiled` for a numpy formula over rows, and `kernel` for a loop that
numba compiles. docs/architecture.md follows one call through the files of this folder.
"""

from .compiled import compiled
from .jit import kernel
from .pool import get_num_threads, set_num_threads

__all__ = ["compiled", "get_num_threads", "kernel", "set_num_threads"]
