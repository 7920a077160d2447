"""Learns to count: at each step of a sequence of zeros and ones, a CFN names the sum so far.

python examples/progressive_sum.py
"""

import itertools

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import CFN
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.models import presets
from simplednn.optimizers import Adam

LONGEST = 10


def examples(sequences: list[tuple[int, ...]]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """A row of one feature for each step, and a label for each step. The lengths differ, and nothing is padded."""
    return [np.reshape(bits, (-1, 1)) for bits in sequences], [np.cumsum(bits) for bits in sequences]


def main() -> float:
    simplednn.seed(0)
    sequences = [bits for length in range(1, LONGEST + 1) for bits in itertools.product([0, 1], repeat=length)]
    np.random.default_rng(0).shuffle(sequences)
    test, train = examples(sequences[:400]), examples(sequences[400:])

    model = presets.rnn(1, 100, LONGEST + 1, cell=CFN)
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(learning_rate=0.01))
    trainer.fit(*train, epochs=10)
    accuracy = trainer.evaluate(*test, metrics="accuracy")["accuracy"]
    print(f"{accuracy:.1%} of the sums are right in sequences that were held out")
    for x, scores in zip(test[0][:3], model(test[0][:3]), strict=True):
        print(x.ravel(), "->", scores.argmax(axis=1))
    return accuracy


if __name__ == "__main__":
    main()
