import re

import numpy as np
import pytest

from simplednn import layers
from simplednn.layers import GRU, LSTM, Bidirectional, Concat, Dense, Embedding, Parallel, Sequential

from .layer_cases import all_cases


def siamese():
    encoder = Sequential(Embedding(1000, 8).freeze(), Bidirectional(LSTM(8, 4), output="final"))
    return Sequential(Parallel(encoder, encoder), Concat(), Dense(16, 2, "tanh"))


def test_the_table():
    summary = siamese().summary(([[1, 2, 3], [4]], [[5, 6], [7, 8]]))
    assert repr(summary) == summary
    assert summary.splitlines() == [
        "Layer                                               Output          Parameters",
        "------------------------------------------------------------------------------",
        "Sequential                                          (2, 2)",
        "  0: Parallel                                       (2, 8), (2, 8)",
        "    0: Sequential                                   (2, 8)",
        "      0: Embedding(1000, 8)                         (2, 1-3, 8)          8,000  frozen",
        "      1: Bidirectional(LSTM(8, 4), output='final')  (2, 8)                 416",
        "    1: Sequential                                   (2, 8)",
        "      0: Embedding(1000, 8)                         (2, 2, 8)                   frozen, shared",
        "      1: Bidirectional(LSTM(8, 4), output='final')  (2, 8)                      shared",
        "  1: Concat()                                       (2, 16)",
        "  2: Dense(16, 2, activation='tanh')                (2, 2)                  34",
        "------------------------------------------------------------------------------",
        "8,450 parameters, of which 8,000 are frozen (33.8 kB)",
    ]
    assert "Output" not in siamese().summary()


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_the_rows_add_up_to_the_total(case, rng):
    model = case.build()
    total = sum(parameter.value.size for parameter in model.parameters().values())
    *rows, footer = model.summary(case.inputs(rng, (2, 3))).replace(",", "").splitlines()
    assert sum(int(count) for row in rows for count in re.findall(r"  (\d+)(?:  [a-z ]+)?$", row)) == total
    assert footer.startswith(f"{total} parameters")


@pytest.mark.parametrize(
    "text",
    [
        "Dense(3, 2, activation='relu', bias=False)",
        "GRU(3, 2, activation='relu', reset_before=True, recurrent_dropout=0.1)",
        "Conv1D(3, 2, activation='tanh')",
        "AttentionPool(3, 2, dropout=0.2)",
        "TransformerBlock(4, 2, inner_size=6)",
        "Bidirectional(LSTM(3, 2), merge=Sum(), output='final', reverse=GRU(3, 2))",
    ],
)
def test_repr_is_the_constructor_call(text):
    assert repr(eval(text, vars(layers))) == text


def test_a_long_repr_has_a_line_for_each_layer():
    assert repr(Sequential(GRU(3, 2), Dense(2, 1))) == "Sequential(GRU(3, 2), Dense(2, 1))"
    lines = repr(siamese()).splitlines()
    assert lines[:2] + lines[-3:] == ["Sequential(", "    Parallel(", "    Concat(),", lines[-2], ")"]
    assert lines[2] == "        Sequential(Embedding(1000, 8), Bidirectional(LSTM(8, 4), output='final')),"
    assert np.shape(eval("\n".join(lines), vars(layers))(([[1]], [[2]]))) == (1, 2)
