"""Each row's own matrix times that row's vector: the second half of a bilinear form."""

import numpy as np

from .jit import kernel
from .vectors import add_scaled, set_scaled


def _fitted(u: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    matrices = u.reshape(len(x), u.shape[1] // x.shape[1], x.shape[1])  # Raises unless the sizes agree.
    return np.ascontiguousarray(matrices), np.ascontiguousarray(x, u.dtype)


@kernel(reorder=True)
def _contract(u: np.ndarray, x: np.ndarray, z: np.ndarray) -> None:
    for i in range(len(u)):
        for j in range(u.shape[1]):
            row, vector, total = u[i, j], x[i], z.dtype.type(0)
            for k in range(len(row)):
                total += row[k] * vector[k]
            z[i, j] = total


def contract(u: np.ndarray, x: np.ndarray) -> np.ndarray:
    """z[i, j] = u[i, j] · x[i], for u of shape (n, m × width) and x of (n, width)."""
    u, x = _fitted(u, x)
    z = np.empty(u.shape[:2], u.dtype)
    _contract(u, x, z)
    return z


@kernel()
def _contract_backward(u: np.ndarray, x: np.ndarray, dz: np.ndarray, du: np.ndarray, dx: np.ndarray) -> None:
    for i in range(len(u)):
        for j in range(u.shape[1]):
            set_scaled(du[i, j], x[i], dz[i, j])
            add_scaled(dx[i], u[i, j], dz[i, j])


def contract_backward(u: np.ndarray, x: np.ndarray, dz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """du and dx."""
    matrices, x = _fitted(u, x)
    if dz.shape != matrices.shape[:2]:
        raise ValueError(f"expected a gradient of shape {matrices.shape[:2]}, got {dz.shape}")
    du, dx = np.empty(matrices.shape, u.dtype), np.zeros(x.shape, u.dtype)
    _contract_backward(matrices, x, np.ascontiguousarray(dz, u.dtype), du, dx)
    return du.reshape(u.shape), dx
