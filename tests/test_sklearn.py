import copy
import enum
import pickle

import numpy as np
import pytest

import simplednn
from simplednn.layers import GRU, Bidirectional, Dense, Dropout, Embedding, Sequential
from simplednn.optimizers import SGD
from simplednn.simplemath import SparseNDArray
from tests.support import assert_same, run_python, weights

pytest.importorskip("sklearn")

from scipy import sparse
from sklearn import config_context, datasets
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from simplednn.sklearn import NeuralClassifier, NeuralRegressor

BOTH = pytest.mark.parametrize("kind", [NeuralClassifier, NeuralRegressor])
UNEQUAL_BATCHES = {
    f"check_sample_weight_equivalence_on_{form}_data": "repeated rows fall into other mini-batches than weighted ones"
    for form in ("dense", "sparse")
}


@pytest.fixture
def data(rng):
    x = rng.normal(size=(60, 4)) * [1, 10, 100, 0.01] + 5
    return x, (x[:, 0] > 5).astype(int) + (x[:, 1] > 5)


@parametrize_with_checks(
    [kind(max_iter=30, learning_rate_init=0.01) for kind in (NeuralClassifier, NeuralRegressor)],
    expected_failed_checks=lambda _: UNEQUAL_BATCHES,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_both_have_the_same_defaults_as_the_mlp():
    ours, theirs = NeuralClassifier().get_params(), MLPClassifier().get_params()
    assert ours == NeuralRegressor().get_params() | {"class_weight": None}
    assert ours.keys() - theirs.keys() == {"class_weight", "dropout", "dtype", "model", "standardize"}
    assert all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())


def test_defaults_on_unscaled_columns(shared):
    table = np.loadtxt(shared / "data/tabular/wine_data.csv", delimiter=",", skiprows=1)
    assert cross_val_score(NeuralClassifier(), table[:, :-1], table[:, -1]).mean() > 0.96
    proline = cross_val_score(NeuralRegressor(), table[:, :-2], table[:, -2], cv=KFold(shuffle=True, random_state=0))
    assert proline.mean() > 0.55


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_as_accurate_as_the_mlp(solver):
    x, y = datasets.load_digits(return_X_y=True)
    friedman = datasets.make_friedman1(1500, noise=0.5, random_state=0)
    settings = {"max_iter": 40, "solver": solver, "learning_rate_init": 0.01, "random_state": 0}
    for ours, theirs, table in (
        (NeuralClassifier, MLPClassifier, (x / 16, y)),
        (NeuralRegressor, MLPRegressor, (friedman[0] - 0.5, (friedman[1] - 14) / 5)),
    ):
        x, x_test, y, y_test = train_test_split(*table, random_state=0)
        score = ours(standardize=False, **settings).fit(x, y).score(x_test, y_test)
        assert score > theirs(**settings).fit(x, y).score(x_test, y_test) - 0.02


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", ["classes", "labels", "numbers"])
def test_from_the_same_weights_it_takes_the_mlps_steps(task, solver, rng):
    x = rng.normal(size=(50, 4))
    y = {"classes": x[:, :3].argmax(axis=1), "labels": (x[:, :3] > 0).astype(int), "numbers": x[:, :3] ** 2}[task]
    kinds = (NeuralRegressor, MLPRegressor) if task == "numbers" else (NeuralClassifier, MLPClassifier)
    settings = {"solver": solver, "alpha": 0.5, "batch_size": 16, "shuffle": False, "max_iter": 5, "random_state": 0}
    theirs = kinds[1](hidden_layer_sizes=7, activation="tanh", warm_start=True, **settings).fit(x, y)
    model = Sequential(Dense(4, 7, "tanh", dtype=float), Dense(7, 3, dtype=float))
    for layer, weight, bias in zip(model.layers, theirs.coefs_, theirs.intercepts_, strict=True):
        layer.weight.value, layer.bias.value = weight, bias
    ours = kinds[0](model=model, standardize=False, **settings).fit(x, y)
    theirs.fit(x, y)
    assert_same(ours.coefs_ + ours.intercepts_, theirs.coefs_ + theirs.intercepts_)
    assert np.abs(weights(model) - weights(ours.model_)).max() > 0.01


