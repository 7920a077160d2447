"""Runs a program on its arguments, without the GIL.

Arguments arrive as the address of a tuple, and the arrays' addresses and shapes are read from numpy's C structure. So
one compiled function serves every formula. Every array is checked against the program before anything runs: a formula
cannot read or write outside its arguments.
"""

import numpy as np

from .graph import CARRIED, ROWS, SCRATCH, TABLE
from .jit import kernel, native
from .job import (
    ARRAY,
    BEFORE_TASK,
    BUFFER_WORDS,
    BUFFERS,
    CHUNK,
    CHUNK_ROWS,
    CONSTANT,
    COST,
    COUNT,
    DTYPE,
    END,
    GIVEN,
    HEIGHT,
    IDLE_ROWS,
    INDEX,
    JOB_BYTES,
    OFFSETS,
    ORDER,
    OWN,
    PACK_TASK,
    PACKS,
    PLACES,
    PROGRAM,
    ROWS_TASK,
    SIZE,
    TABLE_ROWS,
    TASKS,
    TOTAL_TASK,
    VECTOR,
    WORK_THAT_REPAYS_THREADS,
)
from .pointers import allocate, array_type, float_type, free, stack, words
from .pool import THREADS, run_tasks

# In words: where a tuple keeps its items, and any object its own fields, just after its type. Those are a tuple's
# length; a float's value; an array's data, number of axes, shape, strides, base, dtype and flags.
ITEMS, FIELDS = tuple.__basicsize__ // 8, object.__basicsize__ // 8
_ALIGNED, _WRITEABLE = 0x100, 0x400

DONE, UNFIT, NO_MEMORY = range(3)


@native
def _bind(job_address: int, group: int, arguments: int) -> int:
    """Check each argument and note its memory. Returns the bytes that the program's own buffers need, or -1."""
    job = words(job_address)
    program = words(job[PROGRAM])
    size, at, place, needed = program[SIZE], program[BUFFERS], PLACES, 0
    while at < program[PACKS]:
        kind, source, address, width = program[at], program[at + 1], program[at + 2], program[at + 3]
        height = job[HEIGHT] if kind == ROWS else job[COUNT] if kind == CARRIED else program[at + 4]
        height, stride = job[GIVEN] if kind == TABLE else height, 0
        if source == OWN:
            address, stride = needed, width * size
            needed += (stride * (job[TASKS] * job[CHUNK] if kind == SCRATCH else height) + 63) & -64
        elif source == CONSTANT:
            address = job[PROGRAM] + 8 * (program[END] + address)
        else:
            holder = group if address < words(group)[FIELDS] else arguments
            address = words(holder)[ITEMS + address] + 8 * FIELDS
            fields = words(address)
            if fields[-1] != (array_type() if source == ARRAY else float_type()):
                return -1
            if source == ARRAY:
                last, flags = int(height != VECTOR), _ALIGNED | program[at + 5] * _WRITEABLE
                if (fields[1] & 0xFF != last + 1) | (fields[5] != program[DTYPE]) | (fields[6] & flags != flags):
                    return -1
                shape, strides = words(fields[2]), words(fields[3])
                if (shape[last] != width) | (width > 1) & (strides[last] != size):
                    return -1
                if (last > 0) & (shape[0] != height):
                    return -1
                address, stride = fields[0], strides[0] * last
        job[place], job[place + 1] = address, stride
        at, place = at + BUFFER_WORDS, place + 2
    return needed


@native
def launch(arguments: int, board: int) -> int:
    """Run a program, on the board's threads if there is one. The first argument is known to be a matrix with rows.

    The arguments end in the program's table, a tuple of int64 arrays, and a tuple of groups. The arrays are none; or
    the rows to visit; or the ranking, offsets and order of sequences, and if the first argument is a table, which of
    its rows each item is. If there are groups, the program runs once for each, whose items replace the first arguments.
    """
    job_address, end = stack(JOB_BYTES), words(arguments + 8 * (ITEMS + words(arguments)[FIELDS]))
    job, indices, groups = words(job_address), words(end[-2] + 8 * ITEMS), end[-1]
    job[PROGRAM], n_indices, n_groups = words(end[-3])[FIELDS], words(end[-2])[FIELDS], words(groups)[FIELDS]
    job[INDEX] = words(indices[0])[FIELDS] if n_indices > 0 else 0
    job[OFFSETS] = words(indices[1])[FIELDS] if n_indices > 1 else 0
    job[ORDER] = words(words(indices[2])[FIELDS])[0] if n_indices > 2 else 0
    job[TABLE_ROWS] = words(indices[3])[FIELDS] if n_indices > 3 else 0
    program, turn = words(job[PROGRAM]), 0
    while turn < (n_groups or 1):
        group = words(groups)[ITEMS + turn] if n_groups else arguments
        job[GIVEN] = words(words(words(group)[ITEMS])[FIELDS + 2])[0]
        height = words(words(indices[3])[FIELDS + 2])[0] if n_indices > 3 else job[GIVEN]
        count = words(words(indices[0])[FIELDS + 2])[0] if n_indices else height
        work = program[COST] * (IDLE_ROWS + (count if n_indices == 1 else height))
        threads = words(board)[THREADS] if board and work > WORK_THAT_REPAYS_THREADS else 1
        tasks = threads if threads < count else count
        chunk = count if n_indices > 1 else (count + tasks - 1) // tasks
        job[HEIGHT], job[COUNT], job[TASKS] = height, count, tasks
        job[CHUNK] = chunk if chunk < CHUNK_ROWS else CHUNK_ROWS
        needed = _bind(job_address, group, arguments)
        if needed < 0:
            return UNFIT
        memory = allocate(needed + 64)
        if memory == 0:
            return NO_MEMORY
        at, place = program[BUFFERS], PLACES
        while at < program[PACKS]:
            job[place] += (memory + 63) & -64 if program[at + 1] == OWN else 0
            at, place = at + BUFFER_WORDS, place + 2
        if program[BEFORE_TASK]:
            job[TASKS] = threads
            run_tasks(board, program[BEFORE_TASK], job_address, threads)
            job[TASKS] = tasks
        if program[PACK_TASK]:
            run_tasks(board, program[PACK_TASK], job_address, tasks)
        run_tasks(board, program[ROWS_TASK], job_address, tasks)
        if program[TOTAL_TASK]:
            job[TASKS] = threads
            run_tasks(board, program[TOTAL_TASK], job_address, threads)
        free(memory)
        turn += 1
    return DONE


@native
def launch_task(calls: int, task: int) -> int:
    words(calls)[task] = launch(words(calls)[task], 0)
    return 0


@kernel()
def launch_together(calls: np.ndarray, board: int, task_address: int) -> int:
    """Several calls, each on one thread. Their addresses are replaced by their statuses. Returns DONE if all are."""
    run_tasks(board, task_address, calls.ctypes.data, len(calls))
    status = at = 0
    while at < len(calls):
        status, at = status | calls[at], at + 1
    return status
