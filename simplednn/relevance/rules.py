"""How the relevance of a sum is shared among its terms: the ε-rule (Bach et al. 2015), in two forms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..simplemath import Ragged, SparseNDArray, checks

_TINY = 1e-100  # Added to sizes, so that terms which are all zero share equally.


class Rule:
    """The default of `propagate`. A term gets relevance in proportion to what it adds to the sum z:

        Rᵢ = R (zᵢ + sᵢ (b + e)) / (z + e)        z = Σ zᵢ + b        e = ε if z ≥ 0, else −ε

    The denominator is never nearer to zero than ε. The shares sᵢ = |zᵢ| / Σ |zₖ| hand out the bias b and the stabiliser
    e, so that Σ Rᵢ = R and a term that is zero gets nothing. Of a gate times a signal, the signal gets all
    (Arras et al. 2017).
    """

    gate_share, conserves = 0.0, True

    def __init__(self, epsilon: float = 0.01) -> None:
        self.epsilon = checks.positive("epsilon", epsilon)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(epsilon={self.epsilon})"

    def size(self, values: np.ndarray) -> np.ndarray:
        """What the shares sᵢ are proportional to."""
        return np.abs(values) + _TINY

    def stabiliser(self, z: np.ndarray) -> np.ndarray:
        return np.where(z >= 0, self.epsilon, -self.epsilon)

    def linear(self, x: Any, weight: np.ndarray, bias: Any, relevance: np.ndarray, present: Any = True) -> Any:
        """The relevance of x, given that of z = x W + b. Elements of x that are not `present` get no share."""
        if isinstance(x, SparseNDArray):
            return self._sparse_linear(x, weight, bias, relevance)
        x, weight = np.asarray(x, np.float64), np.asarray(weight, np.float64)
        z = x @ weight + bias
        e = self.stabiliser(z)
        ratio = relevance / (z + e)
        own = x * (ratio @ weight.T)
        if not self.conserves:
            return own
        x_size, weight_size = self.size(x) * present, self.size(weight)
        rest = ratio * (bias + e) / (x_size @ weight_size)
        return own + x_size * (rest @ weight_size.T)

    def _sparse_linear(self, x: SparseNDArray, weight: np.ndarray, bias: Any, relevance: np.ndarray) -> SparseNDArray:
        terms = Ragged.unchecked(x.data.astype(np.float64)[:, None] * weight[x.columns], x.offsets)
        return x.with_data(self.pool(terms, relevance, bias).sum(axis=1))

    def pool(self, terms: Ragged, relevance: np.ndarray, bias: Any = 0.0) -> np.ndarray:
        """The relevance of each row, given that of each sequence's sum."""
        filled = terms.lengths > 0
        starts, lengths = terms.offsets[:-1][filled], terms.lengths[filled]
        values = terms.values.astype(np.float64)
        z, sizes = np.add.reduceat(values, starts) + bias, self.size(values)
        e = self.stabiliser(z)
        ratio = relevance[filled] / (z + e)
        rest = self.conserves * ratio * (bias + e) / np.add.reduceat(sizes, starts)
        return values * ratio.repeat(lengths, 0) + sizes * rest.repeat(lengths, 0)

    def split(self, relevance: np.ndarray, *terms: np.ndarray) -> Sequence[np.ndarray]:
        """The relevance of each term, given that of their sum, element by element."""
        stacked = np.array(terms, np.float64)
        z, sizes = stacked.sum(axis=0), self.size(stacked)
        e = self.stabiliser(z)
        return list(relevance * (stacked + self.conserves * e * sizes / sizes.sum(axis=0)) / (z + e))

    def unit(self, x: np.ndarray, W: np.ndarray, b: Any, s: np.ndarray, U: np.ndarray, relevance: np.ndarray) -> Any:
        """The relevances of the input x and the state s, given that of x W + s U + b."""
        return np.hsplit(self.linear(np.hstack([x, s]), np.vstack([W, U]), b, relevance), [x.shape[1]])


class OwnTermsRule(Rule):
    """The default of `explain`. A term gets what it adds and no more, so the total is not conserved.

        Rᵢ = R zᵢ / (z + e)

    Handed out, a large bias would overturn the terms' signs. ε is tiny, since its part is lost too.
    """

    conserves = False

    def __init__(self, epsilon: float = 1e-6) -> None:
        super().__init__(epsilon)


class SimpleDNNRule(Rule):
    """The rule of Kotlin's SimpleDNN, which reproduces its numbers. It conserves relevance too, but is noisier:

    - terms share the bias and the stabiliser equally, so an input of zero gets relevance;
    - a gate gets half of a product's relevance;
    - a sum takes the sign of e from its last term, so its denominator can be zero, which raises `ZeroDivisionError`.
    """

    gate_share = 0.5

    def size(self, values: np.ndarray) -> np.ndarray:
        return np.ones_like(values)

    def split(self, relevance: np.ndarray, *terms: np.ndarray) -> Sequence[np.ndarray]:
        stacked = np.array(terms, np.float64)
        e = self.stabiliser(stacked[-1])
        denominator = stacked.sum(axis=0) + e
        if not denominator.all():
            raise ZeroDivisionError("a sum cancels SimpleDNNRule's stabiliser; Rule() has no such case")
        return list(relevance * (stacked + e / len(terms)) / denominator)

    def unit(self, x: np.ndarray, W: np.ndarray, b: Any, s: np.ndarray, U: np.ndarray, relevance: np.ndarray) -> Any:
        of_x, of_s = self.split(relevance, x @ W + b / 2, s @ U + b / 2)
        return self.linear(x, W, b / 2, of_x), self.linear(s, U, b / 2, of_s)
