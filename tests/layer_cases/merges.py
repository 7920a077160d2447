from simplednn.layers import (
    GRU,
    Affine,
    Average,
    Biaffine,
    Bidirectional,
    Concat,
    ConcatDense,
    Conv1D,
    Cosine,
    Difference,
    Distance,
    Parallel,
    Product,
    Sequential,
    Sum,
)
from simplednn.simplemath import SparseBinaryNDArray

from . import Case, rows, several, vectors
from .core import sparse

# Each for two inputs of width 3.
MERGES = {
    "affine": lambda: Affine((3, 3), 4, "tanh"),
    "biaffine": lambda: Biaffine((3, 3), 4, "tanh"),
    "concat dense": lambda: ConcatDense((3, 3), 4, "tanh"),
} | {kind.__name__.lower(): kind for kind in (Concat, Sum, Average, Product, Difference, Cosine, Distance)}


def siamese():
    encoder = Bidirectional(GRU(3, 2), output="final")
    return Sequential(Parallel(encoder, encoder), Cosine())


def bidirectional(merge, output):
    return lambda: Bidirectional(GRU(3, 3), merge(), output=output)


three = several(vectors(3), vectors(3), vectors(3))
unequal = several(rows(2), rows(5), rows(3))

CASES = [
    Case("merge, affine", lambda: Affine((2, 5, 3), 4, "tanh"), unequal),
    Case("merge, affine on sparse rows", lambda: Affine((20, 3), 4), several(sparse(SparseBinaryNDArray, 20), rows(3))),
    Case("merge, biaffine", lambda: Biaffine((2, 5), 3, "tanh"), several(vectors(2), vectors(5))),
    Case("merge, concat dense", lambda: ConcatDense((2, 5, 3), 4, "tanh"), unequal),
    Case("merge, concat", Concat, unequal),
    *[Case(f"merge, {kind.__name__.lower()}", kind, three) for kind in (Sum, Average, Product)],
    *[Case(f"merge, {k.__name__.lower()}", k, several(rows(3), rows(3))) for k in (Difference, Cosine, Distance)],
    *[Case(f"merge of directions, {name}", bidirectional(m, "sequence"), vectors(3)) for name, m in MERGES.items()],
    Case("merge of final states", bidirectional(MERGES["biaffine"], "final"), vectors(3)),
    Case("merge of shortened", lambda: Bidirectional(Conv1D(3, 2, padding="valid"), output="final"), vectors(3)),
    Case("merge, siamese cosine", siamese, several(vectors(3), vectors(3))),
]
