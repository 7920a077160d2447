"""The layout, in 64-bit words, of a program's table and of the job that one call makes of it."""

from .tiles import TILE_ROWS

# A program's header. Its first seven words are the bounds of the six sections that follow it. Constants come last.
#   BUFFERS  for each: kind, source, place, width, height, written
#   PACKS    for each matrix to pack first: STRAIGHT or TRANSPOSED, width, depth, its buffer, the packed buffer
#   BODY     for each instruction: function, width, depth, the number of operands, and each one's buffer and offset
#   BEFORE, AFTER   likewise: the products that a time loop makes for all steps at once
#   TOTALS   for each `target += left.T @ right`: height, width, left and its offset, right and its offset, target
BUFFERS, PACKS, BEFORE, BODY, AFTER, TOTALS, END = range(7)
SIZE, DTYPE, TILES, COST, ROWS_TASK, PACK_TASK, BEFORE_TASK, TOTAL_TASK, HEADER_WORDS = range(7, 16)
BUFFER_WORDS, MOST_BUFFERS = 6, 256
ARRAY, FLOAT, CONSTANT, OWN = range(4)  # Sources: where a buffer's memory comes from.
VECTOR = -1  # As a height.
STRAIGHT, TRANSPOSED, PREPACKED = range(3)  # In the place of a loop's address: a product.

# A job: these words, then the address and row stride of each buffer. COUNT rows or sequences are shared among TASKS.
# GIVEN is the first argument's number of rows, which is HEIGHT unless that is a table.
PROGRAM, GIVEN, HEIGHT, COUNT, INDEX, OFFSETS, TABLE_ROWS, ORDER, TASKS, CHUNK, PLACES = range(11)
JOB_BYTES = 8 * (PLACES + 2 * MOST_BUFFERS)
REVERSED, BACKWARD = 1, 2  # Bits of ORDER: sequences are read from their ends; the steps are undone, last one first.
CHUNK_ROWS = 32 * TILE_ROWS  # Rows that go through the whole formula together.
ROWS_AHEAD = 2  # The CPU cannot guess which listed row comes next, so loops fetch it early. A list goes on so far.
LIST_WORDS = CHUNK_ROWS + ROWS_AHEAD

WORK_THAT_REPAYS_THREADS = 400_000  # In multiplications: a few microseconds.
IDLE_ROWS = 4  # Bringing the weights from memory takes as long as multiplying so many more rows by them.
