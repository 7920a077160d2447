"""What `Tagger` and `TextClassifier` have in common."""

import os
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from simplednn import layers
from simplednn.nlp import Tagger, TextClassifier
from tests.layer_cases.core import Elman

from .test_classifier import LABELS, TEXTS
from .test_tagger import SENTENCES, SMALL, SPANS

SHARED = {name: value for name, value in SMALL.items() if name != "depth"}
CASES = {
    "tagger": (Tagger, SMALL | {"epochs": 15}, SENTENCES, SPANS),
    "bag": (TextClassifier, {}, TEXTS, LABELS),
    "network": (TextClassifier, SHARED | {"encoder": "recurrent", "epochs": 15}, TEXTS, LABELS),
}


@pytest.fixture(params=CASES)
def case(request):
    kind, settings, x, y = CASES[request.param]
    return kind(**settings, random_state=0), x, y


def probabilities(model, x):
    return np.vstack(model.predict_proba(x))


def test_scikit_learn_clones_searches_and_cross_validates(case):
    selection, base = (pytest.importorskip(f"sklearn.{name}") for name in ("model_selection", "base"))
    model, x, y = case
    assert base.clone(model).get_params() == model.get_params()
    assert selection.cross_val_score(model, x, y, cv=3, error_score="raise").mean() > 0.8
    rates = [1e-9, model.learning_rate or 1.0]
    search = selection.GridSearchCV(model, {"learning_rate": rates}, cv=2, error_score="raise").fit(x, y)
    assert search.best_score_ > 0.8
    assert search.predict(x) == y
    assert not hasattr(base.clone(search.best_estimator_), "model_")


def test_a_pickle_predicts_alike(case):
    model, x, y = case
    assert pickle.loads(pickle.dumps(model)).get_params() == model.get_params()
    model.fit(x, y)
    np.testing.assert_array_equal(probabilities(pickle.loads(pickle.dumps(model)), x), probabilities(model, x))


def test_another_process_trains_and_loads_the_same_model(tmp_path):
    script = "import sys, numpy as np, simplednn\nfrom simplednn.nlp import *\n"
    for name, (kind, settings, x, y) in CASES.items():
        kind(**settings, random_state=1).fit(x, y).save(tmp_path / name)
        script += (
            f"saved, x = simplednn.load({str(tmp_path / name)!r}), {x!r}\n"
            f"fresh = {kind.__name__}(**saved.get_params()).fit(x, {y!r})\n"
            "assert np.array_equal(np.vstack(saved.predict_proba(x)), np.vstack(fresh.predict_proba(x)))\n"
        )
    script += "assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "77"}, check=True)


def test_a_weight_of_zero_drops_the_example(case):
    model, x, y = case
    weighted = probabilities(model.fit(x, y, sample_weight=[0, 0] + [1] * (len(x) - 2)), x)
    np.testing.assert_allclose(weighted, probabilities(model.fit(x[2:], y[2:]), x), atol=1e-5)


def test_the_best_epoch_is_kept(case, monkeypatch):
    model, x, y = case
    scores, seen = iter([0.1, 0.9, 0.5, 0.2]), []
    monkeypatch.setattr(type(model), "score", lambda self, *_: seen.append(probabilities(self, x)) or next(scores))
    model.set_params(epochs=4).fit(x, y, validation=(x, y))
    assert model.history_["val_score"] == [0.1, 0.9, 0.5, 0.2]
    np.testing.assert_array_equal(probabilities(model, x), seen[1])
    assert not np.array_equal(seen[1], seen[3])


def test_a_share_can_be_held_out(case):
    model, x, y = case
    history = model.fit(x, y, validation=0.25).history_
    assert len(history["val_score"]) == len(history["loss"])
    assert max(history["val_score"]) > 0.8


def test_a_fit_that_fails_leaves_the_model_as_it_was(case):
    model, x, y = case
    before = probabilities(model.fit(x, y), x)
    for validation, message in ((x, y[1:]), "validation data"), (1.5, "validation=1.5"), (([], []), "got none"):
        with pytest.raises(ValueError, match=message):
            model.fit(x, y, validation=validation)
    with pytest.raises(ValueError, match="epochs"):
        model.set_params(epochs=-1).fit(x[:2], y[:2])
    np.testing.assert_array_equal(probabilities(model, x), before)


def test_misuse_is_named(tmp_path):
    for call in lambda: Tagger().predict([["a"]]), lambda: TextClassifier().save(tmp_path / "model"):
        with pytest.raises(ValueError, match="not fitted"):
            call()
    with pytest.raises(ValueError, match="no setting 'epoch'"):
        Tagger().set_params(epoch=1)
    TextClassifier().fit(TEXTS, LABELS).save(tmp_path / "model")
    with pytest.raises(ValueError, match="holds a TextClassifier, not a Tagger"):
        Tagger.load(tmp_path / "model")


def test_the_memory_of_a_prediction_does_not_follow_the_number_of_examples(case):
    model, x, y = case
    model.fit(x, y)
    peaks = []
    for copies in 1, 500, 2000:
        tracemalloc.start()
        model.predict(x * copies)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


class BareCell(Elman):
    def __init__(self, input_size, size):
        super().__init__(input_size, size, compiled=False)


class CellInALayer(layers.Recurrent):
    def __init__(self, input_size, size):
        super().__init__(BareCell(input_size, size))


class GRU(layers.GRU):
    """A user's cell with the name of one of the library's."""

    def __init__(self, input_size, size):
        super().__init__(input_size, size, "softsign")


@pytest.mark.parametrize("case", ["tagger", "network"], indirect=True)
@pytest.mark.parametrize("cell", [BareCell, CellInALayer, GRU])
def test_a_loaded_model_is_refitted_with_its_users_cell(case, cell, tmp_path):
    model, x, y = case
    model.set_params(cell=cell, epochs=2).fit(x, y).save(tmp_path / "model")
    loaded = model.load(tmp_path / "model", classes=[cell, BareCell] if cell is CellInALayer else cell)
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(probabilities(loaded.fit(x, y), x), probabilities(model, x))


def test_a_function_is_not_mistaken_for_the_cell_of_its_name(tmp_path):
    def gru(input_size, size):
        return layers.GRU(input_size, size, "softsign")

    Tagger(**SMALL | {"epochs": 1}, cell=gru).fit(SENTENCES, SPANS).save(tmp_path / "model")
    with pytest.raises(ValueError, match="a function, which files do not keep"):
        Tagger.load(tmp_path / "model").fit(SENTENCES, SPANS)
