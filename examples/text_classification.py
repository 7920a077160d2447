"""Classifies texts, given files whose lines are a label, a space and a text. It shows the surest mistakes.

python examples/text_classification.py TRAIN TEST --encoder bag
"""

import argparse

from simplednn.nlp import TextClassifier, read_fasttext


def main(arguments: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--encoder", default="bag", choices=["bag", "recurrent", "convolutional", "attention"])
    parser.add_argument("--encoding", default="utf-8")
    options = parser.parse_args(arguments)
    train, (texts, labels) = (
        read_fasttext(path, prefix="", encoding=options.encoding) for path in (options.train, options.test)
    )

    classifier = TextClassifier(options.encoder, random_state=0).fit(*train)
    predicted, confidence = classifier.predict(texts), classifier.predict_proba(texts).max(axis=1)
    for i in [i for i in (-confidence).argsort() if predicted[i] != labels[i]][:3]:
        print(f"{predicted[i]} ({confidence[i]:.0%}) instead of {labels[i]}: {texts[i]}")
    accuracy = classifier.score(texts, labels)
    print(f"test accuracy {accuracy:.2%}")
    return accuracy


if __name__ == "__main__":
    main()
