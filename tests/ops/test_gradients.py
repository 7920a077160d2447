"""Every derivative, against central differences and against PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simplednn.autodiff import Graph
from simplednn.simplemath import ops
from simplednn.simplemath.ops.catalogue import CATALOGUE
from tests.ops.cases import DIFFERENTIABLE, LOSSES, REDUCTIONS, calls, in_torch


def both_passes(name, inputs, settings, rng):
    op = ops.Op(name, **inputs, **settings)
    z = op.forward()
    g = rng.normal(size=z.shape)
    return z, g, op.backward(g)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_finite_differences(name, rng):
    for inputs, settings in calls(name, rng):
        _, g, gradients = both_passes(name, inputs, settings, rng)
        assert gradients[0] is not None
        for (key, x), dx in zip(inputs.items(), gradients, strict=True):
            for step in rng.normal(size=(2 * (dx is not None), *x.shape)) * 1e-6:
                above, below = (ops.invoke(name, **inputs | {key: x + s}, **settings) for s in (step, -step))
                assert dx.shape == x.shape
                assert_allclose((dx * step).sum(), (g * (above - below)).sum() / 2, 1e-5, 1e-13, err_msg=str(settings))


def reference(function, name, tensors, settings, torch):
    """PyTorch's function, with our axes, weights and reductions around it."""
    settings = dict(settings)
    if name in REDUCTIONS:
        tensors, axis = torch.broadcast_tensors(*tensors), settings.pop("axis")
        axes = [0, 1, 2] if axis is None else (np.atleast_1d(axis).astype(int) % 3).tolist()
        others = [number for number in range(3) if number not in axes]
        del settings["keepdims"]
        return function(
            *[x.permute(*others, *axes).reshape(*[x.shape[i] for i in others], -1) for x in tensors], **settings
        )
    if name in LOSSES:
        axis, reduction = settings.pop("axis", -1), settings.pop("reduction", "mean")
        mask = torch.tensor(settings.pop("mask", np.ones((1, 1, 1)))).movedim(axis, -1)
        factor = torch.tensor(settings.pop("weights", 1.0)) * mask
        losses = (function(*[x.movedim(axis, -1) for x in tensors], **settings) * factor).sum(-1)
        return losses if reduction == "none" else getattr(losses, reduction)()
    return function(*tensors, **settings)


def test_values_and_gradients_are_pytorchs(torch, rng):
    for name, function in in_torch(torch).items():
        for inputs, settings in calls(name, rng):
            z, g, gradients = both_passes(name, inputs, settings, rng)
            tensors = [torch.tensor(x, requires_grad=True) for x in inputs.values()]
            expected = reference(function, name, tensors, settings, torch).reshape(z.shape)
            expected.backward(torch.tensor(g))
            assert_allclose(z, expected.detach(), 1e-9, 1e-12, err_msg=f"{name} {settings}")
            for dx, tensor in zip(gradients, tensors, strict=True):
                if dx is not None:
                    assert_allclose(dx, 0 if tensor.grad is None else tensor.grad, 1e-9, 1e-12, err_msg=name)


KINKS = [
    ("maximum", ([1, 2, 3], [1, 3, 2]), ([0.5, 0, 1], [0.5, 1, 0])),
    ("minimum", ([1, 2, np.nan], [1, 3, 2]), ([0.5, 1, 1], [0.5, 0, 0])),
    ("power", ([0, 0], [0, 2]), ([0, 0], [0, 0])),
    ("hypot", ([0], [0]), ([0], [0])),
    ("abs", ([0],), ([0],)),
    ("relu", ([0],), ([0],)),
    ("leaky_relu", ([0],), ([0.01],)),
    ("hard_tanh", ([-1, 1],), ([0, 0],)),
    ("prod", ([2, 0, 3],), ([0, 6, 0],)),
    ("prod", ([0, 0, 3],), ([0, 0, 0],)),
    ("max", ([2, 1, 2],), ([0.5, 0, 0.5],)),
    ("norm_max", ([-2, 1, 2],), ([-0.5, 0, 0.5],)),
    ("norm2", ([0, 0],), ([0, 0],)),
    ("std", ([3, 3],), ([0, 0],)),
    ("kurtosis", ([0.1, 0.1, 0.1],), ([0, 0, 0],)),
    ("euclidean_distance", ([1, 2], [1, 2]), ([0, 0], [0, 0])),
    ("cosine_similarity", ([0, 0], [1, 2]), ([0, 0], [0, 0])),
    ("spice_pwr", ([0], [0.5]), ([0], [0])),
    ("spice_pwrs", ([0], [1]), ([1], [0])),
    ("loss_kld", ([0], [0.5]), ([-0.5e5], None)),
]


