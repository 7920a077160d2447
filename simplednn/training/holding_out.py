"""Setting a share of the examples aside for validation."""

import numpy as np


def hold_out(strata: np.ndarray, share: float, rng: np.random.Generator, setting: str) -> tuple[np.ndarray, np.ndarray]:
    """The examples to train on and to validate on. Each stratum gives its share, but never its last example.

    Args:
        strata: a number for each example, such as that of its class.
        setting: the name under which the user gave the share.
    """
    order = rng.permutation(len(strata))
    order = order[strata[order].argsort(kind="stable")]
    _, starts, sizes = np.unique(strata[order], return_index=True, return_counts=True)
    wanted = np.diff(np.round(sizes.cumsum() * share), prepend=0) if 0 < share < 1 else 0
    held = np.arange(len(order)) < (starts + np.minimum(wanted, sizes - 1)).repeat(sizes)
    if not held.any():
        raise ValueError(f"{setting}={share} must be a share that leaves some of {len(order)} samples on each side")
    return np.sort(order[~held]), np.sort(order[held])
