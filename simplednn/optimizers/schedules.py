"""Learning rates that change. η₀ is the optimizer's `learning_rate`, and t = 1, 2, ... the current epoch or step."""

import math

from ..saveable import Saveable
from ..simplemath import checks


class Schedule(Saveable):
    """A function of t alone, so it keeps no state and resumes exactly. A subclass writes `rate`.

    Attributes:
        per: what t counts, "epoch" or "step".
    """

    per = "epoch"
    final_rate = 0.0

    def rate(self, initial: float, t: int) -> float:
        raise NotImplementedError

    def check(self, initial: float) -> None:
        if self.per not in ("epoch", "step"):
            raise ValueError(f'per must be "epoch" or "step", got {self.per!r}')
        if self.final_rate > initial:
            raise ValueError(f"final_rate must not be above the learning rate {initial}, got {self.final_rate}")

    def __call__(self, initial: float, steps: int, epochs: int) -> float:
        """The rate when so many steps and epochs are done."""
        return self.rate(initial, 1 + (steps if self.per == "step" else epochs))


class _Timed(Schedule):
    """A schedule with a length T, which is given in epochs or in steps."""

    def __init__(self, epochs: int | None, steps: int | None, least: int = 1) -> None:
        if (epochs is None) == (steps is None):
            raise ValueError(f"{type(self).__name__} needs its length: pass either epochs or steps")
        self.per = "epoch" if steps is None else "step"
        self.epochs = None if epochs is None else checks.size("epochs", epochs, least)
        self.steps = None if steps is None else checks.size("steps", steps, least)

    @property
    def length(self) -> int:
        return self.epochs or self.steps or 0


class ExponentialDecay(_Timed):
    """η = η₀ (final_rate / η₀)^((t − 1) / (T − 1)), and `final_rate` from t = T on.

    >>> [round(ExponentialDecay(0.01, epochs=3).rate(1.0, t), 3) for t in (1, 2, 3, 4)]
    [1.0, 0.1, 0.01, 0.01]
    """

    def __init__(self, final_rate: float, *, epochs: int | None = None, steps: int | None = None) -> None:
        super().__init__(epochs, steps, least=2)
        self.final_rate = checks.positive("final_rate", final_rate)

    def rate(self, initial: float, t: int) -> float:
        done = min((t - 1) / (self.length - 1), 1)
        return initial ** (1 - done) * self.final_rate**done


class CosineDecay(_Timed):
    """η = final_rate + (η₀ − final_rate) (1 + cos(π (t − 1) / T)) / 2, and `final_rate` after t = T."""

    def __init__(self, final_rate: float = 0.0, *, epochs: int | None = None, steps: int | None = None) -> None:
        super().__init__(epochs, steps)
        self.final_rate = checks.non_negative("final_rate", final_rate)

    def rate(self, initial: float, t: int) -> float:
        done = min((t - 1) / self.length, 1)
        return self.final_rate + (initial - self.final_rate) * (1 + math.cos(math.pi * done)) / 2


class HyperbolicDecay(Schedule):
    """η = η₀ at t = 1, and then max(final_rate, η₀ / (1 + decay t)), as in SimpleDNN."""

    def __init__(self, decay: float, final_rate: float = 0.0, *, per: str = "epoch") -> None:
        self.decay, self.per = checks.non_negative("decay", decay), per
        self.final_rate = checks.non_negative("final_rate", final_rate)
        self.check(math.inf)

    def rate(self, initial: float, t: int) -> float:
        return initial if t == 1 else max(self.final_rate, initial / (1 + self.decay * t))


class WarmUp(_Timed):
    """η = η₀ t / T up to t = T.

    Args:
        then: the schedule that follows. If it counts the same unit, its t is 1 when the warm-up is over. If not, it
            runs from the start, and the warm-up scales it.
    """

    def __init__(self, *, epochs: int | None = None, steps: int | None = None, then: Schedule | None = None) -> None:
        super().__init__(epochs, steps)
        if not isinstance(then, Schedule | None):
            raise TypeError(f"then must be an instance of Schedule, got {then!r}")
        self.then, self.final_rate = then, then.final_rate if then else 0.0

    def rate(self, initial: float, t: int) -> float:
        return initial * min(t / self.length, 1)

    def __call__(self, initial: float, steps: int, epochs: int) -> float:
        if self.then and self.per == "step":
            initial = self.then(initial, max(steps - self.length, 0), epochs)
        elif self.then:
            initial = self.then(initial, steps, max(epochs - self.length, 0))
        return super().__call__(initial, steps, epochs)
