from functools import partial

from simplednn.layers import Dense
from tests.layer_cases import Case, rows

NAMES = ["silu", "mish", "hard_swish", "relu6", "log_softmax"]
CASES = [Case(f"Dense with {name}", partial(Dense, 4, 3, name), rows(4)) for name in NAMES]
