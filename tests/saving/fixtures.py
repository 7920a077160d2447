"""Makes the model files that every later release must load: `python -m tests.saving.fixtures`.

Each file holds an object and data for it, and expected.json what `use` made of them on the day it was written. A run
only adds files for what none holds yet. `--anew` replaces them all, which is right only before a format's release.
"""

import json
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np

import simplednn
from simplednn import Trainer, activations, load, losses, optimizers, save
from simplednn.autodiff import Graph, GraphLoss, cond, while_loop
from simplednn.layers import CRF, GRU, Activate, BatchNorm, Dense, Embedding, Layer, Parallel, Recurrent, Sequential
from simplednn.models import MultiTask, PointerNetwork
from simplednn.nlp import Tagger, TextClassifier, WordVectors
from simplednn.nlp.classifier import ENCODERS
from simplednn.serialization import FORMAT_VERSION
from simplednn.simplemath import ops
from tests import test_losses, test_optimizers
from tests.layer_cases import all_cases
from tests.saving.forging import description_of
from tests.support import flat, randomized, weights

FOLDER = Path(__file__).parent / f"format{FORMAT_VERSION}"
TEXTS = ["The cat sat", "A dog ran home", "Les élèves 42", "The dog sat"]


def use(thing, x, y):
    """Predictions, as numbers and labels. For a trainer, where two more epochs lead."""
    if isinstance(thing, Trainer):
        validation = {"validation": (x, y), "patience": 9} if thing.stopping else {}
        thing.fit(x, y, epochs=2, batch_size=3, shuffle=False, **validation)
        return [*weights(thing.model).tolist(), *thing.history["loss"]]
    if isinstance(thing, Graph):
        return flat([*thing.run(x, y).values(), *thing.gradients(x).values()]).tolist()
    if isinstance(thing, Layer):
        return flat([thing(x), thing.predict(x[0] if isinstance(thing, PointerNetwork) else x)]).tolist()
    labels = np.concatenate([np.ravel(one) for one in thing.predict(x)]).tolist()
    return labels + (flat(thing.predict_proba(x)).tolist() if hasattr(thing, "predict_proba") else [])


def layers():
    kinds = [getattr(activations, name) for name in activations.__all__]
    kinds = [kind for kind in kinds if isinstance(kind, type) and kind is not activations.Activation]
    yield "activations", Parallel(*[Activate(kind()) for kind in kinds]), np.linspace(-3, 3, 8).reshape(2, 4), None
    yield "float64 and frozen", Dense(2, 2, dtype=np.float64).freeze(), np.eye(2), None
    yield "recurrent", Recurrent(GRU(2, 2)), [np.eye(2)], None
    for case in all_cases():
        layer, x = randomized(case.build()), case.inputs(np.random.default_rng(0), [2, 3])
        if not case.classes:
            layer.forward(x)  # Moves running statistics, if it has any.
            yield case.name, layer, x, None


def trainers():
    for case in test_losses.CASES:
        trainer = test_losses.trainer_for(case, optimizers.SGD(0.01))
        yield f"loss {type(case.loss).__name__}", trainer, test_losses.SCORES, case.targets
    crf, ids, tags = CRF(["O", "B-X", "I-X"], "BIO"), [[1, 2, 3], [4]], [[1, 2, 0], [1]]
    model = MultiTask(Embedding(5, 2), Sequential(Dense(2, 3), crf), Dense(2, 3))
    loss = losses.MultiTaskLoss(losses.CRFLoss(crf), losses.SoftmaxCrossEntropy())
    yield "loss of two tasks", Trainer(model, loss, optimizers.SGD(0.1)), ids, (tags, tags)
    trainer = Trainer(PointerNetwork(1, 2), losses.PointerLoss(), optimizers.SGD(0.1))
    yield "loss of pointers", trainer, ([[[0.3], [0.1]], [[0.5]]], [[1, 0], [0]]), [[1, 0], [0]]
    schedules = optimizers.ExponentialDecay(0.01, epochs=3), optimizers.HyperbolicDecay(0.5)
    every = [*map(test_optimizers.with_everything, test_optimizers.KINDS)]
    for optimizer in every + [optimizers.SGD(0.1, schedule=schedule) for schedule in schedules]:
        trainer = Trainer(Sequential(Embedding(5, 2), Dense(2, 3)), losses.SoftmaxCrossEntropy(), optimizer)
        trainer.fit(ids, tags, epochs=2, validation=(ids, tags), patience=9)
        yield f"trainer {type(optimizer).__name__} {type(optimizer.schedule).__name__}", trainer, ids, tags
    model = Sequential(Embedding(5, 3), BatchNorm(3))
    trainer = Trainer(model, losses.SoftmaxCrossEntropy(), optimizers.SGD(0.1, averaging=optimizers.Averaging()))
    trainer.fit(ids, tags, epochs=3)
    yield "trainer with mean statistics", trainer, ids, tags


