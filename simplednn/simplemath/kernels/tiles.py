"""The innermost pieces of the matrix product C = A B: a tile of C held in registers, and the packing of B.

B is read in panels, a few vectors wide. Packing copies a panel into consecutive memory. All distances are in bytes.
"""

import functools
from typing import Any

import numpy as np

from .host import REGISTERS, VECTOR_BYTES
from .simd import I64, Lanes, Vector, assemble, loop

# A full tile keeps 6 x 2 sums in 16 registers, or 6 x 4 in 32; the other registers hold A and B.
TILE_ROWS, PANEL_VECTORS = 6, REGISTERS // 8
PANEL_BYTES = PANEL_VECTORS * VECTOR_BYTES
PACKING_BYTES = 256  # Of each row of B at a time: with fewer, the wait for each row is most of the cost.
MOST_VECTORS = 8  # In one row of a tile.

# The words of a table. After these come, for each number of rows, a tile of whole panels and then the partial tiles.
ITEM_SIZE, PACK, PACK_TRANSPOSED, PACK_STRIP, PANELS, TILES = 0, 1, 2, 3, 3, 4 + TILE_ROWS


def _tile(b: Any, arguments: Any, size: int, rows: int, vectors: int, partial: bool) -> None:
    """`rows` x `vectors` of C. In a partial tile, the last vector ends after `width` bytes of the row.

    Unless `start` is 0, the matrix at that address is added.
    """
    a, a_row, a_column, w, w_row, w_panel, c, c_row, depth, width, start, start_row = arguments
    lanes = Lanes(b, size, VECTOR_BYTES // size)
    masks = [None] * (vectors - 1) + [lanes.first(b.sub(width, I64((vectors - 1) * VECTOR_BYTES))) if partial else None]
    places = [(i, j) for i in range(rows) for j in range(vectors)]
    a_offsets = [b.mul(a_row, I64(i)) for i in range(rows)]
    w_offsets = [b.mul(w_panel, I64(j // PANEL_VECTORS)) for j in range(vectors)]

    def step(k: Any, a: Any, w: Any, *sums: Any) -> list[Any]:
        @functools.cache
        def from_a(i: int) -> Vector:
            return lanes.broadcast(b.add(a, a_offsets[i]))

        @functools.cache
        def from_w(j: int) -> Vector:
            return lanes.load(b.add(b.add(w, w_offsets[j]), I64(j % PANEL_VECTORS * VECTOR_BYTES)), masks[j])

        totals = dict(zip(places, sums, strict=True))
        # Hold the shorter side in registers, and pass the longer one through a single register.
        for i, j in sorted(places, key=lambda place: place if rows >= vectors else place[::-1]):
            totals[i, j] = from_a(i).call("fmuladd", from_w(j), Vector(lanes, totals[i, j])).value
        return [b.add(a, a_column), b.add(w, w_row), *totals.values()]

    def element(matrix: Any, row: Any, i: int, j: int) -> Any:
        return b.add(b.add(matrix, b.mul(row, I64(i))), I64(j * VECTOR_BYTES))

    sums = loop(b, I64(0), depth, 1, step, [a, w, *[lanes.constant(0).value] * len(places)])[2:]
    with b.if_else(b.icmp_signed("!=", start, I64(0))) as branches:
        for add, branch in zip((True, False), branches, strict=True):
            with branch:
                for j, mask in enumerate(masks):
                    column = [Vector(lanes, value) for value in sums[j::vectors]]
                    if add:
                        column = [v + lanes.load(element(start, start_row, i, j), mask) for i, v in enumerate(column)]
                    lanes.store_all([v.value for v in column], [element(c, c_row, i, j) for i in range(rows)], mask)


def _copy_rows(lanes: Lanes, arguments: Any, step: Any, pieces: int = 1) -> None:
    """Copy `depth` rows of `width` bytes, `stride` apart, to rows `step` apart. It writes whole vectors.

    Each of a row's pieces, one vector wide, goes to a panel of its own.
    """
    (source, stride, target, depth, width), b = arguments, lanes.builder
    starts = [I64(piece * lanes.count * lanes.size) for piece in range(pieces)]
    masks = [None] * (pieces - 1) + [lanes.first(b.sub(width, starts[-1]))]
    panels = [b.add(target, b.mul(depth, j)) for j in starts]

    def copy(k: Any) -> None:
        row, place = b.add(source, b.mul(k, stride)), b.mul(k, step)
        for j, mask, panel in zip(starts, masks, panels, strict=True):
            lanes.store(lanes.load(b.add(row, j), mask), b.add(panel, place))

    loop(b, I64(0), depth, 1, copy)


def _pack(b: Any, arguments: Any, size: int) -> None:
    """Rows of B, of at most PACKING_BYTES, to consecutive panels."""
    panels = b.sdiv(b.add(arguments[-1], I64(PANEL_BYTES - 1)), I64(PANEL_BYTES))
    for count in range(1, PACKING_BYTES // PANEL_BYTES + 1):
        with b.if_then(b.icmp_signed("==", panels, I64(count))):
            _copy_rows(Lanes(b, size, PANEL_BYTES // size), arguments, I64(PANEL_BYTES), count)


def _pack_strip(b: Any, arguments: Any, size: int) -> None:
    """One tile's columns of a transposed A to consecutive memory."""
    _copy_rows(Lanes(b, size, 8), arguments, arguments[-1])


def _pack_transposed(b: Any, arguments: Any, size: int) -> None:
    """One panel, from columns that are `stride` apart. It writes whole squares, so it rounds `depth` up."""
    source, stride, panel, depth, width = arguments
    n = VECTOR_BYTES // size
    lanes, last = Lanes(b, size, n), b.sub(b.sdiv(width, I64(size)), I64(1))

    def strip(first: Any) -> None:
        indices = [b.add(first, I64(j)) for j in range(n)]
        columns = [b.add(source, b.mul(stride, b.select(b.icmp_signed("<", j, last), j, last))) for j in indices]

        def square(k: Any) -> None:
            mask = lanes.first(b.mul(b.sub(depth, k), I64(size)))
            block = [lanes.load(b.add(column, b.mul(k, I64(size))), mask).value for column in columns]
            for half in (1 << bit for bit in range(n.bit_length() - 1)):  # Swap ever larger off-diagonal blocks.
                low = [n + lane - half if lane & half else lane for lane in range(n)]
                high = [n + lane if lane & half else lane + half for lane in range(n)]
                block = [lanes.shuffle(block[i & ~half], block[i | half], high if i & half else low) for i in range(n)]
            corner = b.add(panel, b.add(b.mul(k, I64(PANEL_BYTES)), b.mul(first, I64(size))))
            for i, row in enumerate(block):
                lanes.store(Vector(lanes, row), b.add(corner, I64(i * PANEL_BYTES)))

        loop(b, I64(0), depth, n, square)

    loop(b, I64(0), b.add(last, I64(1)), n, strip)


_tables: dict[int, np.ndarray] = {}


def tile_table(size: int) -> int:
    """The address of the table of these functions for floats of `size` bytes."""
    if size not in _tables:
        heights = range(1, TILE_ROWS + 1)
        # A tile of few rows spans several panels, so as to have enough independent sums to keep the CPU busy.
        panels = [min(MOST_VECTORS // PANEL_VECTORS, TILE_ROWS // rows) for rows in heights]
        table = [size, assemble(_pack, 5, size), assemble(_pack_transposed, 5, size)]
        table += [assemble(_pack_strip, 5, size), *panels]
        for rows, span in zip(heights, panels, strict=True):
            most = span * PANEL_VECTORS
            table.append(assemble(_tile, 12, size, rows, most, False))
            table += [assemble(_tile, 12, size, rows, vectors + 1, True) for vectors in range(most)]
            table += [0] * (MOST_VECTORS - most)
        _tables.setdefault(size, np.array(table, np.int64))
    return _tables[size].ctypes.data
