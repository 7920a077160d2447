"""A suite's measurements as Markdown. A suite is a module with `rows()`, `report()` or both."""

from collections.abc import Iterator
from types import ModuleType

from . import peak
from .harness import OURS, Outcome, duration, measure

COLUMNS = "Workload", "simplednn", "Share of peak", "Fastest peer", "Ratio", "Must / aim", "Other peers"


def cells(outcome: Outcome) -> list[str]:
    row, ours = outcome.row, outcome.seconds[OURS]
    times = {name: f"{name} {duration(seconds)}" for name, seconds in outcome.seconds.items()}
    return [
        row.name,
        duration(ours),
        f"{row.flops / ours / peak.flops():.0%}" if row.flops else "",
        times[outcome.peer],
        f"{outcome.ratio:.2f}" + " (short)" * (outcome.ratio < row.must),
        f"{row.must:.3g}" + (f" / {row.aim:g}" if row.aim else ""),
        ", ".join(text for name, text in times.items() if name not in (OURS, outcome.peer)),
    ]


def lines(suite: ModuleType, chosen: str, conditions: str) -> Iterator[str]:
    yield f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}{conditions}\n"
    rows = [row for row in suite.rows() if chosen in row.name] if hasattr(suite, "rows") else []
    if any(row.flops for row in rows):
        yield f"The float32 peak is {peak.flops() / 1e9:.0f} GFLOP/s.\n"
    if rows:
        yield f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|"
    for row in rows:
        yield f"| {' | '.join(cells(measure(row)))} |"
    if hasattr(suite, "report") and not chosen:
        yield "\n" * bool(rows) + suite.report()
