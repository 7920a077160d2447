"""Dynamic programs over the paths through a chain of k tags, for the CRF. Everything is float64.

`scores` is (rows, k), cut into sequences by `offsets`. `moves[i, j]` is the score of tag j after tag i, and −∞ if
that is forbidden. Its extra row k is for a sequence's first tag, and its extra column k for the last.
"""

import numpy as np

from .jit import kernel

_TINY = 1e-200  # A sum of exponentials below this may have lost its terms to underflow.


@kernel()
def _log_sum_into(alpha: np.ndarray, moves: np.ndarray, j: int) -> float:
    """log Σᵢ exp(alpha[i] + moves[i, j]), whatever the range of the terms."""
    top, total = -np.inf, 0.0
    for i in range(len(alpha)):
        top = max(top, alpha[i] + moves[i, j])
    if top == -np.inf:
        return top
    for i in range(len(alpha)):
        total += np.exp(alpha[i] + moves[i, j] - top)
    return top + np.log(total)


@kernel()
def sum_paths(
    scores: np.ndarray,
    offsets: np.ndarray,
    moves: np.ndarray,
    factors: np.ndarray,
    alpha: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
    log_z: np.ndarray,
) -> None:
    """The forward algorithm: alpha[t, j] = scores[t, j] + log Σᵢ exp(alpha[t − 1, i] + moves[i, j]).

    With `factors` = exp(moves), none above 1, that sum is the product of `shares`, which is exp(alpha) over its largest
    element, and a matrix: k exponentials a step instead of k². `sums` must start at zero.
    """
    k = scores.shape[1]
    for s in range(len(offsets) - 1):
        start, stop = offsets[s], offsets[s + 1]
        if start == stop:
            continue
        for j in range(k):
            alpha[start, j] = scores[start, j] + moves[k, j]
        for t in range(start + 1, stop):
            before, total, top = alpha[t - 1], sums[t], -1e300
            for i in range(k):
                top = max(top, before[i])
            for i in range(k):
                share = shares[t, i] = np.exp(before[i] - top)
                for j in range(k):
                    total[j] += share * factors[i, j]
            for j in range(k):
                arriving = top + np.log(total[j]) if total[j] > _TINY else _log_sum_into(before, moves, j)
                alpha[t, j] = scores[t, j] + arriving
        log_z[s] = _log_sum_into(alpha[stop - 1], moves, k)


@kernel()
def _hand_back(
    alpha: np.ndarray, moves: np.ndarray, j: int, mass: float, marginals: np.ndarray, counts: np.ndarray
) -> None:
    """Share tag j's mass among the tags before it, whatever the range of the terms."""
    arriving = _log_sum_into(alpha, moves, j)
    for i in range(len(alpha)):
        part = mass * np.exp(alpha[i] + moves[i, j] - arriving)
        marginals[i] += part
        counts[i, j] += part


@kernel(reorder=True)
def share_out(
    masses: np.ndarray,
    offsets: np.ndarray,
    moves: np.ndarray,
    factors: np.ndarray,
    alpha: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
) -> None:
    """The backward pass of `sum_paths`, which uses up `sums`. Each sequence's mass goes from its end to its start.

    A tag hands its mass to the tags before it, in proportion to their terms in its sum. Into zeros, this adds the mass
    that passes each tag (`marginals`) and each move (`counts`).
    """
    k = alpha.shape[1]
    for s in range(len(offsets) - 1):
        start, stop = offsets[s], offsets[s + 1]
        if start == stop or not masses[s]:
            continue
        _hand_back(alpha[stop - 1], moves, k, masses[s], marginals[stop - 1], counts)
        for t in range(stop - 1, start, -1):
            ratios = sums[t]
            for j in range(k):
                if ratios[j] <= _TINY and marginals[t, j]:
                    _hand_back(alpha[t - 1], moves, j, marginals[t, j], marginals[t - 1], counts)
                ratios[j] = marginals[t, j] / ratios[j] if ratios[j] > _TINY else 0.0
            for i in range(k):
                share, total = shares[t, i], 0.0
                for j in range(k):
                    part = share * factors[i, j] * ratios[j]
                    counts[i, j] += part
                    total += part
                marginals[t - 1, i] += total
        for j in range(k):
            counts[k, j] += marginals[start, j]


@kernel()
def best_paths(scores: np.ndarray, offsets: np.ndarray, moves: np.ndarray, best: np.ndarray, paths: np.ndarray) -> None:
    """Viterbi: best[t, j] = scores[t, j] + maxᵢ (best[t − 1, i] + moves[i, j]). The lower tag wins ties."""
    k = scores.shape[1]
    for s in range(len(offsets) - 1):
        start, stop = offsets[s], offsets[s + 1]
        for t in range(start, stop):
            row = best[t]
            for j in range(k):
                row[j] = moves[k, j] if t == start else -np.inf
            for i in range(0 if t == start else k):
                before = best[t - 1, i]
                for j in range(k):
                    through = before + moves[i, j]
                    row[j] = through if through > row[j] else row[j]
            for j in range(k):
                row[j] += scores[t, j]
        after = k
        for t in range(stop - 1, start - 1, -1):
            tag, top = 0, -np.inf
            for i in range(k):
                if best[t, i] + moves[i, after] > top:
                    tag, top = i, best[t, i] + moves[i, after]
            paths[t] = after = tag
