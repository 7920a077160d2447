"""Reading a number for each of a model's outputs, and handing back one for each of its inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..layers import Layer
from ..layers.boundary import read_gradient
from ..simplemath import batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import rows_of


def require_layer(function: str, model: Any) -> None:
    if not isinstance(model, Layer):
        advice = "; pass its model" if isinstance(getattr(model, "model", None), Layer) else ""
        advice = "; call its own explain method" if hasattr(model, "explain") else advice
        raise TypeError(f"{function} expects a layer, got {type(model).__name__}{advice}")


def each(function: Callable[..., Any], *given: Any) -> Any:
    """Apply a function to one input, or to each of several, however their tuples are nested."""
    if type(given[0]) is tuple:
        return tuple([each(function, *members) for members in zip(*given, strict=True)])
    return function(*given)


def with_rows(batch: Batch, rows: Any) -> Batch:
    """Each member of a batch with other rows."""
    return each(batches.like, batch, rows)


def read_like_outputs(name: str, values: Any, y: Batch) -> Batch:
    """A user's values for the outputs y, checked and in float64."""
    try:
        batch = read_gradient(values, with_rows(y, each(lambda rows: rows.astype(np.float64), rows_of(y))))
    except ValueError as error:
        raise ValueError(str(error).replace("its gradient", f"the {name}").replace("gradient", name)) from None
    batches.require_finite(f"the {name}", batch)
    return batch
