"""Finds spans, such as phrases or names, given files with a word on each line and its BIO tag in the last column.

python examples/chunking.py TRAIN TEST
"""

import argparse

from simplednn.nlp import Tagger, find_spans, read_conll, span_report


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--epochs", type=int)
    options = parser.parse_args(arguments)
    train, (sentences, tags) = read_conll(options.train), read_conll(options.test)

    tagger = Tagger(epochs=options.epochs, random_state=0).fit(*train)  # These tags are spans, so it gets a CRF.
    predicted = tagger.predict(sentences)
    for kind, start, stop in find_spans(predicted[0]):
        print(kind, *sentences[0][start:stop])
    report = span_report(tags, predicted)
    print(report)
    return report.overall.f1


if __name__ == "__main__":
    main()
