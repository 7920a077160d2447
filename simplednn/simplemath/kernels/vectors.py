"""Loops over contiguous rows, for other kernels to call.

numba ends a vectorised loop with a scalar one, which takes most of the time on rows of up to a few hundred numbers.
These end with one masked vector instead, except that without AVX-512 a scalar loop writes the end of a row faster.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .host import JIT, VECTOR_BYTES
from .simd import I64, Lanes, Vector, loop

_VECTORS_AT_ONCE = 4


def _scaled(add: bool) -> Any:
    """`target = source × factor`, or `target += source × factor`, for rows of one length and one dtype."""

    def plain(target: np.ndarray, source: np.ndarray, factor: float) -> None:
        target[:] = source * target.dtype.type(factor) + (target if add else 0)

    def emit(context: Any, b: Any, signature: Any, args: Any) -> None:
        size = signature.args[0].dtype.bitwidth // 8
        rows = [context.make_array(signature.args[i])(context, b, args[i]) for i in (0, 1)]
        (target, source), stop = [b.ptrtoint(row.data, I64) for row in rows], b.mul(rows[0].nitems, I64(size))
        wide, single = Lanes(b, size, VECTOR_BYTES // size), Lanes(b, size, 1)

        def step(lanes: Lanes, j: Any, mask: Any = None) -> None:
            value = lanes.load(b.add(source, j), mask) * lanes.splat(args[2])
            lanes.store(value + lanes.load(b.add(target, j), mask) if add else value, b.add(target, j), mask)

        whole = b.and_(stop, I64(-VECTOR_BYTES))
        loop(b, I64(0), whole, VECTOR_BYTES, lambda j: step(wide, j))
        if VECTOR_BYTES == 64:
            loop(b, whole, stop, VECTOR_BYTES, lambda j: step(wide, j, wide.first(b.sub(stop, j))))
        else:
            loop(b, whole, stop, size, lambda j: step(single, j))

    def typed(typing: Any, target: Any, source: Any, factor: Any) -> Any:
        fits = target.layout == source.layout == "C" and target.dtype == source.dtype
        return (types.void(target, source, target.dtype), emit) if fits else None

    return intrinsic(typed) if JIT else plain


set_scaled, add_scaled = _scaled(add=False), _scaled(add=True)


def _plain_add_rows(target: np.ndarray, matrix: np.ndarray, ids: np.ndarray | None, weights: np.ndarray | None) -> None:
    """target += Σₖ weights[k] × matrix[ids[k]], or the sum of all rows if both are None."""
    target += matrix.sum(axis=0) if ids is None else weights @ matrix[ids]


def _emit_add_rows(context: Any, b: Any, signature: Any, args: Any) -> None:
    """A part of the target stays in registers while all rows go by."""
    size, listed = signature.args[0].dtype.bitwidth // 8, signature.args[2] != types.none
    arrays = [context.make_array(signature.args[i])(context, b, args[i]) for i in range(4 if listed else 2)]
    (target, matrix), lanes = [b.ptrtoint(a.data, I64) for a in arrays[:2]], Lanes(b, size, VECTOR_BYTES // size)
    row_bytes, count = b.mul(arrays[0].nitems, I64(size)), b.extract_value(arrays[2 if listed else 1].shape, 0)

    def part(start: Any, vectors: int) -> None:
        starts = [b.add(start, I64(v * VECTOR_BYTES)) for v in range(vectors)]
        places = [(j, lanes.first(b.sub(row_bytes, j))) for j in starts]

        def add_row(k: Any, *sums: Any) -> list[Any]:
            row = b.add(matrix, b.mul(b.load(b.gep(arrays[2].data, [k])) if listed else k, row_bytes))
            weight = lanes.splat(b.load(b.gep(arrays[3].data, [k]))) if listed else 1
            terms = [lanes.load(b.add(row, j), mask) * weight for j, mask in places]
            return [(term + Vector(lanes, total)).value for term, total in zip(terms, sums, strict=True)]

        sums = loop(b, I64(0), count, 1, add_row, [lanes.load(b.add(target, j), mask).value for j, mask in places])
        for total, (j, mask) in zip(sums, places, strict=True):
            lanes.store(Vector(lanes, total), b.add(target, j), mask)

    def fitting_part(start: Any) -> None:
        with b.if_else(b.icmp_signed(">", b.sub(row_bytes, start), I64(VECTOR_BYTES))) as branches:
            for vectors, branch in zip((_VECTORS_AT_ONCE, 1), branches, strict=True):
                with branch:
                    part(start, vectors)

    loop(b, I64(0), row_bytes, _VECTORS_AT_ONCE * VECTOR_BYTES, fitting_part)


def _add_rows(typing: Any, target: Any, matrix: Any, ids: Any, weights: Any) -> Any:
    floats = [target, matrix] + ([] if ids == types.none else [weights])
    fits = all(array.layout == "C" and array.dtype == target.dtype for array in floats)
    return (types.void(target, matrix, ids, weights), _emit_add_rows) if fits else None


add_rows: Any = intrinsic(_add_rows) if JIT else _plain_add_rows
