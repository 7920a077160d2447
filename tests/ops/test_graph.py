"""Building, running, differentiating, training and saving graphs."""

import copy
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simplednn import load, save
from simplednn.autodiff import Graph, cond, while_loop
from simplednn.gradcheck import GradientError, check_graph
from simplednn.layers import LSTM
from simplednn.optimizers import SGD, Adam, NonFiniteError
from simplednn.simplemath import ops
from simplednn.simplemath.ops.catalogue import CATALOGUE
from tests.ops.cases import calls
from tests.support import randomized


@pytest.fixture
def graph():
    return Graph(np.float64)


@pytest.mark.parametrize("name", [name for name, entry in CATALOGUE.items() if entry.inputs])
def test_each_op_is_the_same_in_a_graph_with_open_sizes(name, rng):
    for inputs, settings in list(calls(name, rng))[::3]:
        settings = settings | ({"cond": ops.less_than(0)} if "cond" in CATALOGUE[name].parameters else {})
        graph, op = Graph(np.float64), ops.Op(name, **inputs, **settings)
        fed = {key: graph.placeholder(key, (None, *x.shape[1:])[: x.ndim]) for key, x in inputs.items()}
        value, z = ops.invoke(name, **fed, **settings), op.forward()
        assert value.dtype == z.dtype
        assert all(size in (None, real) for size, real in zip(value.shape, z.shape, strict=True))
        assert_array_equal(value.eval(inputs), z, strict=True)
        g = rng.normal(size=z.shape)
        for key, dx in zip(inputs, op.backward(g), strict=True):
            if dx is not None:
                assert_allclose(graph.gradients(inputs, key, loss=value * g)[key], dx, strict=True)


def test_shapes_keep_what_is_known(graph):
    x, free = graph.placeholder("x", (None, 6)), graph.placeholder("free", (-1, None))
    shapes = [
        (x @ np.ones((6, 2)), (None, 2)),
        (free @ np.ones((7, 3)), (None, 3)),
        (x + np.ones((2, 6)), (2, 6)),
        (ops.sum(x, 0), (6,)),
        (x.T, (6, None)),
        (ops.reshape(x, (-1, 4)), (None, 4)),
        (x[9], (6,)),
        (x[5:, ::4], (None, 2)),
        (ops.loss_l1(free, free, weights=np.ones(9), reduction="none"), (None,)),
    ]
    assert [value.shape for value, _ in shapes] == [shape for _, shape in shapes]


def test_operators_and_numpys_functions_record_ops():
    def formula(x):
        y = (2 - x) / (1 + abs(-x)) ** 2 * np.exp(x) + np.eye(2, dtype=np.float32) @ x.T
        y += 2**x * ((x > 0) & ~(x == 3) | (x <= -2))
        return y[..., ::-1]

    x = np.float32([[1, -2], [3, -1]])
    assert_allclose(formula(Graph().constant(x)).eval(), formula(x), 1e-6, strict=True)


def test_names_and_scopes(graph):
    with graph.scope("a"), graph.scope("b"):
        w = graph.variable("w", shape=(2, 3))
        y = w + w
    assert list(graph) == ["a/b/w", "a/b/add_1"] and graph["a/b/w"] is w and w.graph is graph and w.value.std() > 0
    graph.set_loss(y)
    assert w.rename("add_2") is graph["add_2"] and "a/b/w" not in graph and (y + y).name == "add_3"
    assert list(graph.parameters()) == list(graph.gradients()) == ["add_2"]


def test_only_what_is_asked_for_is_fed_and_computed(graph):
    x, i = graph.placeholder("x", (2,)), graph.placeholder("i", (), int)
    x[i].rename("picked"), (x + 1).rename("more")
    assert graph.run({"x": [1, 2]}, "more")["more"].tolist() == [2, 3]
    assert list(graph.run({x: [1, 2], i: 7}, ["more", x])) == ["more", "x"]
    with pytest.raises(ValueError, match="take at node 'picked': index 7 is out of bounds"):
        graph.run({x: [1, 2], i: 7}, "picked")


def test_results_and_stored_arrays_are_not_shared(graph):
    array = np.ones(2)
    w, c = graph.variable("w", array), graph.constant(array)
    total = w + c
    array[:] = w.eval()[:] = c.T.eval()[:] = 9
    assert total.eval().tolist() == [2, 2]
    w.value, c.value = [1, 2], [3, 4]
    assert total.eval().tolist() == [4, 6]


