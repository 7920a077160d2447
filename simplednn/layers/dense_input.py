"""The base of layers that compute with every element of their input."""

from ..simplemath import SparseNDArray
from ..simplemath.batches import Batch
from ..simplemath.ragged import rows_of
from .base import Layer


class DenseInputLayer(Layer):
    """Refuses sparse rows unless `accepts_sparse` is set, rather than filling in what may be millions of zeros."""

    reads_ids, accepts_sparse = False, False

    def _read_one(self, x: Batch, width: int | None) -> Batch:
        if isinstance(rows_of(x), SparseNDArray) and not self.accepts_sparse:
            raise ValueError("expected dense rows, got sparse ones; put a Dense layer first, or use x.to_dense()")
        return super()._read_one(x, width)
