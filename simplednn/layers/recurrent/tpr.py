"""The tensor product representation (Palangi, Smolensky, He and Deng 2017)."""

from typing import Any, NamedTuple

import numpy as np

from ...activations import Activation, sigmoid
from ...parameter import Parameter
from ...simplemath import checks
from ..dense import Dense
from .base import RecurrentLayer, Weights


class TPRStep(NamedTuple):
    h: Any  # The state before the step.
    a_s: Any  # The attention to each symbol and to each role.
    a_r: Any
    s: Any  # The symbol and the role, each spread over the cells of their outer product.
    r: Any
    kept: Any  # What φ's derivative needs.
    penalty: Any


class TPR(RecurrentLayer):
    """Each step picks a symbol and a role from two tables, and binds them. The output is h′, of d_symbols × d_roles.

        [aₛ, aᵣ] = σ(x W + b + h U)      s = aₛ S      r = aᵣ R      h′ = φ(sᵀ r), flattened row by row
        Q(a) = Σ a² (1 − a)² + (Σ a² − 1)²

    Q is least for a one-hot a. In training each step adds `quantization` × (Q(aₛ) + Q(aᵣ)) to the loss's total.
    """

    def __init__(
        self,
        input_size: int,
        *,
        n_symbols: int = 100,
        d_symbols: int = 10,
        n_roles: int = 20,
        d_roles: int = 10,
        quantization: float = 1e-5,
        activation: str | Activation | None = None,
        **options: Any,
    ) -> None:
        self.n_symbols, self.d_symbols = checks.size("n_symbols", n_symbols), checks.size("d_symbols", d_symbols)
        self.n_roles, self.d_roles = checks.size("n_roles", n_roles), checks.size("d_roles", d_roles)
        self.quantization = checks.non_negative("quantization", quantization)
        super().__init__(input_size, self.d_symbols * self.d_roles, activation, **options)

    def build(self, new: Weights) -> None:
        width = self.n_symbols + self.n_roles
        self.input = Dense(self.input_size, width, initializer=new.initializer, dtype=new.dtype)  # W and b
        self.recurrent_weight = Parameter.drawn(new.initializer, (self.hidden_size, width), new.dtype)  # U
        self.symbols = Parameter.drawn(new.initializer, (self.n_symbols, self.d_symbols), new.dtype)  # S
        self.roles = Parameter.drawn(new.initializer, (self.n_roles, self.d_roles), new.dtype)  # R
        self.repeat = np.eye(self.d_symbols, dtype=new.dtype).repeat(self.d_roles, axis=1)  # [a, b] to [a, a, b, b]
        self.tile = np.tile(np.eye(self.d_roles, dtype=new.dtype), self.d_symbols)  # [a, b] to [a, b, a, b]

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], TPRStep]:
        (h,) = state
        a_s, a_r = np.split(sigmoid(z + h @ self.recurrent_weight.value), [self.n_symbols], axis=1)
        s, r = a_s @ self.symbols.value @ self.repeat, a_r @ self.roles.value @ self.tile
        h_new, kept = self.activation.forward(s * r)
        return h_new, (h_new,), TPRStep(h, a_s, a_r, s, r, kept, self.quantization * (_q(a_s) + _q(a_r)))

    def step_backward(self, cache: TPRStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        h, a_s, a_r, s, r, kept, _ = cache
        d_bound = self.activation.backward(kept, dy + d_state[0])
        ds, dr = (d_bound * r) @ self.repeat.T, (d_bound * s) @ self.tile.T
        self.symbols.grad += a_s.T @ ds
        self.roles.grad += a_r.T @ dr
        da_s = ds @ self.symbols.value.T + self.quantization * _dq(a_s)
        da_r = dr @ self.roles.value.T + self.quantization * _dq(a_r)
        dz = np.concatenate([da_s * a_s * (1 - a_s), da_r * a_r * (1 - a_r)], axis=1)
        self.recurrent_weight.grad += h.T @ dz
        return dz, (dz @ self.recurrent_weight.value.T,)


def _q(a: Any) -> Any:
    return ((a * (1 - a)) ** 2).sum(axis=1, keepdims=True) + ((a * a).sum(axis=1, keepdims=True) - 1) ** 2


def _dq(a: Any) -> Any:
    return 2 * a * (1 - a) * (1 - 2 * a) + 4 * a * ((a * a).sum(axis=1, keepdims=True) - 1)
