"""Recognises scikit-learn's 8x8 handwritten digits, with an MLP and with an LSTM that reads them row by row.

python examples/digits.py
"""

import time

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import simplednn
from simplednn import Trainer
from simplednn.layers import LSTM, Bidirectional, Dense, Dropout, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam


def main() -> dict[str, float]:
    simplednn.seed(0)
    pixels, labels = load_digits(return_X_y=True)
    x, x_test, y, y_test = train_test_split(pixels / 16, labels, test_size=0.2, stratify=labels, random_state=0)

    mlp = Sequential(Dense(64, 100, activation="elu"), Dropout(0.25), Dense(100, 10))
    lstm = Sequential(Bidirectional(LSTM(8, 48), output="final"), Dropout(0.25), Dense(96, 10))
    results = {}
    for name, model, shape in ("MLP", mlp, (-1, 64)), ("LSTM", lstm, (-1, 8, 8)):
        began = time.perf_counter()
        trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(learning_rate=5e-3))
        trainer.fit(x.reshape(shape), y, epochs=60, validation=0.1, patience=10)
        results[name] = trainer.evaluate(x_test.reshape(shape), y_test, metrics="accuracy")["accuracy"]
        seconds = time.perf_counter() - began
        print(f"{name}: test accuracy {results[name]:.1%} after {trainer.epochs} epochs, {seconds:.1f} s")
    return results


if __name__ == "__main__":
    main()
