"""Conditions on elements, and the ops that find, count and replace the elements that match."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..kernels import masks
from . import fused
from .axes import Axes, as_last, count, kept_shape, reduction
from .catalogue import Entry, Kind, alias, suggestion
from .reductions import by_ufunc, count_true

EPS_THRESHOLD = 1e-5


class Test(NamedTuple):
    mode: int | None  # ND4J's number.
    subject: str  # What is compared: "x" or "|x|" with v, "|x − v|" with eps, or "" if the relation takes x alone.
    relation: Any
    words: str


TESTS = {
    "eps_equals": Test(0, "|x − v|", np.less_equal, "≤ eps"),
    "eps_not_equals": Test(1, "|x − v|", np.greater, "> eps"),
    "less_than": Test(2, "x", np.less, "< v"),
    "greater_than": Test(3, "x", np.greater, "> v"),
    "less_than_or_equal": Test(4, "x", np.less_equal, "≤ v"),
    "greater_than_or_equal": Test(5, "x", np.greater_equal, "≥ v"),
    "abs_less_than": Test(6, "|x|", np.less, "< v"),
    "abs_greater_than": Test(7, "|x|", np.greater, "> v"),
    "is_infinite": Test(8, "", np.isinf, "x is ±inf"),
    "is_nan": Test(9, "", np.isnan, "x is NaN"),
    "equals": Test(10, "x", np.equal, "= v"),
    "not_equals": Test(11, "x", np.not_equal, "≠ v"),
    "abs_greater_than_or_equal": Test(12, "|x|", np.greater_equal, "≥ v"),
    "abs_less_than_or_equal": Test(13, "|x|", np.less_equal, "≤ v"),
    "is_finite": Test(14, "", np.isfinite, "x is neither ±inf nor NaN"),
    "not_finite": Test(15, "", lambda x: ~np.isfinite(x), "x is ±inf or NaN"),
    "abs_equals": Test(None, "|x|", np.equal, "= v"),
}
_LOGIC: dict[str, Any] = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor, "not": np.logical_not}


class Condition:
    """A test of each element. `&`, `|`, `^` and `~` combine conditions.

    Ops also take one as a list: `["greater_than", 2]`, `["not", ["is_nan"]]`.

    Args:
        name: of the test, or its ND4J mode.
        value: v, a number or an array that broadcasts to x.
        eps: the absolute tolerance of `eps_equals` and `eps_not_equals`.

    >>> (Condition("greater_than", 0) & ~Condition("equals", 2)).test(np.arange(4))
    array([False,  True, False,  True])
    """

    parts: tuple[Condition, ...] = ()

    def __init__(self, name: str | int, value: Any = 0.0, eps: float = EPS_THRESHOLD) -> None:
        found = [known for known, test in TESTS.items() if name is not None and name in (known, test.mode)]
        if not found:
            raise ValueError(f"no condition is called {name!r}{suggestion(name, TESTS)}")
        value = checks.numbers("a condition's value", value)
        self.name, self.mode = found[0], TESTS[found[0]].mode
        self.value: Any = value.copy() if value.ndim else value.item()
        self.eps = checks.non_negative("eps", eps)

    @classmethod
    def of(cls, cond: Any) -> Condition:
        if isinstance(cond, Condition):
            return cond
        if not (isinstance(cond, list | tuple) and cond and isinstance(cond[0], str)):
            raise TypeError(f"expected a condition such as ops.greater_than(0) or ops.is_nan(), got {cond!r:.80}")
        if cond[0] not in _LOGIC:
            return cls(*cond)
        if len(cond) < 2 or (cond[0] == "not") != (len(cond) == 2):
            raise ValueError(f"{cond[0]!r} cannot combine {len(cond) - 1} conditions")
        combined = object.__new__(cls)
        combined.name, combined.mode, combined.parts = cond[0], None, tuple(map(cls.of, cond[1:]))
        return combined

    def as_list(self) -> list[Any]:
        return [self.name, *map(Condition.as_list, self.parts)] if self.parts else [self.name, self.value, self.eps]

    def __repr__(self) -> str:
        return f"Condition.of({self.as_list()})"

    def __and__(self, other: Condition) -> Condition:
        return self.of(["and", self, other])

    def __or__(self, other: Condition) -> Condition:
        return self.of(["or", self, other])

    def __xor__(self, other: Condition) -> Condition:
        return self.of(["xor", self, other])

    def __invert__(self) -> Condition:
        return self.of(["not", self])

    def __bool__(self) -> bool:
        raise TypeError("combine conditions with &, | and ~, not with `and`, `or` and `not`")

    def test(self, x: Any, eps: float | None = None) -> Any:
        """Bools in the shape of the array x. An `eps` replaces the condition's own."""
        if self.parts:
            first, *others = [part.test(x, eps) for part in self.parts]
            for other in others:
                first = _LOGIC[self.name](first, other)
            return first if others else ~first
        _, subject, relation, _ = TESTS[self.name]
        if not subject:
            return relation(x)
        if type(self.value) is np.ndarray and np.broadcast(x, self.value).shape != x.shape:
            raise ValueError(f"a condition's value of shape {self.value.shape} does not broadcast to {x.shape}")
        if subject == "x":
            return relation(x, np.asarray(self.value, x.dtype) if x.dtype.kind == "f" else self.value)
        x = x if x.dtype.kind == "f" else x.astype(checks.FLOAT64)  # A difference of integers could wrap around.
        centre, bound = self._limits(x.dtype, eps)
        if centre.ndim or bound.ndim or not (fused.repays(x) and abs(bound) < np.finfo(x.dtype).max):
            return relation(np.abs(x - centre), bound)
        mask = np.empty(x.shape, bool)
        ends = np.array([-np.inf, bound, bound, bound, np.inf], x.dtype)  # Of the ranges below, at and above the bound.
        ends[1::2] = np.nextafter(bound, ends[::4])
        matching = ends[relation(ends, bound)]
        masks.distance_between(x.ravel(), centre, matching[0], matching[-1], mask.ravel())
        return mask

    def _limits(self, dtype: np.dtype, eps: float | None = None) -> tuple[Any, Any]:
        """(c, b), for a test that compares |x − c| with b."""
        if TESTS[self.name].subject == "|x|":
            return dtype.type(0), dtype.type(self.value)
        return dtype.type(self.value), dtype.type(self.eps if eps is None else checks.non_negative("eps", eps))

    def _fused_count(self, x: Any, axes: Axes) -> Any:
        """The matches in each slice, in one pass; None for other tests, or where floats could not count them."""
        if self.parts or "|" not in TESTS[self.name].subject or type(self.value) is np.ndarray:
            return None
        if not fused.repays(x) or count(x, axes) > 2**24:
            return None
        (centre, bound), precision = self._limits(x.dtype), np.finfo(x.dtype)
        if bound * precision.eps / 4 < precision.tiny:  # A subnormal number could decide, and the loop takes it for 0.
            return None
        return fused.total(_indicator(TESTS[self.name].relation), axes, x, settings=[float(centre), float(bound)])


