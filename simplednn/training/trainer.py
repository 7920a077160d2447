"""The training loop."""

import contextlib
import functools
import itertools
import math
import numbers
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from ..layers import Layer
from ..layers.base import State, backpropagate
from ..layers.boundary import require_whole_state
from ..losses import Loss
from ..optimizers import NonFiniteError, Optimizer
from ..parameter import Parameter, all_frozen, zero_grads
from ..passes import Pass
from ..saveable import Saveable
from ..simplemath import checks, random
from .data import Examples, InMemory, Stream
from .interrupts import InterruptGuard
from .metrics import Metric, Metrics, by_name
from .pairing import require_matching
from .scoring import score
from .stopping import EarlyStopping
from .tally import Tally

type History = dict[str, list[float]]
type Callback = Callable[[Trainer, dict[str, float]], object]
_SHUFFLING, _HOLDING_OUT = 0, 1  # Streams of random numbers.


class Trainer(Saveable):
    """Trains a model. `save(trainer, path)` keeps all that is needed to go on, bit for bit.

    Randomness is derived from one seed, drawn here: dropout from (seed, step), and shuffling from (seed, epoch).

    Attributes:
        steps, epochs: how many are done.
        history: the scores of every epoch so far.
    """

    def __init__(self, model: Layer, loss: Loss, optimizer: Optimizer) -> None:
        for given, kind in (model, Layer), (loss, Loss), (optimizer, Optimizer):
            if not isinstance(given, kind):
                raise TypeError(f"Trainer expects an instance of {kind.__name__}, got {given!r}")
        require_matching(model, loss)
        optimizer.require_meant_for(model.parameters().values())
        self.model, self.loss, self.optimizer = model, loss, optimizer
        self.seed = random.draw_seed()
        self.steps = self.epochs = 0
        self.history: History = {}
        self.stopping: EarlyStopping | None = None
        self.unfinished: list[Any] | None = None  # Of an epoch that was cut short: its plan, batches, total, weight.
        self.stop_requested = False

    def step(self, x: Any, y: Any, sample_weight: Any = None) -> float:
        """One update on one batch. Returns its mean loss."""
        total, weight, _ = self._update([Examples(x, y, sample_weight)])
        return total / weight if weight else 0.0

    def step_on(self, parts: Iterable[Sequence[Any]]) -> float:
        """One update on several batches (x, y), as if they were one. Only one is in memory at a time."""
        total, weight, _ = self._update(itertools.starmap(Examples, parts))
        return total / weight if weight else 0.0

    def step_from(self, x: Any, y: Any, state: State | None, sample_weight: Any = None) -> tuple[float, State]:
        """One update from a recurrent state: the loss and the next state. Gradients stop at the state."""
        total, weight, state = self._update([Examples(x, y, sample_weight)], () if state is None else state)
        return total / weight if weight else 0.0, state

    def _update(self, parts: Iterable[Examples], state: State | None = None) -> tuple[float, float, State]:
        parameters = self.model.parameters()
        zero_grads(parameters.values())
        if all_frozen(parameters.values()):
            raise ValueError("the model has nothing to train: it has no parameters, or all are frozen")
        run, tally = Pass(True, (self.seed, self.steps), state), Tally()
        try:
            for examples in parts:
                run.run(self._add_gradients, examples, run, tally, parameters.values())
            if tally.weight:
                self.optimizer.step(parameters, scale=1 / tally.weight)
        except ValueError as error:
            self.model.zero_grad()
            error.args = (f"step {self.steps + 1}: {error}",)
            raise
        self.steps += 1
        return (tally.total + run.penalty) * tally.unit, tally.weight * tally.unit, run.finish()

    def _add_gradients(self, examples: Examples, run: Pass, tally: Tally, parameters: Iterable[Parameter]) -> None:
        outputs, cache, targets, weights = examples.run(self.model, self.loss)
        require_whole_state(run)
        value = self.loss.compute(outputs, targets, tally.in_unit(weights, targets, parameters))
        if not math.isfinite(value.total + run.penalty):
            raise NonFiniteError(f"the loss is {value.total + run.penalty}; try a lower learning rate")
        run.state = None  # Going backward it would be the state's gradient, which is cut off.
        backpropagate(self.model, cache, value.gradient, need_dx=False)
        tally.total, tally.weight = tally.total + value.total, tally.weight + value.weight

    def evaluate(self, x: Any, y: Any = None, sample_weight: Any = None, *, metrics: Metrics = ()) -> dict[str, float]:
        """The mean loss and the metrics, without dropout. The data are as for `fit`."""
        return score(self.model, self.loss, self._read(x, y, sample_weight), by_name(metrics))

    def _read(self, x: Any, y: Any = None, weights: Any = None, epochs: int = 1) -> InMemory | Stream:
        require_matching(self.model, self.loss)  # Either may have been edited.
        if y is None and weights is not None:
            raise ValueError("a stream brings its own weights, as batches (x, y, sample_weight)")
        return Stream(x, epochs) if y is None else InMemory.read(self.model, self.loss, x, y, weights)

    def _score_means(
        self, data: InMemory | Stream, metrics: dict[str, Metric], guard: InterruptGuard
    ) -> dict[str, float]:
        """`score` with the averaged weights, if there are any. Ctrl-C cannot leave them in the model."""
        if self.optimizer.averaging is None:
            return score(self.model, self.loss, data, metrics)
        guard.hold()
        with self.optimizer.averaged():
            try:
                guard.release()
                scores = score(self.model, self.loss, data, metrics)
            finally:
                guard.hold()
        guard.release()
        return scores

    def fit(
        self,
        x: Any,
        y: Any = None,
        *,
        epochs: int = 1,
        batch_size: int = 32,
        sample_weight: Any = None,
        shuffle: bool = True,
        validation: Any = None,
        metrics: Metrics = (),
        patience: int | None = None,
        maximize: str | None = None,
        minimize: str | None = None,
        callbacks: Callback | Sequence[Callback] = (),
        progress: bool | None = None,
    ) -> History:
        """Train for so many further epochs. Returns their scores: "loss", "val_loss", "val_accuracy", ...

        If the optimizer has `averaging`, validation and metrics score the weights of `optimizer.averaged()`.

        Args:
            x, y: inputs and targets. Without y, x is a stream: an iterable of batches (x, y) or (x, y, sample_weight),
                or a function that returns one for each epoch. A stream is neither shuffled nor cut anew.
            sample_weight: a weight for each example, or for each item of its sequence.
            validation: (x, y), (x, y, sample_weight), a stream, or the share of the examples to hold out.
            metrics: "accuracy" or functions (targets, predictions), in a list or by name in a dict. They are measured
                after each epoch on the validation data, or if there are none on the training data.
            patience: stop after so many epochs without a better validation score. Whether or not that happens, the
                model ends with the weights of its best epoch. If a callback replaces layers so that those weights no
                longer earn their score, the search starts anew.
            maximize, minimize: the validation metric that says which epoch is best; by default the lowest loss.
            callbacks: each is called as `callback(trainer, scores)` after every epoch, and may call `trainer.stop()`.
            progress: whether to show a bar; by default only in a terminal or a notebook.
        """
        epochs, batch_size, named = (
            checks.size("epochs", epochs, 0),
            checks.size("batch_size", batch_size),
            by_name(metrics),
        )
        callbacks = [callbacks] if callable(callbacks) else list(callbacks)
        if not all(map(callable, callbacks)):
            raise TypeError(f"expected each callback to be a function (trainer, scores), got {callbacks!r:.80}")
        data = self._read(x, y, sample_weight, epochs + bool(named and validation is None))
        resumes = bool(self.stopping and (patience or maximize or minimize))  # A search's best epoch is scored again.
        data, held = self._validation(data, validation, epochs + resumes)
        guard = InterruptGuard()
        validate = held and functools.partial(self._score_means, held, named, guard)
        if epochs and self.optimizer.schedule and not self.optimizer.current_rate:
            warnings.warn(
                f"the schedule has brought the learning rate to 0 after {self.optimizer.epochs} epochs; "
                "to train further, give the trainer a new optimizer",
                stacklevel=2,
            )
        history: History = {}
        self.stop_requested = False
        with guard, _progress_bar(progress, data.count, batch_size, epochs) as bar:
            stopping = self._stopping(validate, named, patience, maximize, minimize)
            with self._ending_on_the_best(stopping, patience, guard):
                for _ in range(epochs):
                    if self.stop_requested or (stopping and stopping.is_over(patience)):
                        break
                    scores = {"loss": self._epoch(data, batch_size, shuffle, guard, bar)}
                    if validate:
                        scores |= {f"val_{name}": value for name, value in validate().items()}
                    elif named:
                        scores = self._score_means(data, named, guard) | scores
                    guard.hold()
                    self._end_epoch(scores, history, patience)
                    guard.release()
                    if not bar.disable:  # tqdm would format the numbers all the same.
                        bar.set_postfix({"epoch": self.epochs} | scores)
                    self._call_back(callbacks, scores, validate)
        return history

    def _call_back(self, callbacks: list[Callback], scores: dict[str, float], validate: Any) -> None:
        before = self.model.parameters()
        for callback in callbacks:
            callback(self, scores)
        if stopping := self.stopping:
            stopping.add_unfrozen(self.model)
            edited, name = self.model.parameters() != before, stopping.monitor.removeprefix("val_")
            if edited and not stopping.resume(self.model, lambda: validate()[name]):
                stopping.start_anew()

    def _end_epoch(self, scores: dict[str, float], history: History, patience: int | None) -> None:
        self.epochs, self.unfinished = self.epochs + 1, None
        self.optimizer.end_epoch()
        for name, value in scores.items():
            history.setdefault(name, []).append(value)
            self.history.setdefault(name, []).append(value)
        if self.stopping:
            self.stopping.observe(self.model, scores, patience)

    @contextlib.contextmanager
    def _ending_on_the_best(self, stopping: Any, patience: int | None, guard: InterruptGuard) -> Iterator[None]:
        """Once patience has run out or training has diverged, the search is over, and another `fit` starts anew."""
        try:
            yield
        except NonFiniteError as error:
            if stopping and stopping.best:
                stopping.restore_best(self.model, moved=True)
                self.stopping = self.unfinished = None
                error.add_note("The model has the weights of its best epoch again. Go on with a new optimizer.")
            raise
        if stopping:
            guard.hold()
            stopping.restore_best(self.model)
            self.stopping = None if stopping.is_over(patience) else stopping
            guard.release()

    def stop(self) -> None:
        """From a callback: end `fit` after this epoch."""
        self.stop_requested = True

    def _epoch(self, data: InMemory | Stream, size: int, shuffle: bool, guard: InterruptGuard, bar: Any) -> float:
        rng = np.random.default_rng((self.seed, _SHUFFLING, self.epochs)) if shuffle else None
        fingerprint, all_batches = data.epoch(size, rng)
        plan = data.count, size, shuffle, fingerprint
        if not self.unfinished or self.unfinished[0] != plan:
            self.unfinished = [plan, 0, 0.0, 0.0]
        _, done, total, weight = self.unfinished
        for examples in itertools.islice(all_batches, done, None):
            guard.hold()
            step_total, step_weight, _ = self._update([examples])
            done, total, weight = done + 1, total + step_total, weight + step_weight
            self.unfinished = [plan, done, total, weight]
            guard.release()
            bar.update()
        return total / weight if weight else 0.0

    def _validation(self, data: InMemory | Stream, validation: Any, epochs: int) -> tuple[Any, Any]:
        """The training data, and the validation data if there are any."""
        if validation is None:
            return data, None
        if isinstance(validation, numbers.Real):
            if not isinstance(data, InMemory):
                raise ValueError("a share of a stream cannot be held out: pass validation=(x, y)")
            return data.hold_out(float(validation), np.random.default_rng((self.seed, _HOLDING_OUT)))
        try:
            if type(validation) is tuple or (type(validation) is list and any(hasattr(v, "shape") for v in validation)):
                if len(validation) not in (2, 3):
                    raise ValueError(f"expected (x, y) or (x, y, sample_weight), got {len(validation)} items")
                return data, self._read(*validation)
            if type(validation) is list and list(map(type, validation)) == [list, list] and len(validation[0]) > 3:
                raise ValueError("a list is read as a stream of batches; pass the examples as a tuple (x, y)")
            return data, self._read(validation, epochs=epochs)
        except ValueError as error:
            raise ValueError(f"validation data: {error}") from None

    def _stopping(
        self,
        validate: Any,
        metrics: dict[str, Metric],
        patience: int | None,
        maximize: str | None,
        minimize: str | None,
    ) -> EarlyStopping | None:
        name, sign = (maximize, 1) if maximize else (minimize or "loss", -1)
        name = str(name).removeprefix("val_")
        if patience is None and not (maximize or minimize):
            self.stopping = None
            return None
        if patience is not None:
            checks.size("patience", patience)
        if not validate:
            raise ValueError(
                "choosing the best epoch needs validation data: pass validation=(x, y) or a share like 0.1"
            )
        if (maximize and minimize) or name not in ("loss", *metrics):
            raise ValueError(f"expected one of {['loss', *metrics]} to maximize or else to minimize, got {name!r}")
        earlier, search = self.stopping, (f"val_{name}", sign, self.optimizer.averaging)
        same = earlier and (earlier.monitor, earlier.sign, earlier.averaging) == search
        if not (earlier and same and earlier.resume(self.model, lambda: validate()[name])):
            self.stopping = EarlyStopping(*search)
        return self.stopping


class _Bar(tqdm):
    monitor_interval = 0  # tqdm would otherwise leave a thread of its own running, even for a hidden bar.


def _progress_bar(show: bool | None, count: int | None, batch_size: int, epochs: int) -> Any:
    if show is None:
        show = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    total = count and math.ceil(count / batch_size) * epochs
    return _Bar(total=total, unit="batch", disable=not show)
