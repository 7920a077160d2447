"""From the relevance of what a text classifier reads to a score for each token."""

from typing import Any

import numpy as np

from ..layers import Sequential
from ..relevance import HeatMap, explain
from ..relevance.explanation import METHODS, output_weights
from ..simplemath import Ragged, SparseNDArray
from .bag import Bag, Texts, occurrences


def heat_maps(
    model: Any, reader: Any, texts: Texts, labels: list[Any], target: int | None, method: str
) -> list[HeatMap]:
    """An explanation of each list of tokens, for the label with that number or else the predicted one."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    x, network = reader(texts), model
    if not isinstance(reader, Bag):  # The first layer makes a token's vector from its id, its affixes and its letters.
        x, network = model.layers[0](x), Sequential(*model.layers[1:])
    y = network(x)
    weights = output_weights(y, target, contrast=True)
    if isinstance(reader, Bag):
        scores = _among_tokens(reader, texts, explain(network, x, target)).tolist()
    else:
        scores = [rows.sum(axis=1) for rows in explain(network, x, target, method=method)]
    explained = zip(texts, scores, weights.argmax(axis=1), (weights * y).sum(axis=1), strict=True)
    return [HeatMap(words, own, labels[chosen], bias=total - own.sum()) for words, own, chosen, total in explained]


def _among_tokens(bag: Bag, texts: Texts, relevance: SparseNDArray) -> Ragged:
    """A feature's relevance is shared equally among the tokens that make it, wherever in the text it occurs."""
    keys, text, first, last = map(np.concatenate, zip(*occurrences(texts), strict=True))
    lengths = np.array(list(map(len, texts)))
    scores = Ragged.from_lengths(np.zeros(lengths.sum()), lengths)
    column, text, place = np.tile(bag.columns(keys), 2), np.tile(text, 2), np.append(first, last)
    real = (column >= 0) & (place >= 0) & (place < lengths[text])  # A text's edges are no tokens.
    column, text, place = column[real], text[real], place[real]
    rows, columns = relevance.mask
    entry = np.searchsorted(rows * len(bag.keys) + columns, text * len(bag.keys) + column)
    np.add.at(scores.values, scores.offsets[text] + place, relevance.data[entry] / np.bincount(entry)[entry])
    return scores
