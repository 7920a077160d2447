"""Draws the pictures in this folder from a Universal Dependencies treebank; the committed ones are from English EWT.

python docs/images/draw.py en_ewt-ud-train.conllu en_ewt-ud-dev.conllu
"""

import argparse
from pathlib import Path

import simplednn
from simplednn import plots
from simplednn.layers import LSTM, Dense, Embedding, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.nlp import Tagger, Vocabulary, read_conllu
from simplednn.optimizers import Adam

SENTENCE = "The old man who lives next door said that he would fix the roof , but it is still leaking ."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    files = parser.parse_args()
    (tokens, tags), (dev_tokens, dev_tags) = read_conllu(files.train), read_conllu(files.dev)
    simplednn.seed(0)

    predicted = Tagger(epochs=3).fit(tokens, tags).predict(dev_tokens)
    figures = {"confusion": plots.confusion_matrix(dev_tags, predicted)}

    words, labels = Vocabulary(tokens, min_count=2), Vocabulary(tags)
    model = Sequential(Embedding(len(words), 32), LSTM(32, 16), Dense(16, len(labels)))
    simplednn.Trainer(model, SoftmaxCrossEntropy(), Adam(0.01)).fit(words.encode(tokens), labels.encode(tags), epochs=3)
    figures["gates"] = plots.gate_activity(model, words.ids(SENTENCE.split()), SENTENCE.split())

    for name, figure in figures.items():
        figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=90, pil_kwargs={"optimize": True})


if __name__ == "__main__":
    main()
