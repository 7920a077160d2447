"""A pytest plugin that puts every numpy array against a protected page, so that one byte too far kills the process.

`FENCE=end pytest -p tests.production.fence` protects the ends of arrays, and `FENCE=start` their starts. The scratch
memory of compiled formulas is protected too. Linux only.
"""

import ctypes
import mmap
import os

import llvmlite.binding as llvm
import numba
import numpy as np

import simplednn  # noqa: F401  (It names the allocator that is replaced below.)

PAGE, AT_END = mmap.PAGESIZE, os.environ["FENCE"] == "end"
READ_WRITE, ANONYMOUS = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS


def c_function(name, n_arguments):
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * n_arguments)((name, ctypes.CDLL(None)))


def callback(n_arguments):
    return numba.cfunc(numba.int64(*[numba.int64] * n_arguments))


map_pages, protect, unmap, copy = map(c_function, ["mmap", "mprotect", "munmap", "memcpy"], [6, 3, 2, 3], strict=True)


@callback(1)
def allocate(size):
    """A protected page, the data, and another. The first page is opened only to note the size."""
    size = max(size, 1)
    inner = -(-size // PAGE) * PAGE
    start = map_pages(0, inner + 2 * PAGE, READ_WRITE, ANONYMOUS, -1, 0)
    if start == -1:
        return 0
    note = np.full(1, size)
    copy(start, note.ctypes.data, 8)
    if protect(start, PAGE, 0) or protect(start + PAGE + inner, PAGE, 0):
        return 0
    return start + PAGE + (inner - note[0]) * AT_END


@callback(1)
def size_of(address):
    start, note = address // PAGE * PAGE - PAGE, np.zeros(1, np.int64)
    protect(start, PAGE, READ_WRITE)
    copy(note.ctypes.data, start, 8)
    return note[0]


@callback(1)
def release(address):
    return unmap(address // PAGE * PAGE - PAGE, size_of(address) + 2 * PAGE) if address else 0


@callback(3)
def reallocate(_, old, size):
    new = allocate(size)
    if old and new:
        copy(new, old, min(size, size_of(old)))
        release(old)
    return new


MALLOC = callback(2)(lambda _, size: allocate(size))
CALLOC = callback(3)(lambda _, count, size: allocate(count * size))
FREE = callback(3)(lambda _, address, size: release(address))


class Handler(ctypes.Structure):
    """numpy's PyDataMem_Handler: a name, a version, then a context and four functions."""

    _fields_ = [("name", ctypes.c_char * 127), ("version", ctypes.c_uint8), ("allocator", ctypes.c_int64 * 5)]


HANDLER, NAME = (
    Handler(b"fence", 1, (0, MALLOC.address, CALLOC.address, reallocate.address, FREE.address)),
    b"mem_handler",
)
for kept in HANDLER, NAME, allocate, size_of, release, reallocate, MALLOC, CALLOC, FREE:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(kept))  # Arrays are still freed while the interpreter shuts down.


def python_function(where, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((where, ctypes.pythonapi) if isinstance(where, str) else where)


def install():
    pointer, thing, text = ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
    table = python_function("PyCapsule_GetPointer", pointer, thing, text)(np._core._multiarray_umath._ARRAY_API, None)
    capsule = python_function("PyCapsule_New", thing, pointer, text, pointer)(ctypes.addressof(HANDLER), NAME, None)
    python_function((pointer * 305).from_address(table)[304], thing, thing)(capsule)  # PyDataMem_SetHandler
    llvm.add_symbol("simplednn.allocate", allocate.address)
    llvm.add_symbol("simplednn.free", release.address)


install()
