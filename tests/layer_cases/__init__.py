"""The table behind test_layers.py. Each module here lists `CASES`, and a row there buys every shared check."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

from simplednn.simplemath import Ragged
from tests.support import sequences


class Case(NamedTuple):
    name: str
    build: Callable  # () -> a layer
    inputs: Callable  # (rng, lengths) -> a batch as a user would give it, with one example for each length
    independent: bool = True  # Whether, in training, an example's result is independent of its batch and of chance.
    classes: tuple = ()  # For `load`.
    true_gradient: bool = True  # False if `backward` gives a learning rule, which has a test of its own.


def rows(width):
    return lambda rng, lengths: rng.normal(size=(len(lengths), width))


def vectors(width):
    return lambda rng, lengths: sequences(rng, width, lengths)


def ids(limit):
    return lambda rng, lengths: [rng.integers(limit, size=length).tolist() for length in lengths]


def nested(inner):
    """Sequences of sequences, the inner ones of 1 to 3 items. Lists with no item cannot show their depth."""

    def make(rng, lengths):
        lists = [inner(rng, [1 + (length + i) % 3 for i in range(length)]) for length in lengths]
        return lists if any(lengths) else Ragged.from_list(lists, depth=2)

    return make


def several(*makers):
    return lambda rng, lengths: tuple(make(rng, lengths) for make in makers)


def all_cases():
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return [case for module in modules for case in module.CASES]
