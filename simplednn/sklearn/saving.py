"""An estimator's attributes as the plain data that a model file holds, and back."""

from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from ..layers import Layer
from ..saveable import Saveable
from ..serialization.objects import LOST_FUNCTION, plain


def as_plain_data(attributes: dict[str, Any]) -> dict[str, Any]:
    state = attributes.copy()
    if callable(state["model"]) and not isinstance(state["model"], Layer):
        state["model"] = LOST_FUNCTION
    if isinstance(state["random_state"], np.random.RandomState):
        state["random_state"] = None
    for name, value in state.items():
        if name == "class_weight":
            state[name] = plain(value)
        elif isinstance(value, np.ndarray) and value.dtype.kind in "OU":
            state[name] = StringArray(value)
        elif isinstance(value, range):
            state[name] = tuple(value)
        elif isinstance(value, MetadataRequest):  # From `set_fit_request` and the like.
            state[name] = {method: dict(aliases) for method, aliases in value._serialize().items()}
    return state


def restored(estimator: Any, state: dict[str, Any]) -> dict[str, Any]:
    if type(requests := state.get("_metadata_request")) is dict:
        state = state | {"_metadata_request": _metadata_request(estimator, requests)}
    return {name: item.array() if type(item) is StringArray else item for name, item in state.items()}


def _metadata_request(owner: Any, requests: dict[str, dict[str, Any]]) -> MetadataRequest:
    """scikit-learn's record of the arguments, such as `sample_weight`, that each method is to be passed."""
    request = MetadataRequest(owner=owner)
    for method, aliases in requests.items():
        for argument, alias in aliases.items():
            vars(request)[method].add_request(param=argument, alias=alias)
    return request


class StringArray(Saveable):
    """An array of labels or column names, in a file."""

    def __init__(self, array: np.ndarray) -> None:
        self.items, self.objects = plain(array.tolist()), array.dtype == object

    def array(self) -> np.ndarray:
        return np.array(self.items, object if self.objects else str)
