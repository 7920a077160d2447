"""Executes a `Program` on the thread pool: over rows, over chosen rows, or step by step through time.

The arguments arrive as the address of a Python tuple, and the arrays' addresses and shapes are read from numpy's C
structure. So one compiled entry serves every formula, in well under a microsecond. Every array is checked against the
program before anything runs: a formula cannot read or write outside its arguments.
"""

from .graph import CARRIED, FIXED, ROWS, SCRATCH
from .jit import kernel, native
from .pointers import call, stack, words
from .pool import THREADS, run_tasks
from .product import PACKED, product
from .tiles import PACK, PACK_TRANSPOSED, PANEL_BYTES, TILE_ROWS

# A program's header. Its first five words are the bounds of the four sections that follow it.
_BUFFERS, _PACKS, _BODY, _TOTALS, _END = range(5)
_SIZE, _DTYPE, _ARRAY_TYPE, _FLOAT_TYPE, _MALLOC, _FREE, _TILES, _PACK_TASK, _TOTAL_TASK, HEADER_WORDS = range(5, 15)
BUFFER_WORDS, MOST_BUFFERS = 6, 256  # Kind, source, place, width, height, written.
ARRAY, FLOAT, CONSTANT, OWN = range(4)  # Where a buffer's memory comes from.
VECTOR = -1  # As a height.
STRAIGHT, TRANSPOSED, PREPACKED = range(3)  # In the place of a loop's address: a product.

# A job: these words, then the address and row stride of each buffer.
_PROGRAM, _COUNT, _INDEX, _LENGTHS, _ROWS, _TASKS, _CHUNK, _PLACES = range(8)
_JOB_BYTES = 8 * (_PLACES + 2 * MOST_BUFFERS)
_CHUNK_ROWS = 32 * TILE_ROWS  # Rows that go through the whole formula together.

# In words: where a tuple keeps its items, and an object its type and its own fields (a tuple's length; a float's
# value; an array's data, number of axes, shape, strides, base, dtype and flags).
_ITEMS, _FIELDS = tuple.__basicsize__ // 8, object.__basicsize__ // 8
_ALIGNED, _WRITEABLE = 0x100, 0x400

DONE, UNFIT, NO_MEMORY = range(3)


@native
def _run_body(job_address: int, task: int, row: int, sequence: int, count: int) -> int:
    """All instructions, for `count` consecutive rows that belong to as many consecutive sequences."""
    job = words(job_address)
    program = words(job[_PROGRAM])
    operands_address = stack(_JOB_BYTES)
    operands = words(operands_address)
    size, at = program[_SIZE], program[_BODY]
    while at < program[_TOTALS]:
        function, width, depth, n = program[at], program[at + 1], program[at + 2], 2 * program[at + 3]
        at += 4
        i = 0
        while i < n:
            buffer = program[at + i]
            kind, stride = program[HEADER_WORDS + BUFFER_WORDS * buffer], job[_PLACES + 2 * buffer + 1]
            first = row if kind == ROWS else sequence if kind == CARRIED else task * job[_CHUNK] if kind != FIXED else 0
            operands[i], operands[i + 1] = job[_PLACES + 2 * buffer] + program[at + i + 1] + first * stride, stride
            i += 2
        at += n
        if function > PREPACKED:
            call(function, (operands_address, count, width))
        else:
            a, a_row, b, c, c_row = operands[0], operands[1], operands[2], operands[4], operands[5]
            b_row = size if function == TRANSPOSED else operands[3]
            b_column = size if function == STRAIGHT else operands[3] if function == TRANSPOSED else PACKED
            product(program[_TILES], a, a_row, size, b, b_row, b_column, c, c_row, count, depth, width, 0)
    return 0


@native
def rows_task(job_address: int, task: int) -> int:
    """A share of the rows, or of those listed in the job's index."""
    job = words(job_address)
    row, end = job[_COUNT] * task // job[_TASKS], job[_COUNT] * (task + 1) // job[_TASKS]
    while row < end:
        count = 1 if job[_INDEX] else end - row if end - row < job[_CHUNK] else job[_CHUNK]
        _run_body(job_address, task, words(job[_INDEX])[row] if job[_INDEX] else row, 0, count)
        row += count
    return 0


@native
def _time_loop(job_address: int, task: int, backward: int) -> int:
    """The shared time loop, for a share of the sequences that holds an equal share of the rows.

    Sequences are sorted longest first, and the job's index gives each step's first row. So the sequences still
    running at a step are the first ones, and their rows are consecutive.
    """
    job = words(job_address)
    starts, lengths = words(job[_INDEX]), words(job[_LENGTHS])
    first = end = seen = 0
    while seen < job[_ROWS] and (2 * seen + lengths[end]) * job[_TASKS] < 2 * job[_ROWS] * (task + 1):
        if (2 * seen + lengths[end]) * job[_TASKS] < 2 * job[_ROWS] * task:
            first += 1
        seen += lengths[end]
        end += 1
    while first < end:
        stop = end if end - first < job[_CHUNK] else first + job[_CHUNK]
        i = 0
        while i < lengths[first]:
            t = lengths[first] - 1 - i if backward else i
            running = starts[t + 1] - starts[t]
            _run_body(job_address, task, starts[t] + first, first, (stop if stop < running else running) - first)
            i += 1
        first = stop
    return 0


@native
def forward_task(job_address: int, task: int) -> int:
    return _time_loop(job_address, task, 0)


@native
def backward_task(job_address: int, task: int) -> int:
    return _time_loop(job_address, task, 1)


