"""Every op of the catalogue as the plain numpy expression that a user would write in its place."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from simplednn.simplemath import ops


class Pair(NamedTuple):
    op: str
    variant: str
    ours: Callable[[], Any]
    plain: Callable[[], Any]
    fused: bool


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _softmax(x: Any, axis: int) -> Any:
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def _cosine(x: Any, y: Any, axis: int | None) -> Any:
    return (x * y).sum(axis) / np.sqrt((x * x).sum(axis) * (y * y).sum(axis))


def _logsumexp(x: Any, axis: int | None) -> Any:
    top = x.max(axis, keepdims=True)
    return top.squeeze() + np.log(np.exp(x - top).sum(axis))


def _moment(x: Any, axis: int | None, k: int) -> Any:
    d = x - x.mean(axis, keepdims=True)
    squares = d * d
    return (squares * (d if k == 3 else squares)).mean(axis) / squares.mean(axis) ** (k / 2)


def _splitmix(k: Any) -> Any:
    z = k.astype(np.int64).view(np.uint64) + 0x9E3779B97F4A7C15
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return ((z ^ z >> 31) >> 11) * 2.0**-53


def _smoothed(x: Any) -> Any:
    k = np.floor(x)
    start, f = _splitmix(k), x - k
    return (start + (_splitmix(k + 1) - start) * (f * f * (3 - 2 * f))).astype(x.dtype)


def _uniform(x: Any) -> Any:
    return 2 * np.random.default_rng(0).random(x.shape, x.dtype) - 1


def _first(mask: Any, axis: int | None) -> Any:
    return np.where(mask.any(axis), mask.argmax(axis), -1)


# In these tables the arguments' names choose the inputs: x and y are normal, p and t lie in (0, 1), m is a mask.
FUSED_REDUCTIONS: dict[str, Any] = {
    "var": lambda x, axis: x.var(axis),
    "std": lambda x, axis: x.std(axis),
    **dict.fromkeys(["norm1", "abs_sum"], lambda x, axis: np.abs(x).sum(axis)),
    **dict.fromkeys(["norm_max", "abs_max"], lambda x, axis: np.abs(x).max(axis)),
    "abs_min": lambda x, axis: np.abs(x).min(axis),
    "abs_mean": lambda x, axis: np.abs(x).mean(axis),
    "norm2": lambda x, axis: np.sqrt((x * x).sum(axis)),
    "squared_norm": lambda x, axis: (x * x).sum(axis),
    "norm_p": lambda x, axis: (np.abs(x) ** 3).sum(axis) ** (1 / 3),
    "logsumexp": _logsumexp,
    "entropy": lambda p, axis: -(p * np.log(p)).sum(axis),
    "shannon_entropy": lambda p, axis: -(p * np.log2(p)).sum(axis),
    "log_entropy": lambda p, axis: np.log(-(p * np.log(p)).sum(axis)),
    "skewness": lambda x, axis: _moment(x, axis, 3),
    "kurtosis": lambda x, axis: _moment(x, axis, 4),
    "dot": lambda x, y, axis: (x * y).sum(axis),
    "manhattan_distance": lambda x, y, axis: np.abs(x - y).sum(axis),
    "euclidean_distance": lambda x, y, axis: np.sqrt(((x - y) ** 2).sum(axis)),
    "cosine_similarity": _cosine,
    "cosine_distance": lambda x, y, axis: 1 - _cosine(x, y, axis),
    "jaccard_distance": lambda p, t, axis: 1 - np.minimum(p, t).sum(axis) / np.maximum(p, t).sum(axis),
    "count_matches": lambda x, axis: np.count_nonzero(np.abs(x - 1) <= 0.5, axis),
    "any_match": lambda x, axis: (np.abs(x - 1) <= 0.5).any(axis),
    "all_match": lambda x, axis: (np.abs(x - 1) <= 0.5).all(axis),
}
REDUCTIONS: dict[str, Any] = {
    **{
        name: lambda x, axis, name=name: getattr(np, name)(x, axis)
        for name in ("sum", "prod", "max", "min", "mean", "any", "all", "argmax", "argmin", "count_nonzero")
    },
    "count_zero": lambda x, axis: np.count_nonzero(x == 0, axis),
    "arg_abs_max": lambda x, axis: np.abs(x).argmax(axis),
    "arg_abs_min": lambda x, axis: np.abs(x).argmin(axis),
    "hamming_distance": lambda x, y, axis: (x != y).mean(axis),
    "first_index": lambda x, axis: _first(np.abs(x - 1) <= 0.5, axis),
    "last_index": lambda x, axis: np.size(x, axis) - 1 - _first(np.flip(np.abs(x - 1) <= 0.5, axis), axis),
}
FUSED: dict[str, Any] = {
    "softmax": lambda x: _softmax(x, -1),
    "match_condition": lambda x: np.abs(x - 1) <= 0.5,
    "replace_where": lambda x, y: np.where(np.abs(x - 1) <= 0.5, y, x),
    "assign_if": lambda x, y: np.where(np.abs(y - 1) <= 0.5, y, x),
    "loss_l1": lambda p, t: np.abs(p - t).sum() / len(p),
    "loss_mae": lambda p, t: np.abs(p - t).mean(),
    "loss_l2": lambda p, t: ((p - t) ** 2).sum() / len(p),
    "loss_mse": lambda p, t: ((p - t) ** 2).mean(),
    "loss_mape": lambda p, t: 100 * (np.abs(p - t) / np.maximum(np.abs(t), 1e-7)).mean(),
    "loss_msle": lambda p, t: (np.log((1 + p) / (1 + t)) ** 2).mean(),
    "loss_kld": lambda p, t: ((c := t.clip(1e-5, 1)) * np.log(c / p.clip(1e-5, 1))).sum() / len(p),
    "loss_poisson": lambda p, t: (p - t * np.log(p)).sum() / len(p),
    "loss_hinge": lambda x, y: np.maximum(1 - x * y, 0).sum() / len(x),
    "loss_squared_hinge": lambda x, y: (np.maximum(1 - x * y, 0) ** 2).sum() / len(x),
    "loss_cosine_proximity": lambda p, t: -_cosine(p, t, -1).mean(),
    "loss_mcxent": lambda p, t: -(t * np.log(p.clip(1e-10, 1 - 1e-10))).sum() / len(p),
    "loss_binary_xent": lambda p, t: (
        -(t * np.log(c := p.clip(1e-5, 1 - 1e-5)) + (1 - t) * np.log(1 - c)).sum() / len(p)
    ),
}
OTHERS: dict[str, Any] = {
    "relu": lambda x: np.maximum(x, 0),
    "round": lambda x: np.round(x),
    "step": lambda x: (x > 0).astype(x.dtype),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.01 * x),
    "leaky_relu_derivative": lambda x: np.where(x > 0, x.dtype.type(1), 0.01),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "elu_derivative": lambda x: np.exp(np.minimum(x, 0)),
    "hard_tanh": lambda x: x.clip(-1, 1),
    "hard_tanh_derivative": lambda x: (np.abs(x) < 1).astype(x.dtype),
    "sigmoid": _sigmoid,
    "sigmoid_derivative": lambda x: (s := _sigmoid(x)) * (1 - s),
    "softsign": lambda x: x / (1 + np.abs(x)),
    "softsign_derivative": lambda x: 1 / (1 + np.abs(x)) ** 2,
    "softplus": lambda x: np.log1p(np.exp(x)),
    "where": lambda m, x, y: np.where(m, x, y),
    "extract_where": lambda x: x[np.abs(x - 1) <= 0.5],
    "spice_if": lambda p, x, y: np.where(p > 0.5, x, y),
    "spice_buf": lambda x: (x > 0.5).astype(x.dtype),
    "spice_inv": lambda x: (x <= 0.5).astype(x.dtype),
    "spice_pwr": lambda x, p: np.abs(x) ** p,
    "spice_pwrs": lambda x, p: np.sign(x) * np.abs(x) ** p,
    "spice_rand": lambda x: _splitmix(np.floor(x)).astype(x.dtype),
    "spice_random": _smoothed,
    "spice_flat": lambda x: x * _uniform(x),
    "spice_gauss": lambda x: x * np.random.default_rng(0).standard_normal(x.shape, x.dtype),
    "spice_mc": lambda x, p: x * (1 + p * _uniform(x)),
    "constant": lambda x: x.copy(),
    "astype": lambda x: x.astype(np.int32),
    "ones": lambda: np.ones((1000, 1000)),
    "zeros": lambda: np.zeros((1000, 1000)),
    "full": lambda: np.full((1000, 1000), 2.0),
    "repeat": lambda x: x.repeat(2, 1),
    "tile": lambda x: np.tile(x, 2),
    "take": lambda x: x.take(np.arange(1000), 0),
    "append": lambda x, y: np.append(x, y, 1),
    "matmul": lambda x, y: x @ y,
    "tensordot": lambda x, y: np.tensordot(x, y),
}
SETTINGS: dict[str, Any] = {
    "norm_p": {"p": 3},
    "astype": {"dtype": np.int32},
    **dict.fromkeys(["zeros", "ones"], {"shape": (1000, 1000)}),
    "full": {"shape": (1000, 1000), "value": 2.0},
    "repeat": {"repeats": 2, "axis": 1},
    "tile": {"reps": 2},
    "take": {"indices": np.arange(1000)},
    "append": {"axis": 1},
    **dict.fromkeys(["spice_flat", "spice_gauss", "spice_mc"], {"rng": 0}),
}
# These make a view, in the same time for any size.
VIEWS = ["broadcast_to", "expand_dims", "index", "permute_dims", "reshape", "rollaxis", "stop_gradient", "transpose"]
ALIASES = ["loss_negative_log_likelihood", "match_condition_transform", "spice_u", "spice_uramp"]


def pairs(dtype: Any, shape: tuple[int, int] = (1000, 1000)) -> Iterator[Pair]:
    rng = np.random.default_rng(0)
    data = dict(zip("xypt", [*rng.normal(size=(2, *shape)), *rng.uniform(0.01, 0.99, (2, *shape))], strict=True))
    data = {letter: array.astype(dtype) for letter, array in data.items()} | {"m": data["p"] > 0.5}
    for name in sorted(set(ops.op_names()) - {*VIEWS, *ALIASES}):
        op = getattr(ops, name)
        settings = SETTINGS.get(name, {"cond": ops.eps_equals(1, 0.5)} if "cond" in op.parameters else {})
        if isinstance(op.function, np.ufunc):
            inputs = [data["p"] + 1] if name == "arccosh" else [data["p"], data["t"]][: len(op.inputs)]
            yield Pair(name, "", partial(op, *inputs), partial(op.function, *inputs), False)
            continue
        plain = (FUSED_REDUCTIONS | REDUCTIONS | FUSED | OTHERS)[name]
        inputs = [data[letter] for letter in plain.__code__.co_varnames[: plain.__code__.co_argcount] if letter in data]
        ours, fused = partial(op, *inputs, **settings), name in FUSED_REDUCTIONS | FUSED
        if "keepdims" in op.parameters:
            for axis in None, 0, 1:
                yield Pair(name, f"axis={axis}", partial(ours, axis=axis), partial(plain, *inputs, axis), fused)
        else:
            yield Pair(name, "", ours, partial(plain, *inputs), fused)
        if name == "softmax":
            yield Pair(name, "axis=0", partial(ours, axis=0), partial(_softmax, *inputs, 0), True)
