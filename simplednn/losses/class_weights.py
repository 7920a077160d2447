"""The `class_weight` setting of the classifiers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..simplemath import checks


def class_weights(setting: Any, labels: Sequence[Any], y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The weight of each label, for examples with these places in `labels` and these weights (None for all 1).

    As in scikit-learn, a dict that names all the labels may name others too: a fold may lack a rare one.
    """
    if isinstance(setting, Mapping):
        known = set(labels)
        unknown = [key for key in setting if key not in known]
        if unknown and not all(label in setting for label in labels):
            raise ValueError(f"class_weight has {unknown!r:.200}, but the classes are {labels!r:.200}")
        return np.array([checks.non_negative("class_weight", setting.get(label, 1)) for label in labels])
    if isinstance(setting, str) and setting == "balanced":
        totals = np.bincount(y, weights)
        return totals.sum() / np.where(totals > 0, totals * np.count_nonzero(totals), 1)
    raise ValueError(f'class_weight must be "balanced" or a dict by label, got {setting!r:.80}')
