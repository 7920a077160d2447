import copy
import json
import pickle

import numpy as np
import pytest

import simplednn
from simplednn import Parameter, Trainer, load, save
from simplednn.layers import Dense, Dropout, Embedding, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import (
    SGD,
    AdaGrad,
    Adam,
    Averaging,
    CosineDecay,
    Momentum,
    Nesterov,
    NonFiniteError,
    RAdam,
    RMSProp,
    WarmUp,
)
from simplednn.simplemath import SparseNDArray
from tests.support import assert_same, flat, run_python, weights

KINDS = [SGD, Momentum, Nesterov, AdaGrad, RMSProp, Adam, RAdam]
every_optimizer = pytest.mark.parametrize("kind", KINDS)
IDS = np.random.default_rng(0).integers(0, 30, 40)
LABELS = IDS % 3


def classifier(optimizer):
    simplednn.seed(0)
    return Trainer(Sequential(Embedding(30, 4), Dropout(0.2), Dense(4, 3)), SoftmaxCrossEntropy(), optimizer)


def with_everything(kind):
    schedule = WarmUp(steps=3, then=CosineDecay(epochs=4))
    options = {"clip_norm": 0.2, "clip_value": 0.05, "weight_decay": 0.1, "l1": 0.01, "max_norm": 0.9}
    return kind(0.1, schedule=schedule, averaging=Averaging(0.9), **options)


def with_gradient(value, gradient):
    parameter = Parameter(value, np.float64)
    parameter.grad = gradient
    return parameter


def state_of(optimizer):
    return flat(list(optimizer.state.values()))


