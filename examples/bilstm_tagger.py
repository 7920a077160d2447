"""Builds a part-of-speech tagger from layers, and trains it on any CoNLL-U files.

python examples/bilstm_tagger.py TRAIN DEV TEST
"""

import argparse
from collections import Counter

import simplednn
from simplednn import Trainer
from simplednn.layers import LSTM, Bidirectional, Dense, Dropout, Embedding, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.nlp import read_conllu
from simplednn.optimizers import Adam


def shape_of(word: str) -> tuple[bool, str]:
    """What stands in for a rare word: whether it is capitalised, and how it ends."""
    return word[:1].isupper(), word[-2:]


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "train", "dev", "test":
        parser.add_argument(name)
    parser.add_argument("--epochs", type=int, default=15)
    options = parser.parse_args(arguments)
    splits = [read_conllu(path) for path in (options.train, options.dev, options.test)]

    counts = Counter(word for sentence in splits[0][0] for word in sentence)
    known = dict.fromkeys(word if count > 1 else shape_of(word) for word, count in counts.items())
    word_ids = {key: number for number, key in enumerate(known, 1)}  # 0 is for everything else.
    all_tags = sorted({tag for _, tags in splits for sentence in tags for tag in sentence})
    tag_ids = {tag: number for number, tag in enumerate(all_tags)}

    def encode(tokens: list[list[str]], tags: list[list[str]]) -> tuple[list[list[int]], list[list[int]]]:
        x = [[word_ids.get(word) or word_ids.get(shape_of(word), 0) for word in sentence] for sentence in tokens]
        return x, [[tag_ids[tag] for tag in sentence] for sentence in tags]

    train, dev, test = (encode(*split) for split in splits)
    simplednn.seed(0)
    model = Sequential(
        Embedding(len(word_ids) + 1, 100),
        Dropout(0.3),
        Bidirectional(LSTM(100, 100)),
        Dropout(0.3),
        Dense(200, len(tag_ids)),
    )
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(learning_rate=3e-3))
    trainer.fit(*train, epochs=options.epochs, validation=dev, metrics="accuracy", maximize="accuracy", patience=3)
    accuracy = trainer.evaluate(*test, metrics="accuracy")["accuracy"]
    print(f"test accuracy {accuracy:.2%} after {trainer.epochs} epochs")
    return accuracy


if __name__ == "__main__":
    main()
