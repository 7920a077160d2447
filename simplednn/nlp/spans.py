"""Spans, such as names and phrases, from BIO or BIOES tags, and how well two sets of them agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..layers.tags import split_tag
from ..printing import printable

type Span = tuple[str, int, int]


def _marks_ends(tags: Iterable[str]) -> bool:
    return any(split_tag(tag)[0] in "ES" for tag in tags)


def find_spans(tags: Sequence[str], *, strict: bool = False) -> list[Span]:
    """(type, start, stop) for each span of one sentence. See `span_f1` for `strict`.

    >>> find_spans(["B-PER", "I-PER", "O", "I-LOC"])
    [('PER', 0, 2), ('LOC', 3, 4)]
    """
    return _spans(tags, strict, needs_end=strict and _marks_ends(tags))


def _spans(tags: Sequence[str], strict: bool, needs_end: bool) -> list[Span]:
    if isinstance(tags, str):
        raise ValueError(f"expected a list of tags for each sentence, got the string {tags!r}")
    spans, start, open_kind = [], 0, None
    for i, (role, kind) in enumerate(map(split_tag, [*tags, "O"])):
        if open_kind is not None and (role not in "IE" or kind != open_kind):
            if not needs_end:
                spans.append((open_kind, start, i))
            open_kind = None
        if open_kind is None and role in ("BS" if strict else "BIES"):
            start, open_kind = i, kind
        if open_kind is not None and role in "ES":
            spans.append((open_kind, start, i + 1))
            open_kind = None
    return spans


class SpanScore(NamedTuple):
    """Counts of spans, and the scores that follow. A score whose denominator is 0 is 0."""

    gold: int
    predicted: int
    correct: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.gold + self.predicted, 1)


class SpanReport(NamedTuple):
    """The scores over all spans and for each type. It prints as a table."""

    overall: SpanScore
    by_type: dict[str, SpanScore]

    def __str__(self) -> str:
        rows = [*[(printable(kind), score) for kind, score in self.by_type.items()], ("overall", self.overall)]
        width = max(len(name) for name, _ in rows)
        lines = [f"{'':{width}}  precision  recall      F1    gold"]
        for name, score in rows:
            lines.append(f"{name:{width}}  {score.precision:9.4f}  {score.recall:6.4f}  {score.f1:6.4f} {score.gold:7}")
        return "\n".join(lines)


def span_report(
    gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]], *, strict: bool = False
) -> SpanReport:
    """Precision, recall and F1, over all spans and for each type. See `span_f1`."""
    gold, predicted = list(gold), list(predicted)
    if len(gold) != len(predicted):
        raise ValueError(f"got {len(gold)} gold sentences but {len(predicted)} predicted ones")
    needs_end = strict and any(map(_marks_ends, gold))
    counts: list[Counter[str]] = [Counter(), Counter(), Counter()]
    for i, (gold_tags, predicted_tags) in enumerate(zip(gold, predicted, strict=True)):
        wanted, found = set(_spans(gold_tags, strict, needs_end)), set(_spans(predicted_tags, strict, needs_end))
        if len(gold_tags) != len(predicted_tags):
            raise ValueError(f"sentence {i} has {len(gold_tags)} gold tags but {len(predicted_tags)} predicted ones")
        for count, spans in zip(counts, (wanted, found, wanted & found), strict=True):
            for kind, _, _ in spans:
                count[kind] += 1
    by_type = {kind: SpanScore(*(count[kind] for count in counts)) for kind in sorted(counts[0] | counts[1])}
    return SpanReport(SpanScore(*(count.total() for count in counts)), by_type)


def span_f1(gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]], *, strict: bool = False) -> float:
    """The F1 score over all spans, from 0 to 1. A span is correct if its type and both its ends are.

    Args:
        gold, predicted: for each sentence, its BIO or BIOES tags.
        strict: by default an I- tag that continues nothing starts a span, as in the CoNLL shared tasks. If strict, a
            span counts only if it starts with B- or S-, and, where the gold tags are BIOES, ends with E- or S-.

    >>> span_f1([["B-X", "I-X"]], [["I-X", "I-X"]]), span_f1([["B-X", "I-X"]], [["I-X", "I-X"]], strict=True)
    (1.0, 0.0)
    """
    return span_report(gold, predicted, strict=strict).overall.f1
