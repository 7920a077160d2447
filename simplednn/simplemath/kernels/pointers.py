"""What compiled code needs and numba does not offer: raw memory, atomics, and calls by address.

An address is a 64-bit integer throughout.
"""

import ctypes
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import host

I32, I64 = ir.IntType(32), ir.IntType(64)
_FLUSH_TO_ZERO = 0x8040  # Bits of x86's MXCSR register, for results and for operands.


def _declare(builder: Any, name: str, *parameters: Any) -> Any:
    return cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.VoidType(), parameters), name)


def _word(builder: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, I64.as_pointer()), [index])


def _on_integers(count: int, emit: Any) -> tuple[Any, Any]:
    return types.int64(*[types.int64] * count), lambda context, builder, signature, args: emit(builder, *args)


@intrinsic
def words(typing: Any, address: Any) -> Any:
    """The memory at an address, to be indexed as 64-bit integers."""
    signature = types.CPointer(types.int64)(types.int64)
    return signature, lambda context, builder, signature, args: builder.inttoptr(args[0], I64.as_pointer())


@intrinsic(prefer_literal=True)
def stack(typing: Any, size: Any) -> Any:
    """The address of `size` bytes (a constant), aligned to a cache line, that last until the function returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(ir.IntType(8), size.literal_value))
        memory.align = 64
        return builder.ptrtoint(memory, I64)

    return types.int64(size), emit


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function = builder.inttoptr(args[0], ir.FunctionType(I64, [I64] * len(arguments)).as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, args[1]))

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), emit


@intrinsic
def atomic_read(typing: Any, address: Any, index: Any) -> Any:
    return _on_integers(2, lambda b, address, index: b.load_atomic(_word(b, address, index), "acquire", 8))


@intrinsic
def atomic_add(typing: Any, address: Any, index: Any, amount: Any) -> Any:
    return _on_integers(3, lambda b, address, index, n: b.atomic_rmw("add", _word(b, address, index), n, "seq_cst"))


@intrinsic
def atomic_replace(typing: Any, address: Any, index: Any, old: Any, new: Any) -> Any:
    """Write `new` if the word holds `old`; 1 if it did."""

    def emit(b: Any, address: Any, index: Any, old: Any, new: Any) -> Any:
        return b.zext(b.extract_value(b.cmpxchg(_word(b, address, index), old, new, "seq_cst"), 1), I64)

    return _on_integers(4, emit)


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the CPU that this is a waiting loop."""

    def emit(b: Any) -> Any:
        if host.X86:
            b.call(_declare(b, "llvm.x86.sse2.pause"), [])
        return I64(0)

    return _on_integers(0, emit)


def _swap_float_mode(b: Any, change: Any) -> Any:
    if not host.X86:  # Other CPUs handle subnormal numbers at full speed.
        return I64(0)
    slot = cgutils.alloca_once(b, I32)
    b.call(_declare(b, "llvm.x86.sse.stmxcsr", slot.type), [slot])
    before = b.load(slot)
    b.store(change(before), slot)
    b.call(_declare(b, "llvm.x86.sse.ldmxcsr", slot.type), [slot])
    return b.zext(before, I64)


@intrinsic
def flush_subnormals(typing: Any) -> Any:
    """Treat subnormal numbers, which are very slow, as zero. Returns the mode to hand to `restore_float_mode`."""
    return _on_integers(0, lambda b: _swap_float_mode(b, lambda mode: b.or_(mode, I32(_FLUSH_TO_ZERO))))


@intrinsic
def restore_float_mode(typing: Any, mode: Any) -> Any:
    return _on_integers(1, lambda b, mode: _swap_float_mode(b, lambda _: b.trunc(mode, I32)))


def c_function(name: str) -> int:
    """The address of a function of Python's C interface."""
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def external(name: str, n_arguments: int) -> Any:
    """That function, for compiled code to call with 64-bit integers."""
    llvm.add_symbol(f"simplednn.{name}", c_function(name))
    return types.ExternalFunction(f"simplednn.{name}", types.int64(*[types.int64] * n_arguments))


# Addresses differ between processes, so cached code finds them by name.
llvm.add_symbol("simplednn.ndarray", id(np.ndarray))
llvm.add_symbol("simplednn.float", id(float))
allocate, free = external("PyMem_RawMalloc", 1), external("PyMem_RawFree", 1)


@intrinsic
def array_type(typing: Any) -> Any:
    return _on_integers(0, lambda b: b.ptrtoint(_declare(b, "simplednn.ndarray"), I64))


@intrinsic
def float_type(typing: Any) -> Any:
    return _on_integers(0, lambda b: b.ptrtoint(_declare(b, "simplednn.float"), I64))
