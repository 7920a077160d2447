"""scikit-learn's "adam" and "sgd": our optimizers, with its L2 penalty."""

from typing import Any

from ..optimizers import Adam, Nesterov, Optimizer
from ..simplemath import compiled


class Penalized(Optimizer):
    """Adds α W, the gradient of α / 2 × Σ W², to the gradient of a batch's total loss. Biases and gains are spared.

    Unlike `weight_decay`, this goes through the rule, so that `alpha` means what it does in scikit-learn.
    """

    def __init__(self, learning_rate: float, alpha: float) -> None:
        super().__init__(learning_rate)
        self.alpha = alpha

    def step(self, parameters: Any, scale: float = 1.0) -> float:
        for parameter in dict.fromkeys(parameters.values() if self.alpha else ()):
            if parameter.value.ndim == 2 and (pending := parameter.pending()):
                grad, rows = pending
                if rows is None:
                    _add_penalty(grad.reshape(-1, 1), parameter.value.reshape(-1, 1), self.alpha)
                else:
                    _add_penalty.at(rows, grad, parameter.value, self.alpha)
        return super().step(parameters, scale)


class PenalizedAdam(Penalized, Adam):
    pass


class PenalizedNesterov(Penalized, Nesterov):
    pass


SOLVERS = {"adam": PenalizedAdam, "sgd": PenalizedNesterov}


@compiled(rows=2)
def _add_penalty(grad: Any, weight: Any, alpha: float) -> None:
    grad[...] = grad + alpha * weight
