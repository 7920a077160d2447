"""What works with one part of the library is tried on the others."""

import numpy as np
import pytest

from simplednn import Trainer, load, save
from simplednn.layers import Dense
from simplednn.losses import MSE
from simplednn.nlp import Tagger, TextClassifier, read_conll
from simplednn.optimizers import Adam
from simplednn.relevance import explain
from tests.support import run_python


def test_every_package_without_an_extra_is_an_attribute():
    script = """
        import sys, simplednn
        print("simplednn.nlp" in sys.modules, simplednn.nlp.Tagger.__name__, hasattr(simplednn, "Dense"))
    """
    assert run_python(script).split() == ["False", "Tagger", "False"]


def test_labels_that_differ_only_in_type_between_training_and_validation_are_refused():
    with pytest.raises(ValueError, match="got the label '1', but training has 1"):
        TextClassifier().fit(["good", "bad"], [1, 0], validation=(["good"], ["1"]))
    with pytest.raises(ValueError, match="got the label 1, but training has '1'"):
        Tagger().fit([["a", "b"]], [["1", "0"]], validation=([["a"]], [[1]]))


def test_word_numbers_of_a_conllu_file_are_not_read_as_words(tmp_path):
    (path := tmp_path / "train.conllu").write_text("1\tHi\t_\tINTJ\t_\t_\t0\troot\t_\t_\n")
    with pytest.raises(ValueError, match="use read_conllu"):
        read_conll(path)
    assert read_conll(path, word=1, tag=3) == ([["Hi"]], [["INTJ"]])


def test_explain_says_how_to_reach_the_layer():
    with pytest.raises(TypeError, match="its own explain method"):
        explain(TextClassifier(), ["good"])
    with pytest.raises(TypeError, match="pass its model"):
        explain(Trainer(Dense(2, 1), MSE(), Adam()), [[1, 2]])


def test_an_estimator_is_explained_in_the_way_that_the_error_gives(rng):
    pytest.importorskip("sklearn")
    from simplednn.sklearn import NeuralClassifier

    x = rng.normal(size=(60, 3)) * [1000, 0.01, 1]
    classifier = NeuralClassifier(8, learning_rate_init=0.05, max_iter=40).fit(x, x[:, 1] > 0)
    with pytest.raises(TypeError, match="its own explain method"):
        explain(classifier, x)
    shares = classifier.explain(x, True)
    assert np.abs(shares).mean(axis=0).argmax() == 1 and np.corrcoef(shares[:, 1], x[:, 1])[0, 1] > 0.9
    assert np.allclose(classifier.explain(x, False), -shares)
    assert np.allclose(classifier.explain(x, classifier.predict(x)), classifier.explain(x))
    with pytest.raises(ValueError, match="but the classes are"):
        classifier.explain(x, "yes")


@pytest.mark.filterwarnings("ignore")
def test_a_regressors_shares_are_in_the_units_of_its_target(rng):
    sparse = pytest.importorskip("scipy.sparse")
    from simplednn.sklearn import NeuralRegressor

    x = rng.normal(size=(60, 3)) * [1000, 0.01, 1]
    regressor = NeuralRegressor(8, max_iter=3).fit(x, x[:, :2] * [1, 5e4])
    rise = regressor.predict(x)[:, 1] - regressor.predict(x.mean(axis=0)[None])[0, 1]
    for table in x, sparse.csr_array(x):
        assert np.allclose(regressor.explain(table, 1, method="gradients").sum(axis=1), rise, rtol=0.02, atol=2)


def test_gates_are_plotted_for_layers_only():
    plots = pytest.importorskip("simplednn.plots", exc_type=ImportError)
    with pytest.raises(TypeError, match="expects a layer, got Tagger"):
        plots.gate_activity(Tagger(), ["a"])


class Mine(Dense):
    pass


def test_load_takes_a_single_class(tmp_path):
    save(Mine(2, 1), tmp_path / "mine")
    assert type(load(tmp_path / "mine", classes=Mine)) is Mine