@native
def pack_task(job_address: int, task: int) -> int:
    """A share of the panels of each matrix."""
    job = words(job_address)
    program = words(job[_PROGRAM])
    size, at = program[_SIZE], program[_PACKS]
    while at < program[_BODY]:
        transposed, width, depth = program[at] == TRANSPOSED, program[at + 1] * size, program[at + 2]
        matrix, packed = _PLACES + 2 * program[at + 3], _PLACES + 2 * program[at + 4]
        function = words(program[_TILES])[PACK_TRANSPOSED if transposed else PACK]
        panels = (width + PANEL_BYTES - 1) // PANEL_BYTES
        panel = panels * task // job[_TASKS]
        while panel < panels * (task + 1) // job[_TASKS]:
            j = panel * PANEL_BYTES
            source = job[matrix] + (j // size * job[matrix + 1] if transposed else j)
            n = width - j if width - j < PANEL_BYTES else PANEL_BYTES
            call(function, (source, job[matrix + 1], job[packed] + panel * job[packed + 1], depth, n))
            panel += 1
        at += 5
    return 0


@native
def total_task(job_address: int, task: int) -> int:
    """A share of each `target += left.T @ right`, cut along the target's longer side."""
    job = words(job_address)
    program = words(job[_PROGRAM])
    size, at = program[_SIZE], program[_TOTALS]
    while at < program[_END]:
        height, width = program[at], program[at + 1]
        left, right, target = (
            _PLACES + 2 * program[at + 2],
            _PLACES + 2 * program[at + 4],
            _PLACES + 2 * program[at + 6],
        )
        a, b, c = job[left] + program[at + 3], job[right] + program[at + 5], job[target]
        side, unit = (height, TILE_ROWS) if height >= width else (width, PANEL_BYTES // size)
        units = (side + unit - 1) // unit
        start, stop = units * task // job[_TASKS] * unit, units * (task + 1) // job[_TASKS] * unit
        share = (stop if stop < side else side) - start
        if height >= width:
            a, c, height = a + start * size, c + start * job[target + 1], share
        else:
            b, c, width = b + start * size, c + start * size, share
        rows, c_row = job[_ROWS], job[target + 1]
        product(program[_TILES], a, size, job[left + 1], b, job[right + 1], size, c, c_row, height, rows, width, 1)
        at += 7
    return 0


@native
def _bind(job_address: int, arguments: int) -> int:
    """Check each argument and note its memory. Returns the bytes that the program's own buffers need, or -1."""
    job = words(job_address)
    program = words(job[_PROGRAM])
    size, at, place, needed = program[_SIZE], program[_BUFFERS], _PLACES, 0
    while at < program[_PACKS]:
        kind, source, address, width = program[at], program[at + 1], program[at + 2], program[at + 3]
        height = job[_ROWS] if kind == ROWS else job[_COUNT] if kind == CARRIED else program[at + 4]
        stride = 0
        if source == OWN:
            address, stride = needed, width * size
            needed += (stride * (job[_TASKS] * job[_CHUNK] if kind == SCRATCH else height) + 63) & -64
        elif source != CONSTANT:
            address = words(arguments)[_ITEMS + address] + 8 * _FIELDS
            fields = words(address)
            if fields[-1] != program[_ARRAY_TYPE + source]:
                return -1
            if source == ARRAY:
                last, flags = 0 if height == VECTOR else 1, _ALIGNED | program[at + 5] * _WRITEABLE
                if (fields[1] & 0xFF != last + 1) | (fields[5] != program[_DTYPE]) | (fields[6] & flags != flags):
                    return -1
                shape, strides = words(fields[2]), words(fields[3])
                if (shape[last] != width) | (width > 1) & (strides[last] != size) | (last > 0) & (shape[0] != height):
                    return -1
                address, stride = fields[0], strides[0] * last
        job[place], job[place + 1] = address, stride
        at, place = at + BUFFER_WORDS, place + 2
    return needed


@kernel()
def launch(address: int, arguments: int, rows: int, board: int, task: int, count: int, n_indices: int) -> int:
    """Run a program on arrays of `rows` rows. `task` divides `count` rows or sequences among the threads.

    The arguments end in `n_indices` int64 arrays: the job's index, and then its lengths.
    """
    end = _ITEMS + words(arguments)[_FIELDS] - n_indices
    index = words(words(arguments)[end])[_FIELDS] if n_indices > 0 else 0
    lengths = words(words(arguments)[end + 1])[_FIELDS] if n_indices > 1 else 0
    job_address = stack(_JOB_BYTES)
    job, program = words(job_address), words(address)
    threads = words(board)[THREADS] if board else 1
    tasks = threads if threads < count else count
    chunk = (count + tasks - 1) // tasks if lengths == 0 else count
    job[_PROGRAM], job[_COUNT], job[_INDEX], job[_LENGTHS] = address, count, index, lengths
    job[_ROWS], job[_TASKS], job[_CHUNK] = rows, tasks, chunk if chunk < _CHUNK_ROWS else _CHUNK_ROWS
    needed = _bind(job_address, arguments)
    if needed < 0:
        return UNFIT
    memory = call(program[_MALLOC], (needed + 64,))
    if memory == 0:
        return NO_MEMORY
    at, place = program[_BUFFERS], _PLACES
    while at < program[_PACKS]:
        job[place] += (memory + 63) & -64 if program[at + 1] == OWN else 0
        at, place = at + BUFFER_WORDS, place + 2
    if program[_PACK_TASK]:
        run_tasks(board, program[_PACK_TASK], job_address, tasks)
    run_tasks(board, task, job_address, tasks)
    if program[_TOTAL_TASK]:
        job[_TASKS] = threads
        run_tasks(board, program[_TOTAL_TASK], job_address, threads)
    call(program[_FREE], (memory,))
    return DONE
