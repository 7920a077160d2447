"""Two ways to have numba compile a loop: `kernel` is called from Python, `native` from other compiled code."""

import os
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import compiler, serialize, types
from numba.core.caching import NullCache
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import typeof_impl

from . import cache, host

if hasattr(os, "register_at_fork"):  # A child must not inherit the lock from a thread that it does not have.
    _release = global_compiler_lock.release
    os.register_at_fork(before=global_compiler_lock.acquire, after_in_parent=_release, after_in_child=_release)


class _Cache(NullCache):
    """numba's cache protocol over our files."""

    def __init__(self, function: Any, allocates: bool) -> None:
        self.function, self.allocates = function, allocates

    def _name(self, signature: Any) -> str:
        return f"{self.function.__name__}-{cache.digest(self.function.__module__, str(signature))}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        _link(self.function)  # numba asks the cache first, so this precedes both loading and compiling.
        code = cache.read(self._name(signature))
        if code is None:
            return None
        if self.allocates:
            context.refresh()  # Starts numba's allocator, along with much else: it takes a third of a second.
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        cache.write(self._name(signature), serialize.dumps(result._reduce()))


def _link(function: FunctionType) -> None:
    """Load the natives that a function calls. Cached code skips typing, so nothing else would."""
    for name in function.__code__.co_names:
        callee = function.__globals__.get(name)
        if isinstance(callee, native):
            _ = callee.address
        elif isinstance(callee, numba.core.dispatcher.Dispatcher) and callee.py_func is not function:
            _link(callee.py_func)


def kernel[F: Callable[..., Any]](
    *, reorder: bool = False, allocates: bool = False, inline: bool = False
) -> Callable[[F], F]:
    """Compile a function of this folder on first use, keep it on disk, and run it without the GIL.

    Kernels check no bounds: their callers do. NaN and infinity keep their meaning.

    Args:
        reorder: let sums be added up in any order, which vectorises them.
        allocates: the function makes arrays. Taking outputs as arguments loads and runs faster.
        inline: a small helper for other kernels.
    """

    def decorate(function: F) -> F:
        if not host.JIT:
            return function
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "nsz", "contract"} if reorder else False,
            inline="always" if inline else "never",
            no_cfunc_wrapper=True,
            _nrt=allocates,
        )
        dispatcher._cache = _Cache(function, allocates)
        return dispatcher

    return decorate


class native:
    """A function from 64-bit integers to one, compiled once and called by symbol or by address.

    Its callers do not contain its body, so LLVM does not optimise it again in each of them.
    """

    def __init__(self, function: Any) -> None:
        self.function, self._address = function, 0
        signature = types.int64(*[types.int64] * function.__code__.co_argcount)
        self.type = types.ExternalFunction(f"{function.__module__}.{function.__name__}", signature)

    def __call__(self, *arguments: int) -> int:
        raise TypeError(f"{self.function.__name__} can only be called from compiled code")

    @property
    def address(self) -> int:
        if not self._address:
            self._compile()
        return self._address

    @global_compiler_lock
    def _compile(self) -> None:
        if not self._address:  # Another thread may have been first.
            options = {"error_model": "numpy", "_nrt": False}
            self._code = CFunc(self.function, (self.type.sig.args, types.int64), {}, options)
            self._code._cache = _Cache(self.function, allocates=False)
            self._code.compile()
            llvm.add_symbol(self.type.symbol, self._code.address)
            self._address = self._code.address


typeof_impl.register(native)(lambda value, context: value.type)
