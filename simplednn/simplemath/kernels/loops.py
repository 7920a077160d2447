"""One vector loop for several element-wise formulas: each operand is read once, and nothing in between is stored."""

from typing import Any, NamedTuple

from .functions import FUNCTIONS
from .host import VECTOR_BYTES
from .job import ROWS_AHEAD
from .simd import I1, I32, I64, Lanes, Vector, assemble, loop

SCALAR, COLUMN, ELEMENT = range(3)  # A term is the same everywhere, the same along a row, or differs by element.
_REDUCTIONS = {"sum": ("add", 0.0), "max": ("maximum", -float("inf"))}


class Term(NamedTuple):
    function: str  # A name in FUNCTIONS, "load" (of an operand) or "literal".
    inputs: tuple[int, ...]  # Earlier terms; for "load" the operand; for "literal" its value.
    varies: int
    shared: bool = False  # Then it is rounded before any use, so that all its uses see one value.


class Result(NamedTuple):
    term: int
    operand: int
    how: str  # "set", or the reduction along the row: "sum" or "max".


def fused_loop(size: int, terms: tuple[Term, ...], results: tuple[Result, ...], indexed: dict[int, int]) -> int:
    """The address of `function(operands, rows, width, index)`; `operands` points to (address, row stride) pairs.

    The `indexed` operands use the rows that `index` lists from the given place on, and the others their first rows.
    Scalars are doubles, and so is arithmetic among them. An element's loads all precede its stores.
    """
    return assemble(_fused, 4, size, terms, results, indexed)


def _fused(
    b: Any, arguments: Any, size: int, terms: tuple[Term, ...], results: tuple[Result, ...], indexed: Any
) -> None:
    operands, rows, width, listed = arguments
    width = b.mul(width, I64(size))
    table = b.inttoptr(operands, I64.as_pointer())
    loads = [term for term in terms if term.function == "load"]
    used = sorted({term.inputs[0] for term in loads} | {result.operand for result in results})
    starts, strides = ({n: b.load(b.gep(table, [I64(2 * n + word)])) for n in used} for word in (0, 1))
    moving = sorted({term.inputs[0] for term in loads if term.varies != SCALAR} | {r.operand for r in results})
    stores, reductions = [r for r in results if r.how == "set"], [r for r in results if r.how != "set"]

    if not (reductions or indexed or any(term.varies == COLUMN for term in loads)):
        contiguous = I1(1)  # Then the rows are one long row.
        for n in moving:
            contiguous = b.and_(contiguous, b.icmp_signed("==", strides[n], width))
        rows, width = b.select(contiguous, I64(1), rows), b.select(contiguous, b.mul(rows, width), width)

    def evaluate(lanes: Lanes, varies: int, known: dict[int, Any], load: Any) -> dict[int, Vector]:
        """The terms that vary in one way, given those that vary less as plain floats."""
        values: dict[int, Vector] = {}

        def value(index: int) -> Vector:
            if index not in values:
                literal = terms[index].function == "literal"
                values[index] = lanes.constant(terms[index].inputs[0]) if literal else lanes.splat(known[index])
            return values[index]

        for index, term in enumerate(terms):
            if term.varies == varies and term.function == "load":
                values[index] = load(term.inputs[0])
            elif term.varies == varies and term.function != "literal":
                result = FUNCTIONS[term.function](*map(value, term.inputs))
                values[index] = result.rounded() if term.shared else result
        if varies == ELEMENT:
            return {result.term: value(result.term) for result in results}
        return {index: vector for index, vector in values.items() if terms[index].varies == varies}

    double, single = Lanes(b, 8, 1), Lanes(b, size, 1)
    wide, narrow = Lanes(b, size, 2 * VECTOR_BYTES // size), Lanes(b, size, VECTOR_BYTES // size)
    scalars = evaluate(double, SCALAR, {}, lambda n: double.load(starts[n]))
    fixed = {index: b.fptrunc(_first(b, vector), single.scalar) for index, vector in scalars.items()}

    def addresses(i: Any) -> dict[int, Any]:
        index = b.inttoptr(listed, I64.as_pointer())
        chosen = {n: b.load(b.gep(index, [b.add(i, I64(place))])) for n, place in indexed.items()}
        return {n: b.add(starts[n], b.mul(chosen.get(n, i), strides[n])) for n in moving}

    def row(i: Any) -> None:
        at, ahead = addresses(i), addresses(b.add(i, I64(ROWS_AHEAD)))
        columns = evaluate(single, COLUMN, fixed, lambda n: single.load(at[n]))
        known = fixed | {index: _first(b, vector) for index, vector in columns.items()}

        def elements(lanes: Lanes, j: Any, mask: Any, totals: Any) -> list[Any]:
            values = evaluate(lanes, ELEMENT, known, lambda n: lanes.load(b.add(at[n], j), mask))
            for n in indexed:
                lanes.prefetch(b.add(ahead[n], j))
            lanes.store_all([values[r.term].number for r in stores], [b.add(at[r.operand], j) for r in stores], mask)
            updated = []
            for result, total in zip(reductions, totals, strict=True):
                (function, neutral), value = _REDUCTIONS[result.how], values[result.term]
                value = value if mask is None else Vector(lanes, mask.truth).where(value, neutral)
                updated.append(FUNCTIONS[function](Vector(lanes, total), value).value)
            return updated

        # Two vectors at a time hide the latency of long formulas; masked single vectors finish the row.
        whole = b.and_(width, I64(-2 * VECTOR_BYTES))
        totals = [wide.constant(_REDUCTIONS[result.how][1]).value for result in reductions]
        totals = loop(b, I64(0), whole, 2 * VECTOR_BYTES, lambda j, *t: elements(wide, j, None, t), totals)
        totals = [_fold(Vector(wide, t), r.how, narrow.count).value for r, t in zip(reductions, totals, strict=True)]
        totals = loop(
            b, whole, width, VECTOR_BYTES, lambda j, *t: elements(narrow, j, narrow.first(b.sub(width, j)), t), totals
        )
        for result, total in zip(reductions, totals, strict=True):
            single.store(_fold(Vector(narrow, total), result.how, 1), at[result.operand])

    loop(b, I64(0), rows, 1, row)


def _first(b: Any, vector: Vector) -> Any:
    return b.extract_element(vector.number, I32(0))


def _fold(vector: Vector, how: str, count: int) -> Vector:
    """Combine the two halves of a vector until `count` lanes are left."""
    while vector.lanes.count > count:
        n = vector.lanes.count // 2
        half = Lanes(vector.lanes.builder, vector.lanes.size, n)
        parts = [Vector(half, half.shuffle(vector.value, vector.value, range(at, at + n))) for at in (0, n)]
        vector = FUNCTIONS[_REDUCTIONS[how][0]](*parts)
    return vector