def test_gradients_add_up_and_reach_any_float_value(graph):
    x, w, _ = graph.placeholder("x", (None,)), graph.variable("w", 3), graph.variable("unused", [1, 1])
    y = (x * w).rename("y")
    graph.set_loss(y * y, w, ops.stop_gradient(w))
    found = graph.gradients({x: [1, 2]}, ["w", "y", "x", "unused"])
    assert {name: g.tolist() for name, g in found.items()} == {"w": 31, "y": [6, 12], "x": [18, 36], "unused": [0, 0]}


def test_axes_masks_and_indices_can_be_read_at_run_time(graph, rng):
    x, axes = graph.variable("x", rng.normal(size=(2, 3, 4))), graph.placeholder("axes", (2,), int)
    norm, mask = ops.norm2(x, axes), graph.placeholder("mask", (None, 3, 1), bool)
    assert norm.shape == (None,) and ops.norm2(x, graph.constant([0, 1])).shape == (4,)
    graph.set_loss(norm, ops.loss_l2(x, 2 * x, mask=mask), x[:, axes] ** 2)
    for chosen in (0, 1), (-1, 0):
        assert_allclose(norm.eval({axes: chosen}), ops.norm2(x.value, chosen))
        assert check_graph(graph, {axes: chosen, mask: rng.integers(2, size=(2, 3, 1))})


def test_each_run_draws_anew_and_backward_reuses_the_draw(graph):
    x = graph.variable("x", np.ones(5))
    graph.set_loss(ops.spice_gauss(x) ** 2)
    assert (graph.losses[0].eval() != graph.losses[0].eval()).all()
    assert check_graph(graph)


def test_the_check_finds_a_wrong_gradient(graph):
    x = graph.variable("x", [1, 2])
    graph.set_loss(x * ops.stop_gradient(x))
    with pytest.raises(GradientError, match="x: at"):
        check_graph(graph)


def branches_in_a_loop(graph):
    x, w = graph.placeholder("x", (None, 2)), graph.variable("w", [[0.5, -0.3], [0.2, 0.8]])
    n = graph.placeholder("n", (), int)

    def body(i, a, b):
        a, b = cond(ops.sum(a[..., :1]) > i - 1, lambda: (ops.tanh(a @ w), a), lambda: (b * x, ops.sin(b)))
        _, a = while_loop(lambda j, y: j < i, lambda j, y: (j + 1, y * w[0] + 0.5), [0, a])
        return i + 1, a, ops.replace_where(b, 0, ops.is_nan() | ops.greater_than(9))

    _, a, b = while_loop(lambda i, a, b: i < n, body, [0, x, x])
    graph.set_loss((a * b).rename("loss"), b)
    return graph


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_branches_and_loops_are_differentiable(graph, trips, rng):
    assert list(check_graph(branches_in_a_loop(graph), {"x": rng.normal(size=(3, 2)), "n": trips})) == ["w", "x"]


def test_only_the_branch_taken_runs(graph):
    x, i = graph.variable("x", [1, 2]), graph.placeholder("i", (), int)
    graph.set_loss(picked := cond(i < 2, lambda: x[i], lambda: -1.0))
    assert [picked.eval({i: 1}), picked.eval({i: 5})] == [2, -1]
    assert [graph.gradients({i: n})["x"].tolist() for n in (1, 5)] == [[0, 1], [0, 0]]


@pytest.mark.parametrize("unrolled", [False, True])
def test_a_graph_built_lstm_has_the_hand_written_ones_gradients(graph, unrolled, rng):
    layer, xs, dy = randomized(LSTM(3, 4)).astype(np.float64), rng.normal(size=(2, 5, 3)), rng.normal(size=(2, 5, 4))
    w, b, u = (graph.variable(name, parameter.value) for name, parameter in layer.parameters().items())
    x, directions = graph.placeholder("x", (None, 5, 3)), graph.constant(dy)

    def step(t, h, c, loss):
        a = x[:, t] @ w + b + h @ u
        i, f, o = (ops.sigmoid(a[:, start : start + 4]) for start in (0, 4, 12))
        c = f * c + i * ops.tanh(a[:, 8:12])
        h = o * ops.tanh(c)
        return t + 1, h, c, loss + ops.dot(h, directions[:, t])

    state = 0, graph.constant(np.zeros((2, 4))), np.zeros((2, 4)), 0.0
    for _ in range(5 * unrolled):
        state = step(*state)
    graph.set_loss(state[3] if unrolled else while_loop(lambda t, *_: t < 5, step, state)[3])
    found = graph.gradients({x: xs}, [w, b, u, x])
    assert_allclose(found["x"], layer.backward(layer.forward(xs)[1], dy), 1e-9)
    for name, parameter in layer.parameters().items():
        assert_allclose(found[name], parameter.grad, 1e-9)


