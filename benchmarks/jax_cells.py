"""Each cell's equations for `jax.lax.scan`, with all that does not depend on the state computed outside the loop.

A function takes the layer's parameters by name, x as (steps, batch, size), and the `scan` to use. It returns y.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.lax import rsqrt
from jax.nn import sigmoid

type Weights = dict[str, Array]
type Scan = Callable[..., tuple[Any, Any]]


def _project(p: Weights, x: Array) -> Array:
    z = x @ p["input.weight"]
    return z + p["input.bias"] if "input.bias" in p else z


def _zeros(p: Weights, x: Array) -> Array:
    return jnp.zeros((x.shape[1], len(p["recurrent_weight"])), x.dtype)


def _states(p: Weights, x: Array, scan: Scan, step: Callable[[Array, Any], Array], inputs: Any) -> Array:
    """For a cell whose one state is its output."""
    return scan(lambda h, z: (step(h, z),) * 2, _zeros(p, x), inputs)[1]


def simple_rnn(p: Weights, x: Array, scan: Scan) -> Array:
    return _states(p, x, scan, lambda h, z: jnp.tanh(z + h @ p["recurrent_weight"]), _project(p, x))


def indrnn(p: Weights, x: Array, scan: Scan) -> Array:
    return _states(p, x, scan, lambda h, z: jnp.tanh(z + h * p["recurrent_weight"]), _project(p, x))


def lstm(p: Weights, x: Array, scan: Scan) -> Array:
    def step(state: tuple[Array, Array], z: Array) -> tuple[Any, Array]:
        i, f, g, o = jnp.split(z + state[0] @ p["recurrent_weight"], 4, axis=1)
        c = sigmoid(f) * state[1] + sigmoid(i) * jnp.tanh(g)
        h = sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    return scan(step, (_zeros(p, x),) * 2, _project(p, x))[1]


def gru(p: Weights, x: Array, scan: Scan) -> Array:
    joined = jnp.concatenate([p["recurrent_weight"], p["recurrent_candidate"]], axis=1)

    def step(h: Array, z: Array) -> Array:
        (z_r, z_u, z_g), (a_r, a_u, a_g) = jnp.split(z, 3, axis=1), jnp.split(h @ joined, 3, axis=1)
        g = jnp.tanh(z_g + sigmoid(z_r + a_r) * (a_g + p["candidate_bias"]))
        return g + sigmoid(z_u + a_u) * (h - g)

    return _states(p, x, scan, step, _project(p, x))


def gru_reset_before(p: Weights, x: Array, scan: Scan) -> Array:
    def step(h: Array, z: Array) -> Array:
        z_gates, z_g = jnp.split(z, [2 * h.shape[1]], axis=1)
        r, u = jnp.split(sigmoid(z_gates + h @ p["recurrent_weight"]), 2, axis=1)
        g = jnp.tanh(z_g + (r * h) @ p["recurrent_candidate"])
        return g + u * (h - g)

    return _states(p, x, scan, step, _project(p, x))


def cfn(p: Weights, x: Array, scan: Scan) -> Array:
    def step(h: Array, inputs: tuple[Array, Array]) -> Array:
        i, f = jnp.split(sigmoid(inputs[0] + h @ p["recurrent_weight"]), 2, axis=1)
        return i * inputs[1] + f * jnp.tanh(h)

    z_gates, z_g = jnp.split(_project(p, x), [len(p["gate_bias"])], axis=2)
    return _states(p, x, scan, step, (z_gates + p["gate_bias"], jnp.tanh(z_g)))


def ran(p: Weights, x: Array, scan: Scan) -> Array:
    def step(c: Array, z: Array) -> Array:
        z_gates, g = jnp.split(z, [2 * c.shape[1]], axis=1)
        i, f = jnp.split(sigmoid(z_gates + c @ p["recurrent_weight"]), 2, axis=1)
        return i * g + f * c

    return jnp.tanh(_states(p, x, scan, step, _project(p, x)))


def delta_rnn(p: Weights, x: Array, scan: Scan) -> Array:
    def step(h: Array, inputs: tuple[Array, Array, Array]) -> Array:
        offset, factor, gate = inputs
        return h + gate * (jnp.tanh(offset + factor * (h @ p["recurrent_weight"])) - h)

    w = _project(p, x)
    inputs = p["beta1"] * w + p["candidate_bias"], p["beta2"] + p["alpha"] * w, sigmoid(w + p["gate_bias"])
    return _states(p, x, scan, step, inputs)


def ltm(p: Weights, x: Array, scan: Scan) -> Array:
    def step(state: tuple[Array, Array], z: Array) -> tuple[Any, Array]:
        l1, l2, l3 = jnp.split(sigmoid((z + state[0]) @ p["recurrent_weight"]), 3, axis=1)
        c = sigmoid((l1 * l2 + state[1]) @ p["recurrent_memory"])
        return (c * l3, c), c * l3

    return scan(step, (_zeros(p, x),) * 2, x)[1]


def tpr(p: Weights, x: Array, scan: Scan) -> tuple[Array, Array]:
    """y, and the sum of Q."""

    def step(h: Array, z: Array) -> tuple[Array, Any]:
        a_s, a_r = jnp.split(sigmoid(z + h @ p["recurrent_weight"]), [len(p["symbols"])], axis=1)
        h = ((a_s @ p["symbols"])[:, :, None] * (a_r @ p["roles"])[:, None, :]).reshape(h.shape)
        return h, (h, a_s, a_r)

    y, *attention = scan(step, _zeros(p, x), _project(p, x))[1]
    return y, sum(((a * (1 - a)) ** 2).sum() + (((a * a).sum(axis=2) - 1) ** 2).sum() for a in attention)


def layer_norm_lstm(p: Weights, x: Array, scan: Scan) -> Array:
    def standardize(v: Array) -> Array:
        centred = v - v.mean(axis=-1, keepdims=True)
        return centred * rsqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-5)

    def step(state: tuple[Array, Array], z: Array) -> tuple[Any, Array]:
        i, f, g, o = jnp.split(z + p["state_gain"] * standardize(state[0] @ p["recurrent_weight"]), 4, axis=1)
        c = sigmoid(f) * state[1] + sigmoid(i) * jnp.tanh(g)
        h = sigmoid(o) * jnp.tanh(p["memory_gain"] * standardize(c) + p["memory_bias"])
        return (h, c), h

    return scan(step, (_zeros(p, x),) * 2, p["input_gain"] * standardize(_project(p, x)) + p["gate_bias"])[1]
