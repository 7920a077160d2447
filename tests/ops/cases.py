"""For each differentiable op: inputs inside its domain, settings to try, and the same function in PyTorch."""

import numpy as np

from simplednn.simplemath import ops
from simplednn.simplemath.ops.catalogue import CATALOGUE

AXES = [None, 0, 1, -1, (), (0, 2), [2, -2], (2, 0, 1), np.array(1), np.array([0, 1]), np.array([], int)]
REDUCTIONS = [name for name, entry in CATALOGUE.items() if "keepdims" in entry.parameters]
LOSSES = [name for name in CATALOGUE if name.startswith("loss_")]
DIFFERENTIABLE = [name for name, entry in CATALOGUE.items() if any(entry.gradients)]

_POSITIVE = ("sqrt", "log", "power", "entropy", "jaccard", "loss_")
_SHAPE = 2, 3, 4
_PAIRS = [(_SHAPE, _SHAPE), (_SHAPE, (4,)), ((3, 1), (2, 1, 4)), ((), _SHAPE), (_SHAPE, ())]
_PRODUCTS = [
    ((3, 4), (4, 2)),
    ((4,), (4,)),
    ((4,), (2, 4, 3)),
    ((2, 3, 4), (4,)),
    (_SHAPE, (4, 2)),
    ((3, 4), (2, 4, 2)),
]
_SETTINGS = {
    "astype": [{"dtype": np.float64}],
    "broadcast_to": [{"shape": (5, *_SHAPE)}],
    "elu": [{}, {"alpha": 0.3}],
    "elu_derivative": [{"alpha": 2}],
    "leaky_relu": [{}, {"alpha": -0.3}],
    "softmax": [{}, {"axis": 0}, {"axis": -2}],
    "expand_dims": [{"axis": -1}, {"axis": (0, 2)}],
    "reshape": [{"shape": (4, -1)}],
    "permute_dims": [{"axes": (2, 0, 1)}, {"axes": [-2, 2, 0]}],
    "rollaxis": [{"axis": 2}, {"axis": 0, "start": 3}, {"axis": -1, "start": -2}],
    "repeat": [{"repeats": 2, "axis": 1}, {"repeats": 3}, {"repeats": [2, 0, 1, 3], "axis": -1}],
    "tile": [{"reps": 2}, {"reps": (2, 1, 3, 2)}],
    "index": [{"key": np.s_[1, ::-2]}, {"key": np.s_[..., None, [0, 0, 3]]}],
    "take": [{"indices": 1}, {"indices": [[0, 2], [2, -1]], "axis": 1}],
    "norm_p": [{"p": 3}, {"p": 0.5}],
    "var": [{}, {"bias_corrected": True}],
    "std": [{}, {"bias_corrected": True}],
    **dict.fromkeys(["replace_where", "assign_if", "extract_where"], [{"cond": ops.greater_than(0.1)}]),
    **dict.fromkeys(["spice_flat", "spice_gauss", "spice_mc"], [{"rng": 5}]),
}


def values(name, shape, rng):
    if name == "arccosh":
        return rng.uniform(1.1, 3, shape)
    if any(part in name for part in _POSITIVE) and "hinge" not in name:
        return rng.uniform(0.1, 0.9, shape)
    return rng.uniform(0.1, 0.9 if name.startswith("arc") else 1.4, shape) * rng.choice([-1, 1], shape)


def _layouts(name, rng):
    """(shapes of the inputs, settings)"""
    entry, settings = CATALOGUE[name], _SETTINGS.get(name, [{}])
    if name == "matmul":
        return [(pair, {}) for pair in [*_PRODUCTS, ((5, 1, 3, 4), (2, 4, 2)), ((3, 4), (4,)), ((4,), (4, 3))]]
    if name == "tensordot":
        forms = [((3, 4, 5), 2), ((4, 2), 1), ((2,), 0), ((4, 5, 2), ([2, 0], [0, -1])), ((5, 3), (1, 1))]
        return [((_SHAPE, shape), {"axes": axes}) for shape, axes in forms]
    if name == "append":
        return [((_SHAPE, (2, 1, 4)), {"axis": -2})]
    if name == "full":
        return [(((),), {"shape": (2, 3)})]
    if name in LOSSES:
        tries = [{}, {"axis": 1, "reduction": "none"}, {"mask": rng.integers(3, size=(2, 3, 1)), "reduction": "sum"}]
        if name != "loss_cosine_proximity":
            tries += [{"weights": [2, 0.5, 1], "axis": 1, "mask": rng.integers(2, size=_SHAPE)}]
        if "from_logits" in entry.parameters:
            tries += [some | {"from_logits": True} for some in tries]
        return [((_SHAPE, _SHAPE), some) for some in tries]
    shapes = {1: [(_SHAPE,)], 2: _PAIRS, 3: [(_SHAPE, (4,), (3, 1))]}[len(entry.inputs)]
    if name in REDUCTIONS:
        forms = [{"axis": axis, "keepdims": i % 2 == 1} for i, axis in enumerate(AXES)]
        return [(shape, some | form) for shape in shapes[:3] for some in settings for form in forms]
    return [(shape, some) for shape in shapes for some in settings]