@pytest.mark.parametrize(("name", "inputs", "expected"), KINKS)
def test_kinks_and_ties(name, inputs, expected):
    op = ops.Op(name, *[np.array(x, float) for x in inputs])
    for dx, wanted in zip(op.backward(np.ones_like(op.forward())), expected, strict=True):
        assert dx is None if wanted is None else dx == pytest.approx(wanted)


@pytest.mark.parametrize("name", [name for name, op in CATALOGUE.items() if op.inputs and name not in DIFFERENTIABLE])
def test_the_other_ops_have_a_gradient_of_zero(name, rng):
    inputs, settings = next(calls(name, rng))
    settings = settings | ({"cond": ops.less_than(0)} if "cond" in CATALOGUE[name].parameters else {})
    for x, dx in zip(inputs.values(), both_passes(name, inputs, settings, rng)[2], strict=True):
        np.testing.assert_array_equal(dx, np.zeros_like(x), strict=True)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_float32_stays_float32_and_inputs_are_untouched(name, rng):
    inputs, settings = list(calls(name, rng))[-1]
    single = {key: x.astype(np.float32) for key, x in inputs.items()}
    for x in single.values():
        x.flags.writeable = False
    z, _, gradients = both_passes(name, single, settings, rng)
    assert z.dtype == np.float32 or name == "astype"
    assert all(dx.dtype == np.float32 for dx in gradients if dx is not None)


@pytest.mark.parametrize("name", ["skewness", "kurtosis"])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_a_moment_and_its_gradient_do_not_depend_on_the_unit(name, unit):
    def both(x):
        graph = Graph()
        graph.set_loss(moment := getattr(ops, name)(graph.variable("x", x)))
        return moment.eval(), graph.gradients()["x"]

    x = np.float32([1, 2, 4, 9])
    (value, gradient), (scaled, scaled_gradient) = both(x), both(x * np.float32(unit))
    assert_allclose(scaled, value, rtol=1e-5)
    assert_allclose(scaled_gradient * unit, gradient, rtol=1e-4)
    assert_allclose(getattr(ops, name)(x * np.float32(1e-40)), value, rtol=1e-3)  # All subnormal.


def test_a_masked_score_stays_in_the_softmax_and_one_of_minus_infinity_does_not():
    t = np.array([[1.0, 0, 0]])
    for scores, mask, p in ([1, 5, 2], [[1, 0, 1]], [1 / 8, 5 / 8, 2 / 8]), ([1, 0, 2], None, [1 / 3, 0, 2 / 3]):
        op = ops.Op("loss_mcxent", ops.log([scores]), t, mask=mask, from_logits=True)
        assert_allclose(op.forward(), -np.log(p[0]))
        assert_allclose(op.backward(1)[0], p - t)


@pytest.mark.parametrize("offset", [1e5, -1e9])
def test_the_gradient_of_logsumexp_is_the_softmax_far_from_zero(offset):
    x = np.float32([0, 1, 2]) + np.float32(offset)
    op = ops.Op("logsumexp", x)
    op.forward()
    e = np.exp(x - x.max())
    assert_allclose(op.backward(1)[0], e / e.sum(), 1e-6)
