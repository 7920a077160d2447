"""Learns the average of two vectors with a biaffine layer, which has to find out that it needs no products of them.

python examples/vector_average.py
"""

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import Biaffine
from simplednn.losses import MSE
from simplednn.optimizers import RAdam

SIZE, TOLERANCE = 5, 0.01


def examples(count: int, rng: np.random.Generator) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    a, b = rng.uniform(-1, 1, (2, count, SIZE))
    return (a, b), (a + b) / 2  # A tuple means several inputs.


def main() -> float:
    simplednn.seed(0)
    rng = np.random.default_rng(0)
    train, (x, y) = examples(9000, rng), examples(1000, rng)

    model = Biaffine((SIZE, SIZE), SIZE)
    Trainer(model, MSE(), RAdam(learning_rate=0.003)).fit(*train, epochs=25)
    accuracy = float(np.mean(np.abs(model(x) - y).max(axis=1) < TOLERANCE))
    print(f"{accuracy:.1%} of new averages are right to within {TOLERANCE}")
    print(f"the largest bilinear weight is {np.abs(model.bilinear.value).max():.4f}; the first input's weights are")
    print(model.weight1.value.round(2) + 0)  # Adding 0 prints -0 as 0.
    return accuracy


if __name__ == "__main__":
    main()