def test_the_penalty_reaches_the_rows_that_sparse_input_uses(data):
    x = np.column_stack([data[0], np.zeros(60)])
    base = NeuralClassifier(alpha=1, max_iter=5, random_state=0, standardize=False)
    dense, lazy = (clone(base).fit(table, data[1]).coefs_[0] for table in (x, sparse.csr_array(x)))
    assert_same(lazy[:4], dense[:4], 1e-4)
    assert np.abs(lazy[4]).sum() > np.abs(dense[4]).sum()


def test_scaling_in_blocks_gives_the_statistics_of_the_whole(rng):
    x = rng.normal(size=(300, 1000)).cumsum(axis=0)
    scaler = NeuralRegressor(2, max_iter=1).fit(x, x[:, 0]).scaler_
    assert_same([scaler.mean, scaler.scale], [x.mean(axis=0), x.std(axis=0)], 1e-12)


@BOTH
def test_units_do_not_matter(kind, data):
    x, y = data
    shifted = x * [1e6, 1e-6, 1, 1] + [0, 0, 1.7e9, 0]
    first, second = (kind(max_iter=20, random_state=0).fit(table, y) for table in (x, shifted))
    assert_same(weights(first.model_), weights(second.model_), 1e-3)


def test_constant_and_indicator_columns_are_not_blown_up(data):
    x = np.column_stack([data[0], np.full(60, 0.1), np.arange(60) == 3])
    assert NeuralClassifier(max_iter=1).fit(x, data[1]).scaler_.scale[4:].tolist() == [1, 1]


@pytest.mark.parametrize("labels", [["cat", "dog", "eel"], [-1, 7, 100], [False, True, True]])
def test_labels_come_back_as_given(labels, data):
    x, y = data[0], np.array(labels)[data[1]]
    classifier = NeuralClassifier().fit(x, y.tolist())
    assert classifier.predict(x).dtype == y.dtype and classifier.score(x, y) > 0.9
    assert classifier.classes_[classifier.predict_proba(x).argmax(axis=1)].tolist() == classifier.predict(x).tolist()


@BOTH
def test_a_weight_of_two_repeats_an_example_and_zero_drops_it(kind, data):
    (x, y), counts = data, np.arange(60) % 3
    weighted = kind(max_iter=10, random_state=0).fit(x, y, sample_weight=counts)
    repeated = kind(max_iter=10, random_state=0).fit(x.repeat(counts, 0), y.repeat(counts))
    assert_same(weights(weighted.model_), weights(repeated.model_), 1e-4)


def test_class_weights_are_keyed_by_label(data):
    x, y = data[0], np.array([-1, 7, 0])[data[1]]
    counts = {label: (y == label).sum() for label in (-1, 7, 0)}
    for class_weight, table in ({7: 5}, {-1: 1, 7: 5, 0: 1}), ("balanced", {k: 20 / n for k, n in counts.items()}):
        base = NeuralClassifier(max_iter=10, random_state=0, standardize=False)
        by_class = clone(base).set_params(class_weight=class_weight).fit(x, y)
        assert_same(weights(by_class.model_), weights(base.fit(x, y, [table[label] for label in y]).model_))
    with pytest.raises(ValueError, match=r"class_weight has \[1\], but the classes are \[-1, 0, 7\]"):
        NeuralClassifier(class_weight={1: 2}).fit(x, y)


@BOTH
def test_three_partial_fits_or_warm_starts_equal_three_epochs(kind, data):
    base = kind(batch_size=16, dropout=0.2, max_iter=3, random_state=0)
    partial, warm = clone(base), clone(base).set_params(warm_start=True, max_iter=1)
    for _ in range(3):
        partial.partial_fit(*data, *[[0, 1, 2]] * (kind is NeuralClassifier))
        warm.fit(*data)
    base.fit(*data)
    for other in partial, warm:
        assert weights(other.model_).tolist() == weights(base.model_).tolist()
        assert other.loss_curve_ == base.loss_curve_


@pytest.mark.parametrize("change", [{"learning_rate_init": 0.1}, {"alpha": 50}, {"solver": "sgd"}, {"solver": SGD(1)}])
def test_a_warm_start_takes_up_new_solver_settings(change, data):
    same = NeuralClassifier(warm_start=True, max_iter=3).fit(*data)
    changed = copy.deepcopy(same).set_params(**change)
    assert np.abs(weights(same.fit(*data).model_) - weights(changed.fit(*data).model_)).max() > 1e-3


