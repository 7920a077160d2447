from simplednn.layers import GRU, RAN, Dense, MeanPool, Sequential
from simplednn.models import HAN, Bert, DeepBiRNN, MaskedBert, MultiTask, PointerNetwork

from . import Case, ids, nested, several, vectors


def with_places(maker):
    """Places in each sequence, of which some come twice."""
    return lambda rng, lengths: (maker(rng, lengths), [rng.integers(n or 1, size=n - n // 3).tolist() for n in lengths])


def bert(dropout=0.0):
    return Bert(9, 4, 2, 2, 6, max_length=5, dropout=dropout, attention_dropout=dropout)


def two_tasks():
    return MultiTask(GRU(3, 4), Dense(4, 3), Sequential(MeanPool(), Dense(4, 1)))


CASES = [
    Case("deep BiRNN", lambda: DeepBiRNN(2, 3), vectors(2)),
    Case("deep BiRNN, final", lambda: DeepBiRNN(2, 2, GRU, dropout=0.2, output="final"), vectors(2), independent=False),
    Case("HAN of one level", lambda: HAN(2, 3, 5, 1, RAN), vectors(2)),
    Case("HAN", lambda: HAN(2, 3, 5), nested(vectors(2))),
    Case(
        "HAN of three levels, with dropout",
        lambda: HAN(2, 3, 5, 3, dropout=0.1, attention_dropout=0.1, output_dropout=0.1),
        nested(nested(vectors(2))),
        independent=False,
    ),
    Case("multi-task network", two_tasks, vectors(3)),
    Case("pointer network", lambda: PointerNetwork(3, 2, 5), with_places(vectors(3))),
    Case("Bert", bert, ids(9)),
    Case("Bert on pairs, with dropout", lambda: bert(0.2), several(ids(9), ids(2)), independent=False),
    Case("masked Bert", lambda: MaskedBert(bert(), tied=False), ids(9)),
    Case("masked Bert, tied, at places", lambda: MaskedBert(bert()), with_places(ids(9))),
]
