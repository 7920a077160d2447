import numpy as np

from simplednn.layers import (
    GRU,
    LSTM,
    Bidirectional,
    Cell,
    Concat,
    Dense,
    Dropout,
    Embedding,
    Layer,
    Parallel,
    Parameter,
    Recurrent,
    Sequential,
)
from simplednn.simplemath import SparseBinaryNDArray, SparseNDArray

from . import Case, ids, nested, rows, several, vectors


class Gated(Layer):
    """A user's layer in plain numpy, which holds a parameter and a layer."""

    def __init__(self, size):
        self.gain, self.inner = Parameter(np.ones(size, np.float32)), Dense(size, size)

    def forward(self, x):
        z, cache = self.inner.forward(x)
        return self.gain.value * np.sin(z), (z, cache)

    def backward(self, cache, dy):
        z, inner = cache
        self.gain.grad += (dy * np.sin(z)).sum(axis=0)
        return self.inner.backward(inner, dy * self.gain.value * np.cos(z))


class Elman(Cell):
    """A user's cell, with a second state of another width that sums up the first."""

    def __init__(self, input_size, size, compiled):
        self.state_sizes, self.compiled = (size, 1), compiled
        self.input, self.recurrent = Dense(input_size, size), Parameter(np.eye(size, dtype=np.float32))

    def step(self, z, state):
        h, total = state
        new = np.tanh(z + h @ self.recurrent.value + total)
        return new, (new, total + h.mean(axis=1, keepdims=True)), (h, new)

    def step_backward(self, cache, dy, d_state):
        h, new = cache
        dz = (dy + d_state[0]) * (1 - new**2)
        self.recurrent.grad += h.T @ dz
        return dz, (dz @ self.recurrent.value.T + d_state[1] / h.shape[1], d_state[1] + dz.sum(axis=1, keepdims=True))


def sparse(kind, width):
    def make(rng, lengths):
        mask = rng.random((len(lengths), width)) < 0.3
        return kind.from_dense(mask if kind is SparseBinaryNDArray else mask * rng.normal(size=mask.shape))

    return make


def sparse_sequences(width):
    return lambda rng, lengths: [sparse(SparseNDArray, width)(rng, range(length)) for length in lengths]


def siamese():
    encoder = Bidirectional(GRU(3, 2), output="final")
    return Sequential(Parallel(encoder, encoder), Concat())


def words_and_characters():
    characters = Sequential(Embedding(6, 3), Bidirectional(LSTM(3, 2), output="final"))
    return Sequential(Parallel(Embedding(9, 3), characters), Concat(), Bidirectional(LSTM(7, 3)), Dense(6, 4))


CASES = [
    Case("dense", lambda: Dense(5, 3, "elu"), rows(5)),
    Case("dense without bias", lambda: Dense(5, 1, bias=False), rows(5)),
    Case("dense softmax on sequences", lambda: Dense(3, 19, "softmax"), vectors(3)),
    Case("dense on sparse rows", lambda: Dense(20, 3, "tanh"), sparse(SparseNDArray, 20)),
    Case("dense on binary rows", lambda: Dense(20, 3, "sigmoid"), sparse(SparseBinaryNDArray, 20)),
    Case("embedding", lambda: Embedding(6, 3), ids(6)),
    Case("dropout", lambda: Sequential(Dense(4, 9, "relu"), Dropout(0.4)), vectors(4), independent=False),
    Case("lstm", lambda: LSTM(3, 5), vectors(3)),
    Case("lstm with weight dropout", lambda: LSTM(3, 5, recurrent_dropout=0.3), vectors(3), independent=False),
    Case("lstm on sparse rows", lambda: LSTM(12, 3), sparse_sequences(12)),
    Case("gru", lambda: GRU(3, 5), vectors(3)),
    Case("gru, reset before", lambda: GRU(3, 5, reset_before=True), vectors(3)),
    Case("gru on nested sequences", lambda: GRU(3, 2), nested(vectors(3))),
    Case("bidirectional", lambda: Sequential(Bidirectional(LSTM(3, 2)), Bidirectional(GRU(4, 3))), vectors(3)),
    Case("one input to two layers", lambda: Parallel(Dense(3, 2), LSTM(3, 4)), vectors(3)),
    Case("siamese", siamese, several(vectors(3), vectors(3))),
    Case("words and characters", words_and_characters, several(ids(9), nested(ids(6)))),
    Case("a user's layer", lambda: Gated(4), vectors(4), classes=(Gated,)),
    Case("a user's cell", lambda: Recurrent(Elman(3, 4, compiled=False)), vectors(3), classes=(Elman,)),
    Case("a user's compiled cell", lambda: Recurrent(Elman(3, 4, compiled=True)), vectors(3), classes=(Elman,)),
]
