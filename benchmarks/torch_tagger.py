"""`Tagger`'s default network in PyTorch. It imports nothing of ours, so that a process with it has only its own memory.

It is tuned: words are spelled once for each batch, no sequence is packed (padding, with a second module for the
reversed sequences, is exact and faster), and sentences to be tagged are batched by length.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

UNKNOWN = 1


def layout(lengths: np.ndarray) -> list[torch.Tensor]:
    """For sequences laid end to end, their rows as (steps, sequences), forwards and backwards, and the way back."""
    t, starts = np.arange(lengths.max())[:, None], lengths.cumsum() - lengths
    ahead, behind = starts + np.minimum(t, lengths - 1), starts + np.maximum(lengths - 1 - t, 0)
    sequence = np.arange(len(lengths)).repeat(lengths)
    step = np.arange(len(sequence)) - starts[sequence]
    places = step * len(lengths) + sequence, (lengths[sequence] - 1 - step) * len(lengths) + sequence
    return list(map(torch.from_numpy, (ahead, behind, *places)))


class BiLSTM(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.ahead, self.behind = nn.LSTM(input_size, hidden_size), nn.LSTM(input_size, hidden_size)

    def forward(self, x: torch.Tensor, ahead: Any, behind: Any, *places: Any) -> torch.Tensor:
        outputs = self.ahead(nn.functional.embedding(ahead, x))[0], self.behind(nn.functional.embedding(behind, x))[0]
        return torch.cat([y.flatten(0, 1).index_select(0, at) for y, at in zip(outputs, places, strict=True)], 1)


def affixes(word: str) -> list[str]:
    kinds = ["X" if c.isupper() else "d" if c.isdigit() else "x" if c.isalpha() else c for c in word]
    shape, lower = "".join([kind for kind, _ in itertools.groupby(kinds)]), word.lower()
    return [f"={shape}", *["<" + lower[:n] for n in range(1, 5)], *[">" + lower[-n:] for n in range(1, 5)]]


class TorchTagger(nn.Module):
    """Args: the words, characters and affixes that have ids, the tags, the weights in this module's order, dropout."""

    def __init__(self, known: list[list[str]], tags: list[str], weights: list[np.ndarray], dropout: float) -> None:
        super().__init__()
        self.ids, self.tags = [dict(zip(strings, itertools.count(2))) for strings in known], tags
        self.words, self.characters = nn.Embedding(*weights[0].shape, sparse=True), nn.Embedding(*weights[1].shape)
        self.affixes = nn.EmbeddingBag(*weights[2].shape, mode="sum", sparse=True)
        self.spelling, *context = (BiLSTM(weights[i].shape[1], weights[i + 1].shape[1]) for i in (3, 11, 19))
        self.context = nn.ModuleList(context)
        self.dropout, self.output = nn.Dropout(dropout), nn.Linear(*weights[-2].shape[::-1])
        for parameter, array in zip(self.parameters(), weights, strict=True):
            parameter.data.copy_(torch.tensor(array))

    def encode(self, sentences: Sequence[Sequence[str]]) -> tuple[Any, ...]:
        place: dict[str, int] = {}
        which = [place.setdefault(token, len(place)) for sentence in sentences for token in sentence]
        short = [word if len(word) <= 20 else word[:10] + word[-10:] for word in place]
        strings = map(str.lower, place), "".join(short), itertools.chain(*map(affixes, short))
        ids = [np.array([known.get(s, UNKNOWN) for s in some]) for known, some in zip(self.ids, strings, strict=True)]
        lengths = np.array(list(map(len, short)))
        *rows, ahead, behind = layout(lengths)
        spelling = *rows, ahead[lengths.cumsum() - 1], behind[lengths.cumsum() - lengths]  # The final states.
        return *map(torch.from_numpy, (*ids, np.array(which))), spelling, layout(np.array(list(map(len, sentences))))

    def forward(self, words: Any, characters: Any, affixes: Any, which: Any, spelling: Any, context: Any) -> Any:
        spelled = self.spelling(self.characters(characters), *spelling)
        x = torch.cat([self.words(words), spelled, self.affixes(affixes.view(len(words), -1))], 1).index_select(
            0, which
        )
        for layer in self.context:
            x = layer(self.dropout(x), *context)
        return self.output(self.dropout(x))

    def batches(self, sentences: list[list[str]], tags: list[list[str]], size: int = 32) -> list[tuple[Any, ...]]:
        """(labels, *inputs) for consecutive sentences."""
        labels = [[self.tags.index(tag) for tag in some] for some in tags]
        return [
            (torch.tensor(sum(labels[i : i + size], [])), *self.encode(sentences[i : i + size]))
            for i in range(0, len(sentences), size)
        ]

    def trainer(self) -> Callable[[list[tuple[Any, ...]]], None]:
        """A function that takes a step on each batch, with fused Adam, and SparseAdam for the large tables."""
        sparse = [self.words.weight, self.affixes.weight]
        dense = [parameter for parameter in self.parameters() if all(parameter is not other for other in sparse)]
        optimizers = torch.optim.Adam(dense, fused=True), torch.optim.SparseAdam(sparse)

        def train(batches: list[tuple[Any, ...]]) -> None:
            self.train()
            for labels, *inputs in batches:
                nn.functional.cross_entropy(self(*inputs), labels).backward()
                for optimizer in optimizers:
                    optimizer.step()
                    optimizer.zero_grad()

        return train

    @torch.inference_mode()
    def predict(self, sentences: list[list[str]], size: int = 128, by_length: bool = True) -> list[list[str]]:
        self.eval()
        order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]) if by_length else i)
        predicted: list[list[str]] = [[]] * len(sentences)
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            best = iter(self(*self.encode([sentences[i] for i in chosen])).argmax(1).tolist())
            for i in chosen:
                predicted[i] = [self.tags[number] for number in itertools.islice(best, len(sentences[i]))]
        return predicted
