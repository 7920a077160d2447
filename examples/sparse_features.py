"""Tells 86 classes apart by 350,000 binary features, of which about 40 are set in each generated example.

A step reads and updates only the weights of the features in its batch. As a dense array, the inputs would take 42 GB.

python examples/sparse_features.py
"""

import time

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import Dense, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import AdaGrad
from simplednn.simplemath import SparseBinaryNDArray

FEATURES, CLASSES, HIDDEN = 350_000, 86, 64


def examples(count: int, rng: np.random.Generator) -> tuple[SparseBinaryNDArray, np.ndarray]:
    """Each class has 200 features of its own. An example has 5 of those, among 35 that are drawn from all."""
    cues = rng.permutation(FEATURES)[: CLASSES * 200].reshape(CLASSES, -1)
    labels = rng.integers(CLASSES, size=count)
    telling, noise = cues[labels[:, None], rng.integers(200, size=(count, 5))], rng.integers(FEATURES, size=(count, 35))
    return SparseBinaryNDArray.from_indices(np.hstack([telling, noise]).tolist(), FEATURES), labels


def main() -> float:
    simplednn.seed(0)
    x, y = examples(30_000, np.random.default_rng(0))
    test, train = (x[:3000], y[:3000]), (x[3000:], y[3000:])

    model = Sequential(Dense(FEATURES, HIDDEN, activation="softsign"), Dense(HIDDEN, CLASSES))
    trainer, began = Trainer(model, SoftmaxCrossEntropy(), AdaGrad(learning_rate=0.1)), time.perf_counter()
    trainer.fit(*train, epochs=3)
    accuracy = trainer.evaluate(*test, metrics="accuracy")["accuracy"]
    print(f"test accuracy {accuracy:.1%} after {trainer.steps} steps, {time.perf_counter() - began:.1f} s")
    return accuracy


if __name__ == "__main__":
    main()
