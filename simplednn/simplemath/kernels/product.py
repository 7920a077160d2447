"""The matrix product for compiled code: cuts C = A B into blocks that fit the caches, and those into tiles.

Each element of C is summed in the same order whatever the shape of C, so a row's result does not depend on its batch.
"""

from .host import VECTOR_BYTES
from .jit import native
from .pointers import allocate, call, free, stack, words
from .tiles import (
    ITEM_SIZE,
    MOST_VECTORS,
    PACK,
    PACK_STRIP,
    PACK_TRANSPOSED,
    PACKING_BYTES,
    PANEL_BYTES,
    PANEL_VECTORS,
    PANELS,
    TILE_ROWS,
    TILES,
)

# As `b_column`: B was packed beforehand, and `b_row` is the distance between its panels. A loop that takes them from
# the left and from the right by turns starts with those that are still in the first-level cache.
PACKED, PACKED_FROM_RIGHT = -1, -2

_BLOCK_DEPTH = 256 if PANEL_BYTES <= 64 else 128  # So much of a panel stays in the first-level cache,
_BLOCK_ROWS = 44 * TILE_ROWS  # and so many rows of A in the second.
_BLOCK_BYTES = _BLOCK_DEPTH * PANEL_BYTES
_STRIPS_ITEMS = (_BLOCK_ROWS + TILE_ROWS) * _BLOCK_DEPTH
_PACKED_BYTES, _CACHED_BYTES = _BLOCK_DEPTH * PACKING_BYTES, 1 << 18
_ROWS_THAT_REPAY_PACKING = 5 * TILE_ROWS


@native
def product(
    table: int,
    a: int,
    a_row: int,
    a_column: int,
    b: int,
    b_row: int,
    b_column: int,
    c: int,
    c_row: int,
    rows: int,
    depth: int,
    columns: int,
    start: int,
) -> int:
    """C = A B + start, for A (rows, depth) and B (depth, columns), with depth > 0 and a `tile_table`.

    The start is 0, or C itself, or a vector to add to every row.
    A matrix is its address and its strides in bytes. The rows of C, and the rows or the columns of B, are contiguous.
    """
    functions = words(table)
    size = functions[ITEM_SIZE]
    width = columns * size
    small = depth * width <= _BLOCK_BYTES
    packed = PACKED_FROM_RIGHT <= b_column <= PACKED
    # Cached rows that start on cache lines, and spread over all the cache's sets and few pages, are as good as packed.
    spread = (b | b_row) & 63 == 0 and b_row & (2 * PANEL_BYTES - 1) != 0 and 0 < b_row < 2048
    spread = spread and depth * b_row <= _CACHED_BYTES
    pack = not packed and (b_column != size or (rows > _ROWS_THAT_REPAY_PACKING and not (small or spread)))
    block_rows = TILE_ROWS if small and not pack else _BLOCK_ROWS
    buffer = stack(_PACKED_BYTES)
    # Along the depth of a transposed A, each step is another cache line: copy it, if it will be read several times.
    strips = (
        allocate(_STRIPS_ITEMS * size) if pack and a_row == size and a_column > 64 and width > 3 * PANEL_BYTES else 0
    )
    w_row = PANEL_BYTES if pack or packed else b_row
    w_panel = b_row if packed else PANEL_BYTES
    k = 0
    while k < depth:
        d = depth - k if depth - k < _BLOCK_DEPTH else _BLOCK_DEPTH
        top = 0
        while top < rows:
            bottom = rows if rows - top < block_rows + 4 else top + block_rows
            span = functions[PANELS + bottom - top] if bottom - top < TILE_ROWS and not pack else 1
            span = 1 if packed and PANEL_VECTORS > 2 else span
            whole, done = width - width % (span * PANEL_BYTES), 0
            while done < width:
                n, kind = span * PANEL_BYTES, 0
                j = whole - n - done if b_column == PACKED_FROM_RIGHT and done < whole else done
                if width - j < n:
                    n = width - j
                    kind = (n + VECTOR_BYTES - 1) // VECTOR_BYTES
                w = buffer
                if not pack:
                    w = b + k * w_row + j // PANEL_BYTES * w_panel
                elif b_column == size:
                    if j % PACKING_BYTES == 0:
                        ahead = width - j if width - j < PACKING_BYTES else PACKING_BYTES
                        call(functions[PACK], (b + k * b_row + j, b_row, w, d, ahead))
                    w += j % PACKING_BYTES * d
                else:
                    call(functions[PACK_TRANSPOSED], (b + k * b_row + j // size * b_column, b_column, w, d, n))
                i = top
                while i < bottom:
                    h = bottom - i
                    if h > TILE_ROWS:  # Leave at least four rows for the last tile: fewer would idle the CPU.
                        h = TILE_ROWS if h >= TILE_ROWS + 4 else (h + 1) >> 1
                    which = PANEL_VECTORS if kind == 0 and functions[PANELS + h] != span else kind
                    tile = functions[TILES + (h - 1) * (MOST_VECTORS + 1) + which]
                    a_at, c_at = a + i * a_row + k * a_column, c + i * c_row + j
                    step = a_column
                    if strips:
                        strip, step = strips + (i - top) * d * size, h * size
                        if j == 0:
                            call(functions[PACK_STRIP], (a_at, a_column, strip, d, step))
                        a_at = strip
                    added, added_row = (c_at, c_row) if k or start == c else (start and start + j, 0)
                    call(tile, (a_at, a_row, step, w, w_row, w_panel, c_at, c_row, d, n, added, added_row))
                    i += h
                done += n
            top = bottom
        k += d
    free(strips)
    return 0
