"""Times simplednn beside its fastest peers and prints a Markdown table. Run it on an otherwise idle machine."""

import argparse
import importlib
import os
import pkgutil
import sys

if {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"} & os.environ.keys():
    sys.exit("unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE: they slow the peers down")

from . import peak, suites
from .harness import OURS, THREAD_COUNTS, duration, measure

SUITES = [found.name for found in pkgutil.iter_modules(suites.__path__)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the rows whose names contain this")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite is called {unknown.pop()}")

    print(f"Arithmetic peak of {max(THREAD_COUNTS)} cores: {peak.flops() / 1e9:.0f} GFLOP/s in float32.")
    for name in options.suites or SUITES:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
        if hasattr(suite, "rows"):
            print("| Workload | simplednn | Share of peak | Fastest peer | Ratio | Must / aim | Other peers |")
            print("|---|---|---|---|---|---|---|")
        for row in suite.rows() if hasattr(suite, "rows") else ():
            if options.k in row.name:
                outcome = measure(row)
                times = {name: f"{name} {duration(seconds)}" for name, seconds in outcome.seconds.items()}
                cells = [
                    row.name,
                    duration(outcome.seconds[OURS]),
                    f"{row.flops / outcome.seconds[OURS] / peak.flops():.0%}" if row.flops else "",
                    times[outcome.peer],
                    f"{outcome.ratio:.2f}" + " (short)" * (outcome.ratio < row.must),
                    f"{row.must:g}" + (f" / {row.aim:g}" if row.aim else ""),
                    ", ".join(text for name, text in times.items() if name not in (OURS, outcome.peer)),
                ]
                print("|", " | ".join(cells), "|", flush=True)
        if hasattr(suite, "report") and not options.k:
            print("\n" + suite.report())


main()