def test_simplednn_vectors(shared):
    kinds = {kind.__name__.lower(): kind for kind in KINDS}
    for case in json.loads((shared / "vectors/optimizers.json").read_text())["cases"]:
        options = case["options"]
        if case["kind"] in kinds:
            optimizer, gradient = kinds[case["kind"]](**options), case.get("gradient", np.zeros(5))
            if sparse := case.get("sparse_gradient"):  # SimpleDNN is not lazy: its sparse step is our dense one.
                gradient[sparse["indices"]] = sparse["values"]
            rows = sparse["indices"] if sparse else list(range(5))
            dense, lazy = with_gradient(case["parameters"], gradient), Parameter(np.c_[case["parameters"]])
            lazy.add_to_rows(np.array(rows), np.c_[gradient][rows])
            for parameter in dense, lazy:
                optimizer.state[parameter] = [np.reshape(s, parameter.shape) for s in case["state_before"].values()]
            optimizer.steps = case.get("step", 1) - 1
            optimizer.step([dense, lazy])
            moved = np.where(np.isin(range(5), rows), case["expected_parameters"], case["parameters"])
            ours, expected = [dense.value, lazy.value], [case["expected_parameters"], moved]
        elif case["kind"] == "accumulate":
            parameters = {name: Parameter(value) for name, value in case["parameters"].items()}
            for gradients in case["gradients_per_example"]:
                for name, gradient in gradients.items():
                    parameters[name].grad += gradient
            ours = [parameter.grad.copy() for parameter in parameters.values()]
            SGD(options["learning_rate"]).step(parameters)
            ours += [parameter.value for parameter in parameters.values()]
            expected = [*case["expected_accumulated"].values(), *case["expected_parameters"].values()]
        else:  # From weights of 0, a step at rate 1 shows the clipped gradient.
            names = {"max_value": "clip_value", "max_norm": "clip_norm", "norm_type": "norm_type"}
            parameters = [with_gradient(np.zeros_like(g), g) for g in case["gradients"].values()]
            SGD(1.0, **{names[name]: float(value) for name, value in options.items()}).step(parameters)
            ours, expected = [-p.value for p in parameters], list(case["expected_gradients"].values())
        np.testing.assert_allclose(flat(ours), flat(expected), rtol=0, atol=case["tolerance"], err_msg=case["name"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("make", "name", "options"),
    [
        (lambda: SGD(0.1), "SGD", {}),
        (lambda: SGD(0.1, weight_decay=0.3), "SGD", {"weight_decay": 0.3}),
        (lambda: Momentum(0.1, 0.8), "SGD", {"momentum": 0.8}),
        (lambda: Nesterov(0.1), "SGD", {"momentum": 0.9, "nesterov": True}),
        (lambda: AdaGrad(0.1), "Adagrad", {"eps": 1e-8}),
        (lambda: RMSProp(0.1), "RMSprop", {"alpha": 0.95}),
        (lambda: Adam(0.1), "Adam", {}),
        (lambda: Adam(0.1, weight_decay=0.3), "AdamW", {"weight_decay": 0.3}),
        (lambda: RAdam(0.1, epsilon=1e-20), "RAdam", {"eps": 1e-20}),  # PyTorch adds ε elsewhere.
    ],
)
def test_matches_torch(make, name, options, dtype, torch, rng):
    ours = [Parameter(rng.normal(size=shape), dtype) for shape in [(5, 7), (3,), (2, 3, 2), ()]]
    theirs = [torch.tensor(parameter.value, requires_grad=True) for parameter in ours]
    optimizer, peer = make(), getattr(torch.optim, name)(theirs, 0.1, **options)
    for step in range(1, 13):
        for parameter, tensor in zip(ours, theirs, strict=True):
            parameter.grad = rng.normal(size=parameter.shape)
            tensor.grad = torch.tensor(parameter.grad)
        optimizer.step(ours), peer.step()
        if name == "RAdam" and step == 5:  # Here 4 < ρ ≤ 5, where PyTorch departs from the paper.
            for parameter, tensor in zip(ours, theirs, strict=True):
                parameter.value = tensor.detach().numpy()
        assert_same(
            [p.value for p in ours], [t.detach().numpy() for t in theirs], 1e-5 if dtype is np.float32 else 1e-10
        )


def test_radam_rectifies_from_step_5():
    parameter, optimizer, moves = Parameter([0.0]), RAdam(1.0), []
    for _ in range(5):
        parameter.value, parameter.grad = [0.0], [3.0]
        optimizer.step([parameter])
        moves.append(-parameter.value[0])
    rho = 1999 - 10 * 0.999**5 / (1 - 0.999**5)
    assert_same(moves, [3, 3, 3, 3, ((rho - 4) * (rho - 2) * 1999 / (1995 * 1997 * rho)) ** 0.5])


@pytest.mark.parametrize("p", [1, 2, 3.5, 200, np.inf])
@pytest.mark.parametrize("limit", [0.5, 100])
def test_clipping_by_norm_matches_torch(p, limit, torch, rng):
    table, dense = Parameter(np.zeros((9, 2))), with_gradient(np.zeros(3), rng.normal(size=3))
    table.add_to_rows(np.array([4, 4, 7]), rng.normal(size=(3, 2)))
    tensors = [torch.zeros(parameter.shape, dtype=torch.float64) for parameter in (table, dense)]
    for tensor, parameter in zip(tensors, (table, dense), strict=True):
        tensor.grad = torch.tensor(parameter.pending()[0] / 2)
    norm = SGD(1.0, clip_norm=limit, norm_type=p).step([table, dense, dense], scale=0.5)
    assert norm == pytest.approx(torch.nn.utils.clip_grad_norm_(tensors, limit, p).item())
    assert_same([-table.value, -dense.value], [tensor.grad.numpy() for tensor in tensors])


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_clipping_zeros_gives_zeros(p):
    parameter = with_gradient([1.0, 2.0], [0.0, 0.0])
    assert Adam(clip_norm=1, norm_type=p, clip_value=1).step([parameter]) == 0
    assert parameter.value.tolist() == [1, 2]


def test_l1_stops_at_zero():
    parameter = with_gradient([1.0, -1.0, 0.1, -0.1, 0.0], [1.0, 0, 0, 0, 0])
    SGD(0.5, l1=0.5).step([parameter])
    assert parameter.value.tolist() == [0.25, -0.75, 0, 0, 0]


def test_max_norm_limits_units_and_the_rows_of_tables():
    start = np.array([[3.0, 0.3, 0], [4.0, 0.4, 0]])
    weight, bias, table = (
        with_gradient(start, 0 * start),
        with_gradient([9.0], [0.0]),
        Parameter([[3.0, 4], [6, 8], [0.3, 0.4]]),
    )
    table.add_to_rows(np.array([0, 2]), np.zeros((2, 2)))
    SGD(max_norm=1).step([weight, bias, table])
    assert_same([weight.value, bias.value, table.value], [[0.6, 0.3, 0, 0.8, 0.4, 0], 9, [0.6, 0.8, 6, 8, 0.3, 0.4]])


@every_optimizer
@pytest.mark.parametrize("options", [{}, {"clip_value": 1.0, "clip_norm": 2.0}])
def test_repeated_rows_are_merged_before_anything_else(kind, options, rng):
    ids, start = np.array([4, 4, 7]), rng.normal(size=(9, 3))
    lazy, dense, optimizers = Parameter(start), Parameter(start), [kind(0.1, **options) for _ in range(2)]
    for gradient in rng.normal(size=(7, 3, 3)):
        lazy.add_to_rows(ids, gradient)
        np.add.at(dense.grad, ids, gradient)
        assert optimizers[0].step([lazy]) == pytest.approx(optimizers[1].step([dense]))
        assert_same(lazy.value, dense.value, 1e-12)


@every_optimizer
@pytest.mark.parametrize("sparse", [False, True])
def test_other_rows_and_their_state_are_never_touched(kind, sparse):
    layer = Dense(9, 3, bias=False) if sparse else Embedding(9, 3, null_id=0)
    trainer = Trainer(layer, SoftmaxCrossEntropy(), with_everything(kind))
    for ids in [1, 2], [4, 4, 7], [0, 2]:
        arrays = [layer.weight.value, *trainer.optimizer.state.get(layer.weight, [])]
        before = np.hstack(arrays)
        trainer.step(SparseNDArray.from_dense(np.eye(9)[ids]) if sparse else ids, [1] * len(ids))
        assert set(np.flatnonzero((np.hstack(arrays) != before).any(axis=1))) == set(ids) - (set() if sparse else {0})


@every_optimizer
def test_a_shared_weight_is_updated_once_and_stays_shared(kind, rng, tmp_path):
    shared = Dense(3, 3, dtype=np.float64)
    apart, x, loss = [copy.deepcopy(shared) for _ in range(3)], rng.normal(size=(4, 3)), SoftmaxCrossEntropy()
    model = Sequential(*apart[:2])
    y, cache = model.forward(x)
    model.backward(cache, loss(y, [0, 1, 2, 0]).gradient)
    for name, parameter in apart[2].parameters().items():
        parameter.grad = sum(layer.parameters()[name].grad for layer in apart[:2])
    kind(0.1, clip_norm=0.1).step(apart[2].parameters(), scale=1 / 4)
    save(Trainer(Sequential(shared, shared), loss, kind(0.1, clip_norm=0.1)), tmp_path / "trainer")
    trainer = load(tmp_path / "trainer")
    trainer.step(x, [0, 1, 2, 0])
    assert_same(weights(trainer.model), weights(apart[2]), 1e-10)


@every_optimizer
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_bad_gradient_changes_nothing(kind, bad):
    trainer = classifier(with_everything(kind))
    trainer.fit(IDS, LABELS)
    optimizer, parameters = trainer.optimizer, trainer.model.parameters()
    before = pickle.dumps(trainer)
    for parameter in parameters.values():
        parameter.grad += 1
    parameters["2.bias"].grad[1] = bad
    with pytest.raises(NonFiniteError, match="2.bias"):
        optimizer.step(parameters)
    assert pickle.dumps(trainer) == before


@pytest.mark.parametrize("kind", [Momentum, Nesterov, RMSProp, Adam, RAdam])
def test_nothing_decays_to_subnormal_floats(kind):
    optimizer = kind(
        0.1, weight_decay=0.5, averaging=Averaging(0.9), **({"beta2": 0.97} if issubclass(kind, Adam) else {})
    )
    parameter, tiny = Parameter(np.ones(3), np.float32), np.finfo(np.float32).tiny
    parameter.grad = [1, -1e-3, 1e-12]
    seen = []
    for _ in range(5000):
        parameter.grad *= 1  # Reached by a backward pass, which after the first step brings zeros.
        optimizer.step([parameter])
        seen.append(np.concatenate([parameter.value, *optimizer.state[parameter], *optimizer.averaging.means.values()]))
    sizes = np.abs(np.concatenate(seen))
    assert not ((sizes > 0) & (sizes < tiny)).any() and not seen[-1].any()
    assert tiny / np.float32(4) * np.float32(4) == tiny  # The process still computes with subnormal floats.


@every_optimizer
def test_frozen_weights_stay_until_they_are_unfrozen(kind):
    trainer = classifier(with_everything(kind))
    trainer.fit(IDS, LABELS)
    for layer, other in (trainer.model.layers[0], trainer.model.layers[2]), trainer.model.layers[2::-2]:
        layer.freeze(), other.unfreeze()
        before = weights(layer), weights(other)
        trainer.fit(IDS, LABELS)
        assert np.array_equal(weights(layer), before[0]) and not np.array_equal(weights(other), before[1])
        assert not any(parameter.grad.any() for parameter in layer.parameters().values())


def test_every_optimizer_resumes_bit_for_bit(tmp_path):
    for kind in KINDS:
        trainer = classifier(with_everything(kind))
        trainer.fit(IDS, LABELS, epochs=2, batch_size=8)
        save(trainer, tmp_path / kind.__name__)
    script = """
        import sys, simplednn
        from tests.test_optimizers import IDS, LABELS
        for path in sys.argv[1:]:
            trainer = simplednn.load(path)
            trainer.fit(IDS, LABELS, epochs=2, batch_size=8)
            simplednn.save(trainer, path)
    """
    run_python(script, *[tmp_path / kind.__name__ for kind in KINDS])
    for kind in KINDS:
        straight, in_pieces = classifier(with_everything(kind)), classifier(with_everything(kind))
        straight.fit(IDS, LABELS, epochs=4, batch_size=8)
        for duplicate in copy.deepcopy, lambda trainer: pickle.loads(pickle.dumps(trainer)), copy.copy, copy.copy:
            in_pieces.fit(IDS, LABELS, batch_size=8)
            in_pieces = duplicate(in_pieces)
        for other in load(tmp_path / kind.__name__), in_pieces:
            assert_same(
                [weights(other.model), state_of(other.optimizer)],
                [weights(straight.model), state_of(straight.optimizer)],
                0,
            )
            with other.optimizer.averaged(), straight.optimizer.averaged():
                assert_same(weights(other.model), weights(straight.model), 0)


@every_optimizer
def test_learns_and_takes_a_chunk_with_one_class(kind):
    trainer = classifier(kind(1.0 if kind is SGD else 0.1))
    assert trainer.fit(IDS, LABELS, epochs=30, batch_size=8, metrics="accuracy")["accuracy"][-1] > 0.9
    x, y = IDS[LABELS == 0], LABELS[LABELS == 0]
    assert np.isfinite(trainer.fit(x, y)["loss"]).all() and trainer.evaluate(x, y, metrics="accuracy")["accuracy"] == 1


def test_state_can_be_reset_and_precision_changed():
    parameter, optimizer = with_gradient([0.0], [1.0]), Momentum(1.0, 0.5)
    optimizer.step([parameter])
    for change, expected in (optimizer.state.clear, -2), (lambda: parameter.convert(np.float32), -3.5):
        change()
        parameter.grad = [1.0]
        optimizer.step([parameter])
        assert parameter.value.tolist() == [expected]


@pytest.mark.parametrize("decay", [1.0, 0.8])
@pytest.mark.parametrize("start", [0, 3])
def test_the_lazy_average_is_the_mean_over_all_steps(decay, start, rng):
    table, dense, rare = parameters = [Parameter(rng.normal(size=shape)) for shape in [(12, 3), (4,), (2, 2)]]
    optimizer, seen = Adam(0.1, averaging=Averaging(decay, start)), []
    for step in range(15):
        dense.grad = rng.normal(size=4)
        if step % 4 == 2:
            rare.grad = rng.normal(size=(2, 2))
        if step == 8:
            table.grad = rng.normal(size=(12, 3))
        else:
            table.add_to_rows(rng.integers(0, 12, 2), rng.normal(size=(2, 3)))
        optimizer.step(parameters)
        seen.append(flat([parameter.value for parameter in parameters]))
        counted = seen[start:] or seen[-1:]
        with optimizer.averaged():
            expected = np.average(counted, axis=0, weights=decay ** np.arange(len(counted))[::-1])
            assert_same([parameter.value for parameter in parameters], expected, 1e-12)
        assert_same([parameter.value for parameter in parameters], seen[-1], 0)


def test_averaged_weights_can_be_saved_but_not_trained(tmp_path):
    trainer = classifier(Adam(0.1, averaging=Averaging()))
    trainer.fit(IDS, LABELS, epochs=3)
    own, loss = weights(trainer.model), trainer.evaluate(IDS, LABELS)
    with pytest.raises(ValueError, match="cannot train inside"), trainer.optimizer.averaged():
        assert trainer.evaluate(IDS, LABELS) != loss
        save(trainer.model, tmp_path / "model")
        assert_same(load(tmp_path / "model")(IDS), trainer.model(IDS), 0)
        with pytest.raises(ValueError, match="only the model"):
            save(trainer, tmp_path / "trainer")
        trainer.step(IDS, LABELS)
    assert_same(weights(trainer.model), own, 0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SGD(-1), "learning_rate"),
        (lambda: Momentum(momentum=1), "momentum"),
        (lambda: RMSProp(decay=1.5), "decay"),
        (lambda: AdaGrad(epsilon=0), "epsilon"),
        (lambda: Adam(clip_norm=0), "clip_norm"),
        (lambda: Adam(norm_type=0.5), "norm_type"),
        (lambda: Adam(l1=-1), "l1"),
        (lambda: Adam(averaging=0.99), "instance of Averaging"),
        (lambda: Adam(schedule=lambda t: 1), "instance of Schedule"),
        (lambda: Adam().averaged(), "no average was kept"),
        (lambda: Averaging(0), "decay"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize("by_rows", [False, True])
def test_adam_counts_only_the_steps_that_a_parameter_takes_part_in(by_rows, tmp_path, rng):
    torch = pytest.importorskip("torch")
    ours, optimizer = [Parameter(np.zeros((2, 3))) for _ in range(2)], Adam(0.1)
    theirs = [torch.zeros(2, 3, dtype=torch.float64, requires_grad=True) for _ in ours]
    reference = torch.optim.Adam(theirs, 0.1)
    for step in range(40):
        if step == 25:
            save((ours, optimizer), tmp_path / "both")
            ours, optimizer = load(tmp_path / "both")
        ours[1].frozen = step < 20 or 30 <= step < 35
        for parameter, tensor, gradient in zip(ours, theirs, rng.normal(size=(2, 2, 3)), strict=True):
            if by_rows:
                parameter.add_to_rows(np.arange(2), gradient)
            else:
                parameter.grad += gradient
            tensor.grad = None if parameter.frozen else torch.tensor(gradient)
        optimizer.step(ours)
        reference.step()
    assert_same([parameter.value for parameter in ours], [tensor.detach().numpy() for tensor in theirs], 1e-10)
