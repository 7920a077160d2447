"""Learns the truth tables of AND, OR, XOR and NOT: the smallest use of a network. XOR needs the hidden layer.

python examples/logic_gates.py
"""

import simplednn
from simplednn import Trainer
from simplednn.layers import Dense, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import SGD

PAIRS = [[0, 0], [0, 1], [1, 0], [1, 1]]
GATES = {
    "AND": (PAIRS, [0, 0, 0, 1]),
    "OR": (PAIRS, [0, 1, 1, 1]),
    "XOR": (PAIRS, [0, 1, 1, 0]),
    "NOT": ([[0], [1]], [1, 0]),
}


def main() -> dict[str, list[int]]:
    simplednn.seed(0)
    learned = {}
    for name, (inputs, outputs) in GATES.items():
        model = Sequential(Dense(len(inputs[0]), 10, activation="elu"), Dense(10, 2))  # A score for 0, and one for 1.
        history = Trainer(model, SoftmaxCrossEntropy(), SGD(learning_rate=0.3)).fit(inputs, outputs, epochs=1000)
        learned[name] = model(inputs).argmax(axis=1).tolist()
        print(f"{name}: {inputs} -> {learned[name]}, loss {history['loss'][-1]:.4f}")
    return learned


if __name__ == "__main__":
    main()
