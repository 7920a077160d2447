"""Classifies documents with a hierarchical attention network, and shows the words that it attended to.

python examples/han_classifier.py TRAIN DEV TEST

Each line of a file is a label and then a document.
"""

import argparse
import re

import numpy as np

import simplednn
from simplednn import Trainer
from simplednn.layers import Dropout, Embedding, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.models import HAN
from simplednn.nlp import Vocabulary, read_fasttext
from simplednn.optimizers import Adam


def clauses_of(text: str) -> list[list[str]]:
    """The level between words and documents. For long documents, sentences would do as well."""
    return [words for clause in re.split(r"[.!?;,]", text.lower()) if (words := re.findall(r"[\w']+", clause))]


def main(arguments: list[str] | None = None) -> tuple[float, list[str]]:
    """The test accuracy, and the most important word of each test document."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "train", "dev", "test":
        parser.add_argument(name)
    parser.add_argument("--epochs", type=int, default=12)
    options = parser.parse_args(arguments)
    texts, labels = zip(*[read_fasttext(path, "") for path in (options.train, options.dev, options.test)], strict=True)

    documents = [list(map(clauses_of, split)) for split in texts]
    vocabulary = Vocabulary([clause for document in documents[0] for clause in document], min_count=2)
    classes = sorted({label for split in labels for label in split})
    x = [[list(map(vocabulary.ids, document)) for document in split] for split in documents]
    train, dev, test = zip(x, [list(map(classes.index, split)) for split in labels], strict=True)

    simplednn.seed(0)
    embedding = Embedding(len(vocabulary), 50)
    han = HAN(50, len(classes), attention_size=50, dropout=0.3, output_dropout=0.3)
    trainer = Trainer(Sequential(embedding, Dropout(0.3), han), SoftmaxCrossEntropy(), Adam(learning_rate=2e-3))
    trainer.fit(*train, epochs=options.epochs, validation=dev, metrics="accuracy", maximize="accuracy", patience=3)
    accuracy = trainer.evaluate(*test, metrics="accuracy")["accuracy"]

    best = []
    for document, importance in zip(documents[2], han.importance(embedding(test[0])), strict=True):
        words = [word for clause in document for word in clause]
        best.append(words[np.concatenate(importance).argmax()] if words else "")
    for word, label, text in zip(best[:5], labels[2], texts[2], strict=False):
        print(f"{word:>15}  {label}  {text[:90]}")
    print(f"test accuracy {accuracy:.2%} after {trainer.epochs} epochs")
    return accuracy, best


if __name__ == "__main__":
    main()