def test_long_graphs_do_not_recurse(graph, tmp_path):
    y = x = graph.variable("x", 1)
    for _ in range(length := 2 * sys.getrecursionlimit()):
        y = y + x
    x.rename("first")
    graph.set_loss(y, while_loop(lambda z: z < length, lambda z: z + x, [x])[0])
    save(y, tmp_path / "y")
    for again in y, load(tmp_path / "y"), copy.deepcopy(y), pickle.loads(pickle.dumps(y)):
        assert again.eval() == length + 1 and again.graph.gradients()["first"] == 2 * length + 1
    assert graph.summary().count("\n") > length < graph.to_dot().count("->")


def regression():
    graph = Graph()
    x, t = graph.placeholder("x", (None, 3)), graph.placeholder("t", (None, 1))
    graph.set_loss(ops.loss_mse(x @ graph.variable("w", np.zeros((3, 1))) + graph.variable("b", 0), t))
    return graph


def test_training_and_freezing(rng):
    graph, x = regression(), rng.normal(size=(100, 3))
    feeds = {"x": x, "t": x @ [[1], [-2], [3]] + 0.5}
    graph["b"].to_constant()
    history = graph.fit(Adam(0.1), feeds, epochs=30)
    assert graph["b"].value == 0 and 0.2 < history[-1] < 0.3 < history[0]
    graph["b"].to_variable()
    assert graph.fit(SGD(0.1), feeds, epochs=20, batch_size=16)[-1] < 1e-8
    assert_allclose([*graph["w"].value.ravel(), graph["b"].value], [1, -2, 3, 0.5], 1e-4)
    before = graph["w"].value.copy()
    with pytest.raises(NonFiniteError):
        graph.step(SGD(0.1), feeds | {"x": x * np.nan})
    with pytest.raises(ValueError, match="equally many examples"):
        graph.fit(SGD(0.1), feeds | {"x": x[1:]})
    with pytest.raises(ValueError, match="nothing to train"):
        graph.freeze().step(SGD(0.1), feeds)
    assert_array_equal(graph["w"].value, before)


def test_a_saved_graph_runs_and_grows(graph, rng, tmp_path):
    feeds = {"x": rng.normal(size=(3, 2)), "n": 3}
    save(branches_in_a_loop(graph), tmp_path / "graph")
    loaded = load(tmp_path / "graph")
    assert loaded.summary() == graph.summary() and loaded.to_dot() == graph.to_dot()
    assert_array_equal(loaded.gradients(feeds)["w"], graph.gradients(feeds)["w"])
    assert_array_equal((loaded["loss"] * 2).eval(feeds), 2 * graph["loss"].eval(feeds))


def test_the_text_views():
    graph = regression()
    assert graph.summary().splitlines()[4].split() == ["matmul_1", "matmul", "float32", "(None,", "1)", "x,", "w"]
    assert graph.summary().endswith("Trained numbers: 4. Loss: loss_mse_1.")
    graph["w"].rename('<w> & "v"')
    assert "n3 [label=<&lt;w&gt; &amp; &quot;v&quot;<br/>variable" in graph.to_dot() and "n3 -> n4;" in graph.to_dot()


