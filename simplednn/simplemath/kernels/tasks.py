"""One thread's share of a job: of its rows, of its sequences, or of what comes before or after them."""

from .graph import CARRIED, FIXED, SCRATCH
from .jit import native
from .job import (
    AFTER,
    BACKWARD,
    BEFORE,
    BODY,
    BUFFER_WORDS,
    CHUNK,
    COUNT,
    END,
    GIVEN,
    HEADER_WORDS,
    HEIGHT,
    INDEX,
    JOB_BYTES,
    LIST_WORDS,
    OFFSETS,
    ORDER,
    PACKS,
    PLACES,
    PREPACKED,
    PROGRAM,
    REVERSED,
    ROWS_AHEAD,
    SIZE,
    STRAIGHT,
    TABLE_ROWS,
    TASKS,
    TILES,
    TOTALS,
    TRANSPOSED,
)
from .pointers import call, stack, words
from .product import PACKED, PACKED_FROM_RIGHT, product
from .tiles import PACK, PACK_TRANSPOSED, PANEL_BYTES, TILE_ROWS

_INDEX_BYTES = 2 * 8 * LIST_WORDS  # The rows of a step, and then their rows in the table if there is one.


@native
def _run(
    job_address: int, section: int, task: int, row: int, index: int, sequence: int, count: int, packed: int
) -> int:
    """A section's instructions, for `count` rows of consecutive sequences: from `row` on, or as `index` lists."""
    job = words(job_address)
    program = words(job[PROGRAM])
    operands_address = stack(JOB_BYTES)
    operands = words(operands_address)
    size, at = program[SIZE], program[section]
    while at < program[section + 1]:
        function, width, depth, n = program[at], program[at + 1], program[at + 2], 2 * program[at + 3]
        at += 4
        i = 0
        while i < n:
            buffer = program[at + i]
            kind, stride = program[HEADER_WORDS + BUFFER_WORDS * buffer], job[PLACES + 2 * buffer + 1]
            first = task * job[CHUNK] if kind == SCRATCH else sequence if kind == CARRIED else row * (kind != FIXED)
            operands[i], operands[i + 1] = job[PLACES + 2 * buffer] + program[at + i + 1] + first * stride, stride
            i += 2
        at += n
        if function > PREPACKED:
            call(function, (operands_address, count, width, index))
        else:
            a, a_row, b, c, c_row = operands[0], operands[1], operands[2], operands[4], operands[5]
            start = operands[6] if n > 6 else 0
            b_row = size if function == TRANSPOSED else operands[3]
            b_column = size if function == STRAIGHT else operands[3] if function == TRANSPOSED else packed
            product(program[TILES], a, a_row, size, b, b_row, b_column, c, c_row, count, depth, width, start)
    return 0


@native
def rows_task(job_address: int, task: int) -> int:
    """A share of the rows, or of those that the job's index lists."""
    job, index = words(job_address), stack(_INDEX_BYTES)
    row, end = job[COUNT] * task // job[TASKS], job[COUNT] * (task + 1) // job[TASKS]
    while row < end:
        count = end - row if end - row < job[CHUNK] else job[CHUNK]
        for i in range(count + ROWS_AHEAD if job[INDEX] else 0):
            words(index)[i] = words(job[INDEX])[row + i if row + i < end else row]
        _run(job_address, BODY, task, 0 if job[INDEX] else row, index, 0, count, PACKED)
        row += count
    return 0


