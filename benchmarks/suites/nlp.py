"""Taggers and text classifiers, on real corpora."""

import copy
import functools
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from simplednn import Trainer
from simplednn.layers import LSTM, Embedding
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.nlp import Tagger, TextClassifier
from simplednn.optimizers import Adam

from .. import corpora, peers
from ..harness import OURS, Row, Side
from ..torch_tagger import TorchTagger

SHARE = 16  # Of an epoch, to keep the suite short.
PEAK = "print(next(line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')))"
ONE_EPOCH = {
    OURS: "from simplednn.nlp import Tagger; Tagger(epochs=1).fit(*corpus)",
    "PyTorch": "from benchmarks.torch_tagger import *; t = TorchTagger(*twin); t.trainer()(t.batches(*corpus))",
}


@functools.cache
def shuffled_ewt() -> corpora.Split:
    sentences, tags = corpora.ewt("train")
    order = np.random.default_rng(0).permutation(len(sentences))
    return [sentences[i] for i in order], [tags[i] for i in order]


@functools.cache
def tagger() -> Tagger:
    return Tagger(epochs=1, random_state=0, progress=False).fit(*shuffled_ewt())


def twin_arguments() -> tuple[Any, ...]:
    ours = tagger()
    modules, output, reader = ours.model_.modules().values(), ours.model_.layers[-1], ours.reader_
    weights = [module.weight.value for module in modules if isinstance(module, Embedding)]
    weights += [array.T for module in modules if isinstance(module, LSTM) for array in peers.recurrent_arrays(module)]
    known = [vocabulary.words for vocabulary in (reader.words, reader.characters, reader.affixes)]
    return known, ours.labels_, [*weights, output.weight.value.T, output.bias.value], ours.dropout


def training() -> Iterator[Side]:
    """Both sides have their ids already, and PyTorch its padded batches too."""
    ours, twin = copy.deepcopy(tagger()), TorchTagger(*twin_arguments())
    sentences, tags = (part[: len(part) // SHARE] for part in shuffled_ewt())
    x, y = ours.reader_(sentences), [list(map(ours.labels_.index, some)) for some in tags]
    trainer = Trainer(ours.model_, SoftmaxCrossEntropy(), Adam())
    yield Side(OURS, partial(trainer.fit, x, y, progress=False), ours.model_(x[:32]).values)
    batches = twin.batches(sentences, tags)
    with torch.no_grad():
        scores = twin.eval()(*batches[0][1:]).numpy()
    yield Side("PyTorch", partial(twin.trainer(), batches), scores)


def tagging(count: int | None) -> Iterator[Side]:
    sentences, tags = corpora.ewt("dev")
    chosen = [i for i, sentence in enumerate(sentences) if not count or len(sentence) == 20][:count]
    sentences, gold = [sentences[i] for i in chosen], np.concatenate([tags[i] for i in chosen])
    twin = TorchTagger(*twin_arguments())
    sides = {OURS: tagger().predict, "PyTorch": twin.predict}
    if not count:
        sides["PyTorch, unsorted batches of 32"] = partial(twin.predict, size=32, by_length=False)
    for name, predict in sides.items():
        yield Side(name, partial(predict, sentences), np.mean(np.concatenate(predict(sentences)) == gold))


def classifiers() -> Iterator[tuple[str, Any]]:
    """The peer has the nearest features to ours that scikit-learn offers."""
    yield OURS, TextClassifier(random_state=0, progress=False)
    words, pieces = TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5))
    yield "tf-idf of words, pairs and pieces + linear SVM", make_pipeline(make_union(words, pieces), LinearSVC())


def classifying(fit: bool) -> Iterator[Side]:
    train, dev = corpora.sst2("train"), corpora.sst2("dev")
    for name, model in classifiers():
        accuracy = model.fit(*train).score(*dev)
        yield Side(name, partial(model.fit, *train) if fit else partial(model.predict, dev[0]), accuracy)


def rows() -> Iterator[Row]:
    if corpora.available():
        yield Row(f"Tagger: train 1/{SHARE} of an EWT epoch", training, 4, rounds=3)
        yield Row("Tagger: tag EWT's 25,149 development tokens, from strings", partial(tagging, None), 3, rounds=3)
        yield Row("Tagger: tag one sentence of 20 strings", partial(tagging, 1))
        yield Row("TextClassifier: fit on SST-2", partial(classifying, True), tolerance=0.06, rounds=2)
        yield Row("TextClassifier: classify 872 texts", partial(classifying, False), tolerance=0.06)


def report() -> str:
    """The highest resident memory of a new process that trains for an epoch, as Linux counts it."""
    if not corpora.available():
        return corpora.MISSING
    peaks = []
    with tempfile.NamedTemporaryFile() as file:
        pickle.dump(shuffled_ewt(), file)
        pickle.dump(twin_arguments(), file)
        file.flush()
        for name, code in ONE_EPOCH.items():
            load = f"import pickle; file = open({file.name!r}, 'rb'); corpus = pickle.load(file)"
            script = "\n".join([load, "twin = pickle.load(file)" * (name != OURS), code, PEAK])
            peaks.append(int(subprocess.check_output([sys.executable, "-c", script])) / 1024)
    return (
        "| Peak memory of the whole process | simplednn | PyTorch | Ratio | Must |\n|---|---|---|---|---|\n"
        f"| Tagger: train an EWT epoch | {peaks[0]:.0f} MiB | {peaks[1]:.0f} MiB | {peaks[1] / peaks[0]:.2f} | 2 |"
    )