def leak(x):
    inside = []
    cond(ops.sum(x) > 0, lambda: inside.append(-x) or x, lambda: x)
    return inside[0] + 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g, x, w: w @ w, r"matmul at node 'matmul_1': w is \(3, 2\), w is \(3, 2\): .* cannot be multiplied"),
        (lambda g, x, w: x + w, r"add at node 'add_1': x is \(None, 3\), w is \(3, 2\)"),
        (lambda g, x, w: ops.sum(x, 2), "sum at node 'sum_1': .*axis 2 is out of bounds"),
        (lambda g, x, w: (x + w.T).eval({x: np.ones((5, 3))}), r"add at node 'add_1': .*\(5,3\) \(2,3\)"),
        (lambda g, x, w: ops.exp(w, out=np.empty((3, 2))), "exp at node 'exp_1': a graph takes no out="),
        (lambda g, x, w: w + Graph().constant(1), "add at node .* is no value of this graph"),
        (lambda g, x, w: g.run({}, "ww"), "no value called 'ww'; did you mean 'w'"),
        (lambda g, x, w: x.eval(), "needs an array for <placeholder 'x'"),
        (lambda g, x, w: x.eval({x: np.ones(3)}), r"placeholder 'x': expected shape \(None, 3\), got \(3,\)"),
        (lambda g, x, w: x.eval(np.ones((1, 3))), "feeds as a dict"),
        (lambda g, x, w: g.placeholder("i", (), int).eval({"i": 0.5}), "expected int64 values, got 0.5"),
        (lambda g, x, w: w.eval({w: w.value}), "only placeholders are fed"),
        (lambda g, x, w: g.variable("x", 1), "taken by <placeholder 'x'"),
        (lambda g, x, w: g.gradients(), "has no loss"),
        (lambda g, x, w: g.set_loss(w > 0), "only float values"),
        (lambda g, x, w: g.gradients(loss=ops.loss_kld(w, w)), "loss_kld at node .* no gradient for its target"),
        (lambda g, x, w: g.gradients(loss=ops.elu(w, w[0, 0])), "elu at node .* a setting has no gradient"),
        (lambda g, x, w: 1 if ops.sum(w) > 0 else 0, "`cond` in place of `if`"),
        (lambda g, x, w: w % 2, "np.remainder .* is no op"),
        (lambda g, x, w: cond(w > 0, lambda: w, lambda: w), "cond at node 'cond_1': expected the test to be a scalar"),
        (lambda g, x, w: cond(ops.any(w), lambda: w, lambda: x), "same shape .* from the branches"),
        (lambda g, x, w: while_loop(lambda a, b: a < 1, lambda a, b: (a + 0.5, b), [0, w]), r"0\.0 is not 0"),
        (lambda g, x, w: while_loop(ops.any, lambda a: (a, a), [w]), "while_loop at node .* as many values"),
        (lambda g, x, w: leak(x), "'negative_1'.* exists only inside its branch"),
    ],
)
def test_errors_name_the_op_and_the_node(graph, mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake(graph, graph.placeholder("x", (None, 3)), graph.variable("w", np.ones((3, 2))))


def test_a_failed_op_leaves_nothing_behind(graph):
    x = graph.placeholder("x", (2,))
    with pytest.raises(ValueError, match="add at node"):
        x + np.ones(3)
    assert list(graph) == ["x"]


def test_an_index_far_along_an_open_axis_needs_no_memory():
    assert Graph().placeholder("x", (None, None, 768))[:, 500_000].shape == (None, 768)


def test_the_entropy_of_a_certain_softmax_has_a_gradient():
    graph = Graph()
    graph.set_loss(ops.entropy(ops.softmax(graph.variable("z", [0.0, 110]))))
    assert graph.gradients()["z"].tolist() == [0, 0]


@pytest.mark.parametrize("rows", [slice(10), slice(-3, None), slice(2, 5), slice(-3, 2), slice(1), slice(8, 1, -2)])
def test_a_slice_of_an_open_axis_is_open(graph, rows):
    x, w = graph.placeholder("x", (None, 6)), graph.variable("w", 1)
    assert x[rows].shape == (None, 6) and x[rows, :2].shape == (None, 2)
    assert x.T[None, ..., rows].shape == (1, 6, None) and x.T[[0, 4], rows].shape == (2, None)
    part, fed = x[rows], np.ones((2, 6))
    assert graph.gradients({x: fed}, part, loss=w)[part.name].shape == fed[rows].shape


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x[:10] @ np.ones((4, 2)),
        lambda x: np.ones((2, 10)) @ x[:10],
        lambda x: x[:2] + np.ones((2, 4)),
        lambda x: x[:1] + np.ones((5, 4)),
        lambda x: x[:, :1] @ np.ones((1, 3)),
        lambda x: ops.reshape(x[:3], (2, -1)),
        lambda x: ops.loss_cosine_proximity(x, x + 1, mask=x[:, :1] > 0, reduction="none"),
    ],
)
def test_an_open_slice_can_meet_fixed_sizes(graph, formula, rng):
    fed = rng.normal(size=(12, 4))
    value, expected = formula(graph.placeholder("x", (None, None))), formula(fed)
    assert all(size in (None, real) for size, real in zip(value.shape, expected.shape, strict=True))
    assert_allclose(value.eval({"x": fed}), expected, strict=True)