@native
def time_task(job_address: int, task: int) -> int:
    """The time loop, for a share of the sequences that holds an equal share of the rows.

    The job's index ranks the sequences longest first, so those still running at a step are the first ones. Rows stay
    where the caller has them.
    """
    job, rows_address = words(job_address), stack(_INDEX_BYTES)
    ranking, offsets, rows = words(job[INDEX]), words(job[OFFSETS]), words(rows_address)
    onward = 1 if job[ORDER] == 0 or job[ORDER] == REVERSED | BACKWARD else -1
    first = end = seen = 0
    while seen < job[HEIGHT]:
        length = offsets[ranking[end] + 1] - offsets[ranking[end]]
        owner = (2 * seen + length) * job[TASKS] // (2 * job[HEIGHT])  # The task in whose share its middle lies.
        if owner > task:
            break
        first, end, seen = first + (owner < task), end + 1, seen + length
    while first < end:
        most = end - first if end - first < job[CHUNK] else job[CHUNK]
        steps, done = offsets[ranking[first] + 1] - offsets[ranking[first]], 0
        while done < steps:
            t, running = steps - 1 - done if job[ORDER] & BACKWARD else done, 0
            while running < most:
                start, stop = offsets[ranking[first + running]], offsets[ranking[first + running] + 1]
                if start + t >= stop:
                    break
                rows[running] = stop - 1 - t if job[ORDER] & REVERSED else start + t
                if job[TABLE_ROWS]:
                    rows[LIST_WORDS + running] = words(job[TABLE_ROWS])[rows[running]]
                running += 1
            for i in range(ROWS_AHEAD):  # A guess at the next step's first rows. A wrong one does no harm.
                rows[running + i], rows[LIST_WORDS + running + i] = rows[i] + onward, 0
            _run(job_address, BODY, task, 0, rows_address, first, running, PACKED_FROM_RIGHT if done & 1 else PACKED)
            done += 1
        first += most
    return 0


@native
def pack_task(job_address: int, task: int) -> int:
    """A share of the panels of each matrix."""
    job = words(job_address)
    program = words(job[PROGRAM])
    size, at = program[SIZE], program[PACKS]
    while at < program[BEFORE]:
        transposed, width, depth = program[at] == TRANSPOSED, program[at + 1] * size, program[at + 2]
        matrix, packed = PLACES + 2 * program[at + 3], PLACES + 2 * program[at + 4]
        function = words(program[TILES])[PACK_TRANSPOSED if transposed else PACK]
        panels = (width + PANEL_BYTES - 1) // PANEL_BYTES
        panel = panels * task // job[TASKS]
        while panel < panels * (task + 1) // job[TASKS]:
            j = panel * PANEL_BYTES
            source = job[matrix] + (j // size * job[matrix + 1] if transposed else j)
            n = width - j if width - j < PANEL_BYTES else PANEL_BYTES
            call(function, (source, job[matrix + 1], job[packed] + panel * job[packed + 1], depth, n))
            panel += 1
        at += 5
    return 0


@native
def _run_share(job_address: int, section: int, task: int, height: int) -> int:
    tasks = words(job_address)[TASKS]
    row, end = height * task // tasks, height * (task + 1) // tasks
    return _run(job_address, section, task, row, 0, 0, end - row, PACKED)


@native
def before_task(job_address: int, task: int) -> int:
    return _run_share(job_address, BEFORE, task, words(job_address)[GIVEN])


@native
def total_task(job_address: int, task: int) -> int:
    """A share of the postponed products, and of each `target += left.T @ right`, cut along the target's longer side."""
    job = words(job_address)
    _run_share(job_address, AFTER, task, job[HEIGHT])
    program = words(job[PROGRAM])
    size, at = program[SIZE], program[TOTALS]
    while at < program[END]:
        height, width = program[at], program[at + 1]
        left, right, target = (
            PLACES + 2 * program[at + 2],
            PLACES + 2 * program[at + 4],
            PLACES + 2 * program[at + 6],
        )
        a, b, c = job[left] + program[at + 3], job[right] + program[at + 5], job[target]
        side, unit = (height, TILE_ROWS) if height >= width else (width, PANEL_BYTES // size)
        units = (side + unit - 1) // unit
        start, stop = units * task // job[TASKS] * unit, units * (task + 1) // job[TASKS] * unit
        share = (stop if stop < side else side) - start
        if height >= width:
            a, c, height = a + start * size, c + start * job[target + 1], share
        else:
            b, c, width = b + start * size, c + start * size, share
        rows, c_row = job[HEIGHT], job[target + 1]
        product(program[TILES], a, size, job[left + 1], b, job[right + 1], size, c, c_row, height, rows, width, c)
        at += 7
    return 0