def calls(name, rng):
    """(inputs by name, settings) for each way of calling an op."""
    for shapes, settings in _layouts(name, rng):
        arrays = [np.asarray(values(name, shape, rng)) for shape in shapes]
        yield dict(zip(CATALOGUE[name].inputs, arrays, strict=True)), settings


def in_torch(torch):
    """By our names. A reduction here works on the last axis; a loss gives its terms."""
    f, norm = torch.nn.functional, torch.linalg.vector_norm
    same = "negative abs square sqrt exp log log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh"
    same += " arctanh add subtract multiply divide minimum maximum arctan2 hypot relu sigmoid matmul"

    def along(function, **options):
        return lambda *inputs, **settings: function(*inputs, dim=-1, **options, **settings)

    def terms(function, divide=False):
        return lambda p, t: function(p, t, reduction="none") / (p.shape[-1] if divide else 1)

    return {name: getattr(torch, name) for name in same.split()} | {
        "power": torch.pow,
        "leaky_relu": lambda x, alpha=0.01: f.leaky_relu(x, alpha),
        "elu": f.elu,
        "hard_tanh": f.hardtanh,
        "softsign": f.softsign,
        "softplus": f.softplus,
        "softmax": lambda x, axis=-1: x.softmax(axis),
        "where": lambda c, a, b: torch.where(c != 0, a, b),
        "broadcast_to": lambda x, shape: x.broadcast_to(shape),
        "reshape": lambda x, shape: x.reshape(shape),
        "transpose": lambda x: x.permute(2, 1, 0),
        "permute_dims": lambda x, axes: x.permute(*axes),
        "repeat": lambda x, repeats, axis=None: x.repeat_interleave(torch.tensor(repeats), axis),
        "tile": lambda x, reps: x.tile(np.atleast_1d(reps).tolist()),
        "append": lambda x, y, axis: torch.cat([x, y], axis),
        "tensordot": lambda x, y, axes: torch.tensordot(
            x, y, np.reshape(axes, (2, -1)).tolist() if np.ndim(axes) else axes
        ),
        "sum": along(torch.sum),
        "prod": along(torch.prod),
        "max": along(torch.amax),
        "min": along(torch.amin),
        "mean": along(torch.mean),
        "logsumexp": along(torch.logsumexp),
        "var": lambda x, bias_corrected=False: x.var(-1, correction=int(bias_corrected and x.shape[-1] > 1)),
        "std": lambda x, bias_corrected=False: x.std(-1, correction=int(bias_corrected and x.shape[-1] > 1)),
        "norm1": along(norm, ord=1),
        "norm2": along(norm),
        "norm_max": along(norm, ord=np.inf),
        "abs_min": along(norm, ord=-np.inf),
        "norm_p": lambda x, p: norm(x, p, -1),
        "entropy": lambda x: torch.special.entr(x).sum(-1),
        "dot": along(torch.linalg.vecdot),
        "manhattan_distance": lambda x, y: f.pairwise_distance(x, y, 1, eps=0),
        "euclidean_distance": lambda x, y: f.pairwise_distance(x, y, 2, eps=0),
        "cosine_similarity": along(f.cosine_similarity),
        "loss_l1": terms(f.l1_loss),
        "loss_mae": terms(f.l1_loss, divide=True),
        "loss_l2": terms(f.mse_loss),
        "loss_mse": terms(f.mse_loss, divide=True),
        "loss_kld": lambda p, t: f.kl_div(p.log(), t, reduction="none"),
        "loss_poisson": lambda p, t: f.poisson_nll_loss(p, t, log_input=False, eps=0, reduction="none"),
        "loss_hinge": lambda p, t: f.margin_ranking_loss(p, 0 * p, t, margin=1, reduction="none"),
        "loss_cosine_proximity": lambda p, t: -f.cosine_similarity(p, t, -1)[..., None],
        "loss_mcxent": lambda p, t, from_logits=False: -t * (p.log_softmax(-1) if from_logits else p.log()),
        "loss_binary_xent": lambda p, t, from_logits=False: (
            f.binary_cross_entropy_with_logits if from_logits else f.binary_cross_entropy
        )(p, t, reduction="none"),
    }
