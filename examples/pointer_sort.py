"""A pointer network learns to sort numbers, by pointing at them from the smallest to the largest.

python examples/pointer_sort.py
"""

import argparse

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.losses import PointerLoss
from simplednn.models import PointerNetwork
from simplednn.optimizers import Adam, CosineDecay


def examples(rng: np.random.Generator, count: int, longest: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Lists of 2 or more numbers between −1 and 1, and the order that sorts each."""
    numbers = [rng.uniform(-1, 1, (length, 1)) for length in rng.integers(2, longest + 1, count)]
    return numbers, [column[:, 0].argsort() for column in numbers]


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--longest", type=int, default=10)
    parser.add_argument("--steps", type=int, default=3000)
    options = parser.parse_args(arguments)

    simplednn.seed(0)
    rng, network = np.random.default_rng(0), PointerNetwork(item_size=1, hidden_size=32)
    trainer = Trainer(network, PointerLoss(), Adam(0.01, schedule=CosineDecay(steps=options.steps), clip_norm=1.0))
    for _ in range(options.steps):
        numbers, order = examples(rng, 32, options.longest)
        trainer.step((numbers, order), order)  # The decoder reads the right order while it learns.

    numbers, order = examples(rng, 1000, options.longest)
    guesses = network.predict(numbers)
    print(numbers[0][:, 0].round(2), "->", numbers[0][guesses[0], 0].round(2))
    accuracy = float(np.mean(list(map(np.array_equal, guesses, order, strict=True))))
    print(f"{accuracy:.1%} of new lists are sorted without a mistake")
    return accuracy


if __name__ == "__main__":
    main()