def pipelines():
    sentences, small = [text.split() for text in TEXTS], {"word_size": 4, "character_size": 2, "hidden_size": 2}
    tags = [["B-X", "I-X", *["O"] * (len(words) - 2)] for words in sentences]
    vectors = WordVectors(["the", "cat", "unseen"], np.arange(12).reshape(3, 4) / 9)
    new = [["The", "unseen", "élève", "ran"], ["cat"]]
    yield "tagger with spans and vectors", Tagger(epochs=2, vectors=vectors, **small).fit(sentences, tags), new, None
    yield "tagger", Tagger(epochs=2, **small).fit(sentences, [[len(w) for w in s] for s in sentences]), new, None
    for encoder in ENCODERS:
        classifier = TextClassifier(encoder, epochs=2, **small).fit(TEXTS, ["a", "b", "é", "a"])
        yield f"text classifier {encoder}", classifier, [*TEXTS, "The unseen CAT"], None


def graphs():
    graph = Graph()
    x, w = graph.placeholder("x", (None, 3)), graph.variable("w", np.arange(6).reshape(3, 2) / 7)
    z = ops.softmax(x @ w + [0.5, -1], axis=1)[..., :1]
    _, grown = while_loop(lambda n, y: n < 3, lambda n, y: (n + 1, y * z), [0, z])
    graph.set_loss(cond(ops.sum(x) > 0, lambda: grown * 2, lambda: -grown).rename("y"))
    yield "graph", graph, {"x": test_losses.SCORES}, "y"
    trainer = Trainer(Dense(3, 3), GraphLoss.from_function(lambda y, t: ops.abs(y - t)), optimizers.SGD(0.1))
    yield "loss from a graph", trainer, test_losses.SCORES, test_losses.REAL


def estimators():
    from simplednn.sklearn import NeuralClassifier, NeuralRegressor

    x, labels = test_losses.SCORES, np.array(["a", "b", "c"])[test_losses.LABELS]
    with warnings.catch_warnings(action="ignore"):  # They do not converge.
        classifier = NeuralClassifier((2,), max_iter=2).fit(x, labels)
        regressor = NeuralRegressor((2,), max_iter=2, solver="sgd").fit(x, x[:, 0])
    yield "sklearn classifier", classifier, x, None
    yield "sklearn regressor", regressor, x, None


def traits(path):
    """The file's classes, with their attributes' types and the options that are chosen."""
    return {
        (
            entry["class"],
            name,
            value if type(value) is bool or (type(value) is str and value.isalpha()) else type(value),
        )
        for entry in description_of(path)["objects"]
        for name, value in [("", ""), *entry["state"].items()]
    }


def main():
    if "--anew" in sys.argv:
        shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(exist_ok=True)
    index = FOLDER / "expected.json"
    expected = json.loads(index.read_text("utf-8")) if index.exists() else {}
    covered = set().union(*[traits(FOLDER / name) for name in expected])
    simplednn.seed(0)
    for recipes in layers, trainers, pipelines, graphs, estimators:
        for title, thing, x, y in recipes():
            name = "-".join("".join(c if c.isalnum() else " " for c in title.lower()).split())
            path = FOLDER / f"{name}{f'-{len(expected)}' if f'{name}.safetensors' in expected else ''}.safetensors"
            try:
                save({"x": x, "y": y}, path)
            except TypeError:  # Sparse input.
                continue
            save({"model": thing, "x": x, "y": y}, path)
            if traits(path) <= covered and (recipes not in (pipelines, graphs) or path.name != f"{name}.safetensors"):
                path.unlink()
                continue
            covered |= traits(path)
            result = use(thing, x, y)
            assert use(*load(path).values()) == result, title
            expected[path.name] = [float(f"{item:.7g}") if type(item) is float else item for item in result]
            index.write_text("{\n" + ",\n".join(json.dumps({k: v})[1:-1] for k, v in expected.items()) + "\n}\n")
            print("wrote", path.name)


if __name__ == "__main__":
    main()