def test_partial_fit_from_single_rows_and_chunks_of_one_class():
    x, y = datasets.load_wine(return_X_y=True)
    classifier = NeuralClassifier(random_state=0).partial_fit(x[:1], y[:1], classes=[0, 1, 2])
    for label in [0, 1, 2] * 40:
        classifier.partial_fit(x[y == label], y[y == label])
    assert classifier.score(x, y) > 0.95
    seen = np.concatenate([x[:1], *[x] * 5, x[y < 2]])  # Up to the chunk with the 1,000th row.
    np.testing.assert_allclose(classifier.scaler_.scale, seen.std(axis=0))


def test_several_labels(data):
    x, y = data[0], data[0] > 5
    for targets in y, sparse.csr_array(y.astype(int)):
        classifier = NeuralClassifier(learning_rate_init=0.01).fit(x, targets)
        assert classifier.score(x, y) > 0.95
        assert ((classifier.predict_proba(x) > 0.5) == classifier.predict(x)).all()


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, SparseNDArray.from_dense])
def test_sparse_and_dense_tables_can_be_mixed(form, data):
    x, y = np.where(data[0] > 5, data[0], 0), data[1]
    for table in x, form(x):
        classifier = NeuralClassifier(learning_rate_init=0.01).fit(table, y)
        assert classifier.score(x, y) > 0.95
        assert_same(classifier.predict_proba(form(x)), classifier.predict_proba(x), 1e-4)


def test_data_frames_keep_their_columns_through_a_file(shared, tmp_path):
    frame = pytest.importorskip("pandas").read_csv(shared / "data/tabular/penguins.csv").dropna()
    x, y = frame.select_dtypes("number"), frame["species"].astype("category")
    simplednn.save(NeuralClassifier().fit(x, y), tmp_path / "file")
    classifier = simplednn.load(tmp_path / "file")
    assert classifier.score(x, y) > 0.97
    with pytest.raises(ValueError, match="same order"):
        classifier.predict(x[x.columns[::-1]])


def recurrent(n_features, n_outputs):
    return Sequential(Embedding(9, 8), Bidirectional(GRU(8, 8), output="final"), Dropout(0.1), Dense(16, n_outputs))


def test_any_model(rng):
    x = [rng.integers(9, size=rng.integers(1, 6)).tolist() for _ in range(150)]
    y = ["odd" if ids[0] % 2 else "even" for ids in x]
    template = recurrent(None, 2)
    before = weights(template)
    for model in recurrent, template:
        classifier = NeuralClassifier(model=model, learning_rate_init=0.03, max_iter=40)
        assert cross_val_score(classifier, x, y, cv=2).min() > 0.9
    classifier.fit(np.ones((4, 3), int), y[:2] + ["odd", "even"]).predict(x)  # Ids of equal lengths are no table.
    assert weights(template).tolist() == before.tolist()

    series = rng.normal(size=(100, 5, 2))
    regressor = NeuralRegressor(
        model=lambda width, outputs: Sequential(Bidirectional(GRU(width, 8), output="final"), Dense(16, outputs)),
        learning_rate_init=0.03,
        max_iter=40,
    )
    assert regressor.fit(series, series[:, 0] * 100).score(series, series[:, 0] * 100) > 0.9


def test_early_stopping_keeps_the_best_epoch(rng):
    x, y = rng.normal(size=(100, 20)), np.append(rng.integers(2, size=99), 2)
    stopped = NeuralClassifier(early_stopping=True, learning_rate_init=0.01, n_iter_no_change=3, random_state=0)
    best = np.argmin(stopped.fit(x, y).validation_loss_curve_) + 1
    assert stopped.n_iter_ == best + 4
    assert (
        weights(clone(stopped).set_params(max_iter=best).fit(x, y).model_).tolist() == weights(stopped.model_).tolist()
    )


