"""A simple RNN learns the sign of the sum of ten draws from −1, 0 and 1, and relevance shows which steps decided it.

python examples/sum_sign.py
"""

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import Dense, LastPool, Sequential, SimpleRNN
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam
from simplednn.relevance import HeatMap, explain

SIGNS = ["negative", "zero", "positive"]


def draw(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Sequences of shape (count, 10, 1), and the place in SIGNS of each one's sum."""
    x = rng.choice([-1, 0, 1], size=(count, 10, 1), p=[0.25, 0.5, 0.25])
    return x, np.sign(x.sum(axis=(1, 2))) + 1


def main() -> tuple[float, float]:
    simplednn.seed(0)
    rng = np.random.default_rng(0)
    model = Sequential(SimpleRNN(1, 10), LastPool(), Dense(10, 3))
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(learning_rate=0.01))
    trainer.fit(*draw(10_000, rng), epochs=5, validation=draw(1000, rng), patience=2)

    x, y = draw(1000, rng)
    predicted = model(x).argmax(axis=1)
    relevance = explain(model, x)[:, :, 0]
    for steps, scores, sign in zip(x[:8, :, 0], relevance, predicted, strict=False):
        print(HeatMap([f"{step:+d}" if step else " 0" for step in steps], scores, label=f"{SIGNS[sign]:>8}"))

    # A step should speak for the answer if it has the answer's sign, and against it if it has the other.
    expected = x[:, :, 0] * (predicted[:, None] - 1)
    accuracy, agreement = (predicted == y).mean(), (np.sign(relevance) == expected)[expected != 0].mean()
    print(f"test accuracy {accuracy:.1%}; {agreement:.1%} of the steps have relevance of the expected sign")
    return accuracy, agreement


if __name__ == "__main__":
    main()
