"""Trains `Tagger` and `TextClassifier` with their defaults on each corpus's training file, and scores its test file."""

import argparse
import statistics
import time
from functools import partial

from simplednn.nlp import Tagger, TextClassifier
from simplednn.nlp.classifier import ENCODERS

from . import corpora

ROWS = {
    "UD English EWT, UPOS": (corpora.ewt, Tagger),
    "UD Uyghur, UPOS": (corpora.uyghur, Tagger),
    "CoNLL-2000, span F1": (corpora.conll2000, Tagger),
} | {
    f"{name}, {encoder}": (corpus, partial(TextClassifier, encoder))
    for encoder in ENCODERS
    for name, corpus in (("TREC", corpora.trec), ("SST-2", corpora.sst2))
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("-k", default="", metavar="TEXT", help="only the rows whose names contain this")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = parser.parse_args()
    if not corpora.available():
        parser.error(corpora.MISSING)

    print("| Test set | Mean | Each seed | CPU seconds to train |\n|---|---|---|---|")
    for name, (corpus, make) in ROWS.items():
        if options.k in name:
            train, test, scores, seconds = corpus("train"), corpus("test"), [], []
            for seed in options.seeds:
                began = time.process_time()
                model = make(random_state=seed).fit(*train)
                seconds.append(time.process_time() - began)
                scores.append(100 * model.score(*test))
            each = ", ".join(f"{score:.2f}" for score in scores)
            print(f"| {name} | {statistics.mean(scores):.2f} | {each} | {statistics.median(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    main()