def test_random_state_leaves_other_generators_alone(data):
    expected = Dense(2, 2).weight.value
    simplednn.seed(0)
    state = np.random.get_state()[1].copy()
    first, again, other = (weights(NeuralRegressor(max_iter=2, random_state=s).fit(*data).model_) for s in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    assert (Dense(2, 2).weight.value == expected).all() and (np.random.get_state()[1] == state).all()


def test_a_search_in_two_processes_equals_the_serial_one(data):
    pipeline = make_pipeline(StandardScaler(), NeuralClassifier(max_iter=20, random_state=0))
    grid = {"neuralclassifier__dropout": [0, 0.3], "neuralclassifier__solver": ["adam", SGD(0.1)]}
    serial, parallel = (GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, error_score="raise") for jobs in (1, 2))
    scores = [search.fit(*data).cv_results_["mean_test_score"].tolist() for search in (serial, parallel)]
    assert scores[0] == scores[1] and len(set(scores[0])) > 1


def test_text_in_a_pipeline():
    texts, labels = ["a fine film", "a dull film", "fine acting", "dull acting"], ["good", "bad", "good", "bad"]
    pipeline = make_pipeline(TfidfVectorizer(), NeuralClassifier()).fit(texts, labels)
    assert pipeline.predict(["so dull", "so fine"]).tolist() == ["bad", "good"]


def linear(n_features, n_outputs):
    return Dense(n_features, n_outputs)


@BOTH
@pytest.mark.parametrize("settings", [{}, {"model": linear}, {"random_state": np.random.RandomState(0)}])
def test_files_and_copies_predict_and_go_on_alike(kind, settings, data, tmp_path):
    x, y = data[0], data[1] if kind is NeuralRegressor else np.array(["a", "b", "ü"])[data[1]]
    estimator = kind(max_iter=3, dropout=0.1, **settings).fit(x, y)
    simplednn.save(estimator, tmp_path / "file")
    others = [simplednn.load(tmp_path / "file"), pickle.loads(pickle.dumps(estimator)), copy.deepcopy(estimator)]
    expected = estimator.predict(x).tolist(), weights(estimator.partial_fit(x, y).model_).tolist()
    for other in others:
        assert (other.predict(x).tolist(), weights(other.partial_fit(x, y).model_).tolist()) == expected
    others[1].fit(x, y)
    if "model" in settings:
        with pytest.raises(ValueError, match="a function, which files do not keep"):
            others[0].fit(x, y)


def test_a_new_process_loads_a_file(data, tmp_path):
    classifier = NeuralClassifier(max_iter=3).fit(*data)
    simplednn.save(classifier, tmp_path / "file")
    script = "import simplednn, sys; print(simplednn.load(sys.argv[1]).predict_proba([[1, 2, 3, 4]]).tolist())"
    assert run_python(script, tmp_path / "file") == str(classifier.predict_proba([[1, 2, 3, 4]]).tolist())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "lbfgs"}, "solver must be"),
        ({"hidden_layer_sizes": (5, 0)}, "hidden_layer_sizes"),
        ({"activation": "rleu"}, "rleu"),
        ({"dropout": 1}, "dropout"),
        ({"batch_size": "all"}, "batch_size"),
        ({"alpha": -1}, "alpha"),
        ({"class_weight": "even"}, "class_weight"),
        ({"early_stopping": True, "validation_fraction": 0.001}, "leaves some of 60 samples"),
        ({"model": Dense(4, 5)}, "3 outputs, but it has 5"),
        ({"model": Dense(4, 3, "softmax")}, "ends in softmax"),
        ({"solver": SGD(1e30)}, "lower learning rate"),
    ],
)
def test_a_failed_fit_names_the_cause_and_keeps_the_last_one(settings, message, data):
    x, y = data
    classifier = NeuralClassifier(max_iter=3).fit(x[:, :2], y > 0)
    expected = classifier.predict_proba(x[:, :2]).tolist()
    with pytest.raises(ValueError, match=message):
        classifier.set_params(**settings).fit(x, y)
    assert classifier.predict_proba(x[:, :2]).tolist() == expected


def test_a_bad_chunk_changes_nothing(data):
    x, y = data
    with pytest.raises(ValueError, match="classes must be passed"):
        NeuralClassifier().partial_fit(x, y)
    classifier = NeuralClassifier().partial_fit(x, y, [0, 1, 2])
    expected = classifier.predict_proba(x).tolist()
    for chunk, message in ((x, y + 1), r"y has \[3\]"), ((x * np.nan, y), "NaN"), ((x, y[1:]), "60 in X and 59 in y"):
        with pytest.raises(ValueError, match=message):
            classifier.partial_fit(*chunk)
    assert classifier.predict_proba(x).tolist() == expected


