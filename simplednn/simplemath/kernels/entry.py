"""The way from Python into a program: one built-in function finds it, makes its outputs and launches it.

Written in Python, those steps took three times as long as a small layer's arithmetic. Here an object is its address,
and the functions named Py... are those of Python's C interface, which return 0 once an exception is set.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .jit import native
from .job import COST, IDLE_ROWS, WORK_THAT_REPAYS_THREADS
from .launch import DONE, FIELDS, ITEMS, NO_MEMORY, launch
from .pointers import array_type, c_function, external, float_type, stack, words
from .pool import pool

hold, release = external("Py_IncRef", 1), external("Py_DecRef", 1)
to_int, from_int = external("PyLong_AsLongLong", 1), external("PyLong_FromLongLong", 1)
new_tuple, look_up, append = external("PyTuple_New", 1), external("PyDict_GetItem", 2), external("PyList_Append", 2)
call_with, call_on = external("PyObject_Vectorcall", 4), external("PyObject_CallOneArg", 2)
set_error, no_memory = external("PyErr_SetObject", 2), external("PyErr_NoMemory", 0)
leave_python, return_to_python = external("PyEval_SaveThread", 0), external("PyEval_RestoreThread", 1)


class Refused(Exception):
    """A call did not run. The argument is its fingerprint if no program has that; if its arrays do not fit, none."""


_HELPERS = Refused, np.empty, pool.board_for, None
_REFUSED, _EMPTY, _BOARD_FOR, _NONE = range(ITEMS, ITEMS + 4)
_TABLE, _WIDTHS, _DTYPE, _OTHERS, _RESULT = range(ITEMS, ITEMS + 5)  # Of a `Program.plan`.
_PLANS, _PER_ROW, _ARGUMENTS, _MODE, _ROWS, _INDICES, _QUEUE, _GROUPS = range(8)  # What the built-in is given.
_FAST_CALL = 0x80  # The convention in which a built-in gets its arguments as a C array.


@native
def _fingerprint(arguments: int, per_row: int, seed: int) -> int:
    """A hash of what decides a call's program: the arrays' dtypes and shapes but for rows, and which other objects."""
    place, digest = 0, seed
    while place < words(arguments)[FIELDS]:
        part = words(arguments)[ITEMS + place]
        fields = words(part + 8 * FIELDS)
        if fields[-1] == float_type():
            part = 1
        elif fields[-1] == array_type():
            axes, shape = fields[1] & 0xFF, words(fields[2])
            part = (shape[0] << 32 if axes and place >= per_row else 0) + (shape[1] << 2 if axes > 1 else 0) + axes
            digest += fields[5]
        digest = (digest ^ digest >> 29 ^ part) * 0x5851F42D4C957F2D
        place += 1
    return digest


@native
def _copy(target: int, items: int, count: int) -> int:
    """Put objects into a new tuple's places. Returns the next place."""
    for i in range(count):
        words(target)[i] = words(items)[i]
        hold(words(items)[i])
    return target + 8 * count


@native
def _values(empty: int, plan: int, given: int) -> int:
    """The tuple (*arguments, *new outputs, *others, table, indices, groups) that `launch` takes."""
    arguments, widths, others = words(given)[_ARGUMENTS], words(plan)[_WIDTHS], words(plan)[_OTHERS]
    values = new_tuple(words(arguments)[FIELDS] + words(widths)[FIELDS] + words(others)[FIELDS] + 3)
    if not values:
        return 0
    at, pair = _copy(values + 8 * ITEMS, arguments + 8 * ITEMS, words(arguments)[FIELDS]), stack(16)
    for i in range(words(widths)[FIELDS]):
        shape = new_tuple(2)
        if shape:
            _copy(_copy(shape + 8 * ITEMS, given + 8 * _ROWS, 1), widths + 8 * (ITEMS + i), 1)
            words(pair)[0], words(pair)[1] = shape, words(plan)[_DTYPE]
            words(at)[0] = call_with(empty, pair, 2, 0)
            release(shape)
        if not words(at)[0]:
            release(values)
            return 0
        at += 8
    at = _copy(_copy(at, others + 8 * ITEMS, words(others)[FIELDS]), plan + 8 * _TABLE, 1)
    _copy(_copy(at, given + 8 * _INDICES, 1), given + 8 * _GROUPS, 1)
    return values


@native
def _run(helpers: int, plan: int, given: int) -> int:
    board, queue = 0, words(given)[_QUEUE]
    work = (to_int(words(given)[_ROWS]) + IDLE_ROWS) * words(words(words(plan)[_TABLE])[FIELDS])[COST]
    if work > WORK_THAT_REPAYS_THREADS:
        question = from_int(work)
        answer = call_on(words(helpers)[_BOARD_FOR], question) if question else 0
        release(question)
        if not answer:
            return 0
        board = to_int(answer)
        release(answer)
    values = _values(words(helpers)[_EMPTY], plan, given)
    if not values:
        return 0
    if board and queue != words(helpers)[_NONE]:
        status = NO_MEMORY if append(queue, values) & 1 else DONE
    else:
        thread = leave_python()
        status = launch(values, board)
        return_to_python(thread)
    result = call_on(words(plan)[_RESULT], values) if status == DONE else 0
    release(values)
    if status == NO_MEMORY:
        no_memory()
    elif status != DONE:
        set_error(words(helpers)[_REFUSED], words(helpers)[_NONE])
    return result


@native
def _enter(helpers: int, given: int, count: int) -> int:
    words_given = words(given)
    mark = from_int(_fingerprint(words_given[_ARGUMENTS], to_int(words_given[_PER_ROW]), to_int(words_given[_MODE])))
    plan = look_up(words_given[_PLANS], mark) if mark else 0
    if mark and not plan:
        set_error(words(helpers)[_REFUSED], mark)
    release(mark)
    hold(plan)  # Another thread may drop it meanwhile.
    result = _run(helpers, plan, given) if plan else 0
    release(plan)
    return result


@functools.cache
def entry() -> Callable[..., Any]:
    """The function (plans by fingerprint, per_row, arguments, mode, rows, indices, queue, groups) of `Formula.run`."""
    name = ctypes.create_string_buffer(b"enter")
    definition = (ctypes.c_int64 * 4)(ctypes.addressof(name), _enter.address, _FAST_CALL, 0)  # A PyMethodDef.
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
    return make(c_function("PyCFunction_NewEx"))(definition, (*_HELPERS, name, definition), None)