@functools.cache
def _indicator(relation: np.ufunc) -> Any:
    return lambda x, centre, bound: np.where(relation(np.abs(x - centre), bound), np.ones_like(x), 0)


def _maker(name: str, test: Test) -> Callable[..., Condition]:
    makers: dict[str, Any] = {
        "": lambda: Condition(name),
        "|x − v|": lambda v=0.0, eps=EPS_THRESHOLD: Condition(name, v, eps),
    }
    make = makers.get(test.subject, lambda v: Condition(name, v))
    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"The condition that {f'{test.subject} {test.words}'.strip()}."
    return make


MAKERS = {name: _maker(name, test) for name, test in TESTS.items()}


def _match(x: Any, cond: Any, eps: float | None = None) -> Any:
    return Condition.of(cond).test(x, eps)


def _search(name: str, kind: Kind, definition: str, nd4j: str, of_mask: Any, of_count: Any = None) -> None:
    """A reduction `of_mask(matches, axes)`, which may also follow as `of_count(number of matches, size of a slice)`."""

    def search(x: Any, cond: Any, axes: Axes) -> Any:
        found = Condition.of(cond)._fused_count(x, axes) if of_count else None
        return of_mask(_match(x, cond), axes) if found is None else of_count(found, count(x, axes))

    reduction(name, kind, definition, search, None, nd4j=nd4j)


def _first(mask: Any, axes: Axes, last: bool = False) -> Any:
    flat, shape = as_last(mask, axes), kept_shape(mask.shape, axes)
    if not flat.size:
        return np.full(shape, -1, np.int64)
    found = flat.shape[-1] - 1 - flat[..., ::-1].argmax(-1) if last else flat.argmax(-1)
    return np.where(flat.any(-1), found, -1).reshape(shape).astype(np.int64, copy=False)


def _replacement(name: str, tested: int, nd4j: str) -> None:
    def mask(cond: Any, *inputs: Any) -> Any:
        return _match(inputs[tested], cond)

    Entry(
        name,
        Kind.PAIRWISE,
        f"`new` where {('x', '`new`')[tested]} matches, else x",
        lambda x, new, cond: fused.where(mask(cond, x, new), new, x),
        lambda g, z, x, new, cond: np.where(mask(cond, x, new), 0, g),
        lambda g, z, x, new, cond: np.where(mask(cond, x, new), g, 0),
        nd4j=nd4j,
    )


def _extract_backward(g: Any, z: Any, x: Any, cond: Any) -> Any:
    dx = np.zeros(x.shape, g.dtype)
    dx[_match(x, cond)] = g
    return dx


Entry("match_condition", Kind.TRANSFORM_BOOL, "where x matches", _match, None, nd4j="MatchConditionTransform", number=5)
alias("match_condition_transform", "match_condition")
_search("count_matches", Kind.REDUCE_LONG, "how many match", "MatchCondition", count_true, lambda k, n: k.astype(int))
_search("all_match", Kind.REDUCE_BOOL, "whether all do", "BooleanIndexing.and", by_ufunc(np.logical_and), np.equal)
_search(
    "any_match", Kind.REDUCE_BOOL, "whether any does", "BooleanIndexing.or", by_ufunc(np.logical_or), lambda k, n: k > 0
)
_search("first_index", Kind.INDEXREDUCE, "where the first match is, or −1", "firstIndex", _first)
_search("last_index", Kind.INDEXREDUCE, "where the last is, or −1", "lastIndex", functools.partial(_first, last=True))
_replacement("replace_where", 0, "replaceWhere")
_replacement("assign_if", 1, "assignIf")
Entry(
    "extract_where",
    Kind.CUSTOM,
    "the matches, in row-major order",
    lambda x, cond: np.extract(_match(x, cond), x),
    _extract_backward,
    nd4j="chooseFrom",
)