def test_partial_fit_on_shifted_rows_keeps_what_fit_has_learnt(rng):
    x, rule = rng.normal(size=(400, 3)), [1, 2, 3]
    regressor = NeuralRegressor(random_state=0).fit(x, x @ rule).partial_fit(x + 3, (x + 3) @ rule)
    assert regressor.score(x, x @ rule) > 0.98
    regressor, small = NeuralRegressor(random_state=0).fit(x * [1, 1, 0], x[:, 0]), x * [1, 1, 0.1]
    assert regressor.partial_fit(small[:1], x[:1, 0]).score(small, x[:, 0]) > 0.98  # A constant column has moved.


def test_a_warm_start_that_diverges_keeps_the_last_fit(data):
    regressor = NeuralRegressor(solver="sgd", warm_start=True, max_iter=20).fit(*data)
    expected = regressor.predict(data[0]).tolist()
    with pytest.raises(ValueError, match="lower learning rate"):
        regressor.set_params(learning_rate_init=50).fit(*data)
    assert regressor.predict(data[0]).tolist() == expected and len(regressor.loss_curve_) == 20


def test_class_weight_may_name_a_class_that_a_fold_lacks(data):
    fitted = [
        NeuralClassifier(class_weight={0: 1, 1: 2, 2: 3} | more, max_iter=2, random_state=0) for more in ({}, {7: 9})
    ]
    assert_same(*[weights(classifier.fit(*data).model_) for classifier in fitted], 0)


def test_settings_of_any_usual_type_are_saved(data, tmp_path):
    classifier = NeuralClassifier(range(8, 4, -2), dtype=float, max_iter=1).fit(*data)
    simplednn.save(classifier, tmp_path / "model")
    assert_same(weights(simplednn.load(tmp_path / "model").fit(*data).model_).shape, weights(classifier.model_).shape)


def test_large_nullable_labels_stay_apart(data):
    y = pytest.importorskip("pandas").Series(data[1] + 10**18, dtype="Int64")
    assert (NeuralClassifier(max_iter=1).fit(data[0], y).classes_ - 10**18).tolist() == [0, 1, 2]


def test_partial_fit_scales_a_column_that_starts_to_vary_late(rng):
    x, regressor = rng.normal(size=(8000, 2)) * [1, 1e5], NeuralRegressor(random_state=0)
    x[:2000, 1] = 0
    for chunk in np.split(x, 40) * 5:
        regressor.partial_fit(chunk, chunk[:, 0])
    assert regressor.score(x, x[:, 0]) > 0.98


@pytest.mark.parametrize(("setting", "message"), [("balanced", "only a part of the data"), ("even", "got 'even'")])
def test_partial_fit_says_what_is_wrong_with_a_class_weight(setting, message, data):
    with pytest.raises(ValueError, match=message):
        NeuralClassifier(class_weight=setting).partial_fit(*data, classes=[0, 1, 2])


@BOTH
def test_metadata_requests_hold_after_a_file_or_a_pickle(kind, data, tmp_path):
    params = {"importance": np.arange(60) % 3}
    with config_context(enable_metadata_routing=True):
        estimator = kind(max_iter=5, random_state=0).set_fit_request(sample_weight="importance")
        estimator.set_score_request(sample_weight=False).fit(*data)
        expected = cross_val_score(estimator, *data, params=params).tolist()
        assert expected != cross_val_score(estimator, *data).tolist()
    simplednn.save(estimator, tmp_path / "file")
    for other in simplednn.load(tmp_path / "file"), pickle.loads(pickle.dumps(estimator)):
        assert str(other.get_metadata_routing()) == str(estimator.get_metadata_routing())
        with config_context(enable_metadata_routing=True):
            assert cross_val_score(other, *data, params=params).tolist() == expected


@pytest.mark.filterwarnings("ignore")
def test_members_of_a_string_enum_are_scored_by_their_values():
    colours = list(enum.Enum("Colour", {"RED": "red", "BLUE": "blue"}, type=str))
    x, y = np.array([[0.0, 1], [1, 0]] * 3), colours * 3
    assert NeuralClassifier(max_iter=30, learning_rate_init=0.1).fit(x, y).score(x, y) == 1