def carried_labels(w, labels, repeat):
    """The labels and α are floats that a loop carries, but that never depend on w."""

    def body(i, h, before, labels, alpha, total):
        h, labels = repeat(lambda j, h, t: j < 2, lambda j, h, t: (j + 1, h * w, t[:, ::-1]), [0, h, labels])[1:]
        total = total + ops.loss_mcxent(ops.elu(before - 1, alpha), labels, from_logits=True)
        return i + 1, h, h, labels, alpha / 2, total

    _, h, _, labels, _, total = repeat(lambda i, *_: i < 3, body, [0, labels, labels, labels, labels[0, 0], 0.0])
    return total + ops.loss_mcxent(h, labels, from_logits=True)


def test_a_loop_may_carry_targets_and_settings(graph, torch, rng):
    def in_python(test, body, values):
        while test(*values):
            values = body(*values)
        return values

    w, labels = graph.variable("w", rng.normal(size=3)), rng.uniform(size=(2, 3))
    graph.set_loss(loss := carried_labels(w, graph.constant(labels), while_loop))
    assert_allclose(loss.eval(), carried_labels(w.value, labels, in_python))
    assert check_graph(graph)

    weights, t = torch.tensor(w.value, requires_grad=True), torch.tensor(labels)
    f = torch.nn.functional
    scores = [f.elu(t * weights ** (2 * i) - 1, labels[0, 0] / 2**i) for i in range(3)] + [t * weights**6]
    sum(f.cross_entropy(z, t) for z in scores).backward()
    assert_allclose(graph.gradients()["w"], weights.grad)


def test_a_branch_may_return_a_target(graph):
    w, t = graph.variable("w", [0.2, 0.7]), graph.constant([0.4, 0.6])
    graph.set_loss(ops.loss_kld(*cond(w[0] > 0, lambda: (w, t), lambda: (w * w, 1 - t))))
    assert_allclose(graph.gradients()["w"], [-0.4 / 0.2, -0.6 / 0.7])


def test_a_carried_setting_that_comes_to_depend_on_a_variable_is_refused(graph):
    w = graph.variable("w", -0.5)
    loop = while_loop(lambda i, *_: i < 3, lambda i, a, b, y: (i + 1, b, w, ops.elu(y, a)), [0, 1.0, 1.0, w])
    with pytest.raises(ValueError, match=r"elu at node .* use stop_gradient\(alpha\)"):
        graph.gradients(loss=loop[3])


def test_a_mask_that_is_a_value_picks_an_open_number_of_rows(graph):
    x = graph.variable("x", [[1, 2], [-3, 4], [5, 6]])
    assert ops.index(x, x > 0).shape == (None,)
    graph.set_loss((rows := x[x[:, 0] > 0]) ** 2)
    assert rows.shape == (None, 2) and rows.eval().tolist() == [[1, 2], [5, 6]]
    assert check_graph(graph)


def test_an_open_size_can_match_a_conditions_array_or_a_range(graph):
    x = graph.placeholder("x", (None,))
    above = ops.match_condition(x[:3], ops.greater_than([0, 5, 0]) & ops.is_finite())
    assert above.eval({x: [1, 2, 3, 4]}).tolist() == [True, False, True]
    assert x[range(1, 4)].eval({x: [1, 2, 3, 4]}).tolist() == [2, 3, 4]


def test_a_bounded_slice_of_an_open_value_can_hold_axes(graph):
    x, numbers = graph.constant(np.ones((2, 3, 4))), graph.placeholder("numbers", (None,), int)
    assert ops.sum(x, numbers[:2]).eval({numbers: [0, 2, 1]}).tolist() == [8, 8, 8]
    assert ops.reshape(x, numbers[-2:]).shape == (None, None)
    with pytest.raises(ValueError, match="expected axis to be a fixed number of integers"):
        ops.sum(x, numbers[2:])
