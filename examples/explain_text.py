"""Explains text classifiers, and tests the explanations: without its three best words, does a prediction change?

python examples/explain_text.py stsa.binary.train stsa.binary.dev [--encoders bag recurrent]

Each line of the files is a label and then a text.
"""

import argparse

import numpy as np

from simplednn.nlp import TextClassifier, read_fasttext
from simplednn.relevance import HeatMap


def changed(classifier: TextClassifier, maps: list[HeatMap]) -> float:
    """The share of the predictions that change when the three highest-scoring words are deleted."""
    shorter = [" ".join(np.delete(heat.words, np.argsort(-heat.scores)[:3])) for heat in maps]
    return float(np.mean([label != heat.label for label, heat in zip(classifier.predict(shorter), maps, strict=True)]))


def main(arguments: list[str] | None = None) -> dict[str, dict[str, float]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--encoders", nargs="+", default=["bag", "convolutional", "recurrent", "attention"])
    options = parser.parse_args(arguments)
    train, (texts, _) = read_fasttext(options.train, prefix=""), read_fasttext(options.dev, prefix="")

    rng, results = np.random.default_rng(0), {}
    for encoder in options.encoders:
        classifier = TextClassifier(encoder, random_state=0).fit(*train)
        maps = {method: classifier.explain(texts, method=method) for method in ("relevance", "gradients")}
        maps["random"] = [HeatMap(heat.words, rng.random(len(heat)), heat.label) for heat in maps["relevance"]]
        results[encoder] = {name: changed(classifier, found) for name, found in maps.items()}
        print(encoder, *[f"{name} {share:.1%}" for name, share in results[encoder].items()], sep="   ")
        print(maps["relevance"][0])
    return results


if __name__ == "__main__":
    main()
