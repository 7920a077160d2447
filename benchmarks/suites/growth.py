"""A tagger at ten times its usual size."""

import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simplednn import Trainer
from simplednn.layers import CRF, Sequential
from simplednn.losses import CRFLoss, SoftmaxCrossEntropy
from simplednn.optimizers import Adam
from simplednn.simplemath import Ragged

from ..harness import duration
from . import core

type Job = Callable[[], Any]
USUAL, SHORT = [20] * 32, [5] * 400


def tagger(words: int = 20_000, tags: int = 17) -> Sequential:
    return core.tagger(sizes=core.Sizes(words=words, tags=tags))


def sentences(lengths: list[int], limit: int) -> Ragged:
    return Ragged.from_lengths(np.random.default_rng(0).integers(limit, size=sum(lengths)), lengths)


def step(lengths: list[int] = USUAL, words: int = 20_000, tags: int = 17, crf: bool = False) -> Job:
    model, last = tagger(words, tags), CRF(tags)
    parts = (Sequential(model, last), CRFLoss(last)) if crf else (model, SoftmaxCrossEntropy())
    return partial(Trainer(*parts, Adam()).step, sentences(lengths, words), sentences(lengths, tags))


def epoch(count: int) -> Job:
    trainer = Trainer(tagger(), SoftmaxCrossEntropy(), Adam())
    return partial(trainer.fit, sentences([20] * count, 20_000), sentences([20] * count, 17))


def prediction(count: int) -> Job:
    return partial(tagger(), sentences([20] * count, 20_000).tolist())


def by_turns(*jobs: Job) -> np.ndarray:
    """Each job's median time. They take turns, so that noise falls on all alike."""
    turns, end = [], time.perf_counter() + 1
    while len(turns) < 4 or time.perf_counter() < end:
        turns.append([timeit.timeit(job, number=1) for job in jobs])
    return np.median(turns[1:], axis=0)


def report() -> str:
    short, long, together = by_turns(step(SHORT), step([2000]), step([*SHORT[:200], 2000, *SHORT[200:]]))
    rows = [
        ("Epoch: 1,000 → 10,000 sentences", *by_turns(epoch(1000), epoch(10_000)), 10),
        ("Prediction: 4,000 → 40,000 sentences", *by_turns(prediction(4000), prediction(40_000)), 10),
        ("Step: 20 → 200 tokens a sentence", *by_turns(step(), step([200] * 32)), 10),
        ("Step: 20,000 → 200,000 words", *by_turns(step(), step(words=200_000)), 1),
        ("Step: 17 → 170 tags", *by_turns(step(), step(tags=170)), 1.2),
        ("Step with a CRF: 17 → 170 tags", *by_turns(step(crf=True), step(tags=170, crf=True)), 1.4),
        ("Step: 400 short sentences and one of 2,000 tokens, apart → together", short + long, together, 1),
    ]
    lines = [f"| {name} | {duration(a)} | {duration(b)} | {b / a:.2f} | {work} |" for name, a, b, work in rows]
    return "\n".join(["| Growth | From | To | Ratio | Ratio of multiplications |", "|---|---|---|---|---|", *lines])
