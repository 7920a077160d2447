"""Trains an MLP on Fashion-MNIST or MNIST, from a folder with their four IDX files (gzipped or not).

python examples/fashion_mnist.py FOLDER
"""

import argparse
import gzip
import math
from pathlib import Path

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import Dense, Dropout, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam


def read_idx(folder: Path, name: str) -> np.ndarray:
    """Two zero bytes, the type (8 for bytes), the number of axes, their big-endian sizes, and then the data."""
    path = next(folder.glob(f"{name}?idx?-ubyte*"), None)
    if path is None:
        raise SystemExit(f"{folder} has no file named like {name}-idx3-ubyte.gz")
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    start = 4 + 4 * content[3] if content[:3] == b"\0\0\x08" else 0
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    if not shape or len(content) != start + math.prod(shape):
        raise SystemExit(f"{path} is cut off, or is no IDX file of bytes")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def read_split(folder: Path, split: str) -> tuple[np.ndarray, np.ndarray]:
    images = read_idx(folder, f"{split}-images")
    return images.reshape(len(images), -1) / np.float32(255), read_idx(folder, f"{split}-labels")


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    (x, y), (x_test, y_test) = read_split(options.folder, "train"), read_split(options.folder, "t10k")

    simplednn.seed(options.seed)
    model = Sequential(Dense(x.shape[1], 256, "relu"), Dropout(0.2), Dense(256, 128, "relu"), Dense(128, 10))
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(learning_rate=1e-3))

    def slow_down(trainer: Trainer, scores: dict[str, float]) -> None:
        trainer.optimizer.learning_rate *= 0.9

    trainer.fit(
        x, y, epochs=options.epochs, batch_size=128, validation=0.1,
        metrics="accuracy", maximize="accuracy", callbacks=[slow_down],
    )  # fmt: skip
    accuracy = trainer.evaluate(x_test, y_test, metrics="accuracy")["accuracy"]
    print(f"test accuracy {accuracy:.2%}")
    return accuracy


if __name__ == "__main__":
    main()
