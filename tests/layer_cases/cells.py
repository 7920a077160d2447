from functools import partial

from simplednn.layers import CFN, LTM, RAN, TPR, DeltaRNN, IndRNN, LayerNormLSTM, SimpleRNN

from . import Case, vectors

CASES = [
    *[
        Case(f"cell {kind.__name__}", partial(kind, 3, 5), vectors(3))
        for kind in (SimpleRNN, CFN, RAN, DeltaRNN, IndRNN, LTM, LayerNormLSTM)
    ],
    Case("cell DeltaRNN, squashed twice", lambda: DeltaRNN(3, 5, outer_activation="tanh"), vectors(3)),
    Case("cell LTM, equal sizes", lambda: LTM(5, 5), vectors(5)),
    Case("cell TPR", lambda: TPR(3, n_symbols=7, d_symbols=3, n_roles=4, d_roles=2, quantization=0.1), vectors(3)),
]
