"""A character language model, trained by truncated back-propagation, that then writes one character at a time.

python examples/character_model.py [TEXT_FILE] [--epochs N] [--prompt TEXT]

Without a file it reads the language reference that comes with Python.
"""

import argparse
import math
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import LSTM, Dense, Embedding, Layer, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam

STREAMS, WINDOW = 32, 50  # So many places in the text are read side by side, so many characters for each update.
SHORTEST_TEXT = 100


def train_epoch(trainer: Trainer, ids: np.ndarray) -> float:
    """The state runs on from window to window, but the gradient stops at each window's start. Returns the mean loss."""
    streams = ids[: len(ids) // STREAMS * STREAMS].reshape(STREAMS, -1)
    state, losses = None, []
    for start in range(0, streams.shape[1] - 1, WINDOW):
        window = streams[:, start : start + WINDOW + 1]
        loss, state = trainer.step_from(window[:, :-1], window[:, 1:], state)
        losses.append(loss)
    return float(np.mean(losses))


def generate(model: Layer, prompt: list[int], length: int, temperature: float = 0.7) -> list[int]:
    """Each step reads one character, since the state holds all that came before."""
    rng, written = np.random.default_rng(0), []
    scores, state = model.advance([prompt])
    for _ in range(length):
        last = scores[0][-1] / temperature
        written.append(int(np.argmax(last + rng.gumbel(size=len(last)))))  # A draw from softmax(last).
        scores, state = model.advance([written[-1:]], state)
    return written


def main(arguments: list[str] | None = None) -> tuple[float, str]:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="a text in UTF-8")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--prompt", help="what to go on from; by default the start of the text")
    options = parser.parse_args(arguments)
    try:  # Some of Python's topics are the same text under two names.
        text = options.file.read_text("utf-8-sig") if options.file else "".join(dict.fromkeys(topics.values()))
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {options.file} as UTF-8 text: {error}")
    if len(text) < SHORTEST_TEXT:
        parser.error(f"the text needs at least {SHORTEST_TEXT} characters, but has {len(text)}")
    alphabet, prompt = sorted(set(text)), options.prompt or text[:20]
    if unknown := set(prompt) - set(alphabet):
        parser.error(f"the prompt has characters that the text lacks: {sorted(unknown)}")

    number = {character: i for i, character in enumerate(alphabet)}
    train, held = np.split(np.array([number[character] for character in text]), [len(text) * 19 // 20])
    simplednn.seed(0)
    model = Sequential(Embedding(len(alphabet), 32), LSTM(32, 128), Dense(128, len(alphabet)))
    trainer, bits = Trainer(model, SoftmaxCrossEntropy(), Adam(learning_rate=0.01)), math.nan
    for epoch in range(1, options.epochs + 1):
        loss = train_epoch(trainer, train)
        bits = trainer.evaluate([held[:-1]], [held[1:]])["loss"] / math.log(2)
        print(f"epoch {epoch}: {loss / math.log(2):.2f} bits per character in training, {bits:.2f} on the last 5%")

    sample = prompt + "".join(alphabet[i] for i in generate(model, [number[character] for character in prompt], 400))
    print(sample)
    return bits, sample


if __name__ == "__main__":
    main()
