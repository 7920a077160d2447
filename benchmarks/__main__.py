"""Times simplednn beside its fastest peers and prints a Markdown table. Run it on an otherwise idle machine."""

import argparse
import importlib
import os
import pkgutil

from . import suites

SUITES = [found.name for found in pkgutil.iter_modules(suites.__path__)]
AVX2 = {  # ONNX Runtime has no such setting.
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
parser.add_argument("-k", default="", metavar="TEXT", help="only the rows whose names contain this")
parser.add_argument("--one-core", action="store_true", help="confine every library to one core")
parser.add_argument("--avx2", action="store_true", help="limit the libraries to AVX2 instructions")
options = parser.parse_args()
if unknown := set(options.suites) - set(SUITES):
    parser.error(f"no suite is called {unknown.pop()}")

# The libraries read all this when they are imported.
for slows_the_peers in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
    os.environ.pop(slows_the_peers, None)
if options.avx2:
    os.environ |= AVX2
if options.one_core:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

from . import tables  # noqa: E402

for name in options.suites or SUITES:
    suite = importlib.import_module(f"{suites.__name__}.{name}")
    for line in tables.lines(suite, options.k, ", one core" * options.one_core + ", AVX2" * options.avx2):
        print(line, flush=True)
