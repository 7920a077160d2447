"""Sending a model to the workers of a Dask cluster once, instead of with every task."""

import contextlib
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..extras import needs
from ..simplemath.kernels import set_num_threads

with needs("dask"):
    from distributed import Client, WorkerPlugin, get_worker

__all__ = ["Shared", "share"]


@dataclass(frozen=True)
class Shared:
    """Stands for a model in tasks. It is only a name, so it costs nothing to send."""

    name: str

    @property
    def model(self) -> Any:
        """Inside a task, the worker's copy."""
        try:
            return get_worker().plugins[self.name].model
        except KeyError, ValueError:
            raise RuntimeError(
                "a shared model exists only in tasks that run before its `with share(...)` ends; "
                "give `map_blocks` a dtype or `map_partitions` a meta, or Dask tries the function outside a task"
            ) from None

    def predict(self, x: Any) -> Any:
        return self.model.predict(list(x) if isinstance(x, Iterator) else x)  # A bag's partitions are lazy.


class _Holder(WorkerPlugin):
    """Unlike scattered data, a plugin reaches workers that join or restart later, and Dask never drops a copy of it."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def setup(self, worker: Any) -> None:
        set_num_threads(1)  # Dask runs a task on each of the worker's cores already.


@contextlib.contextmanager
def share(client: Client, model: Any) -> Iterator[Shared]:
    """For a `with` block, every worker holds a copy of the model. From then on, it gives each task one thread.

    Args:
        model: a layer, an estimator, or anything else that can be pickled.
    """
    name = f"simplednn-{uuid.uuid4().hex}"
    client.register_plugin(_Holder(model), name)
    try:
        yield Shared(name)
    finally:
        client.unregister_worker_plugin(name)
