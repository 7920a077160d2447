"""Reductions of two arrays together. Each is symmetric, so one derivative serves both inputs."""

from typing import Any

import numpy as np

from . import fused
from .axes import Axes, count, reduction
from .catalogue import Kind
from .elementwise import if_chosen, ratio
from .reductions import count_true, squared_difference


def distance(name: str, definition: str, function: Any, gradient: Any, nd4j: str) -> None:
    def mirrored(g: Any, z: Any, x: Any, y: Any, axes: Axes) -> Any:
        return gradient(g, z, y, x, axes)

    reduction(name, Kind.REDUCE3, definition, function, gradient, mirrored, nd4j=nd4j)


def _abs_difference(x: Any, y: Any) -> Any:
    return np.abs(x - y)


def _products(x: Any, y: Any) -> Any:
    return x * y, x * x, y * y


def _cosine(x: Any, y: Any, axes: Axes) -> Any:
    xy, xx, yy = fused.total(_products, axes, x, y)
    return ratio(xy, np.sqrt(xx) * np.sqrt(yy))


def _cosine_backward(g: Any, z: Any, x: Any, y: Any, axes: Axes) -> Any:
    xy, xx, yy = fused.total(_products, axes, x, y)
    return (y - x * ratio(xy, xx)) * ratio(g, np.sqrt(xx) * np.sqrt(yy))


def _extremes(x: Any, y: Any) -> Any:
    return np.minimum(x, y), np.maximum(x, y)


def _jaccard(x: Any, y: Any, axes: Axes) -> Any:
    low, high = fused.total(_extremes, axes, x, y)
    return 1 - low / high


def _jaccard_backward(g: Any, z: Any, x: Any, y: Any, axes: Axes) -> Any:
    low, high = fused.total(_extremes, axes, x, y)
    smaller, larger = _extremes(x, y)
    return if_chosen(g * low / (high * high), larger, x, y) - if_chosen(g / high, smaller, x, y)


def _hamming(x: Any, y: Any, axes: Axes) -> Any:
    return (count_true(x != y, axes) / count(x, axes)).astype(np.result_type(x, y, 1.0))


distance("dot", "Σ x y", lambda x, y, axes: fused.total(np.multiply, axes, x, y), lambda g, z, x, y, axes: g * y, "dot")
distance(
    "manhattan_distance",
    "Σ |x − y|",
    lambda x, y, axes: fused.total(_abs_difference, axes, x, y),
    lambda g, z, x, y, axes: g * np.sign(x - y),
    "manhattanDistance",
)
distance(
    "euclidean_distance",
    "√Σ (x − y)²",
    lambda x, y, axes: np.sqrt(fused.total(squared_difference, axes, x, y)),
    lambda g, z, x, y, axes: (x - y) * ratio(g, z),
    "euclideanDistance",
)
distance("cosine_similarity", "Σ x y / (‖x‖ ‖y‖); 0 for a zero vector", _cosine, _cosine_backward, "cosineSimilarity")
distance(
    "cosine_distance",
    "1 − `cosine_similarity`",
    lambda x, y, axes: 1 - _cosine(x, y, axes),
    lambda g, z, x, y, axes: _cosine_backward(-g, z, x, y, axes),
    "cosineDistance",
)
distance("jaccard_distance", "1 − Σ min(x, y) / Σ max(x, y)", _jaccard, _jaccard_backward, "jaccardDistance")
reduction("hamming_distance", Kind.REDUCE3, "Σ [x ≠ y] / N", _hamming, None, None, nd4j="hammingDistance", floats=False)
