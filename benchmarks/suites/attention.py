"""Attention, transformer blocks and BERT.

PyTorch gets its batches padded beforehand. The BERT rows need SST-2, in the folder that SIMPLEDNN_SHARED names.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn

import simplednn
from simplednn.layers import MultiHeadAttention, TransformerBlock
from simplednn.models import Bert, load_tokenizer
from simplednn.nlp import read_fasttext
from simplednn.simplemath import Ragged

from ..harness import OURS, Row, Side
from .core import LENGTHS

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SST2 = Path(os.environ.get("SIMPLEDNN_SHARED", ""), "data/sst2/stsa.binary.dev.gz")
MINILM_WEIGHTS = 6 * 12 * 384 * 384


def padded(x: Ragged) -> tuple[torch.Tensor, torch.Tensor]:
    """(sequences, longest, ...), and which of its places are real."""
    batch = nn.utils.rnn.pad_sequence(list(map(torch.tensor, x)), batch_first=True)
    return batch, torch.arange(batch.shape[1]) < torch.tensor(x.lengths)[:, None]


def attention(size: int, heads: int) -> tuple[Any, list[Any], Callable[..., Any]]:
    """Our layer, PyTorch's modules in the order of our parameters, and how to call those."""
    module = nn.MultiheadAttention(size, heads, batch_first=True)
    return MultiHeadAttention(size, heads), [module], lambda x, gaps: module(x, x, x, gaps, need_weights=False)[0]


def block(size: int, heads: int) -> tuple[Any, list[Any], Callable[..., Any]]:
    module = nn.TransformerEncoderLayer(size, heads, 4 * size, 0.0, "gelu", batch_first=True)
    parts = [module.self_attn, module.norm1, module.linear1, module.linear2, module.norm2]
    return TransformerBlock(size, heads), parts, lambda x, gaps: module(x, src_key_padding_mask=gaps)


def both_passes(build: Callable[..., Any], size: int, heads: int, lengths: list[int]) -> Iterator[Side]:
    simplednn.seed(0)
    layer, modules, forward = build(size, heads)
    rng = np.random.default_rng(0)
    x, dy = (Ragged.from_lengths(rng.standard_normal((sum(lengths), size), np.float32), lengths) for _ in range(2))

    def ours() -> Ragged:
        return layer.backward(layer.forward(x)[1], dy)

    yield Side(OURS, ours, ours().rows)
    parameters = [parameter for module in modules for parameter in module.parameters()]
    for mine, other in zip(layer.parameters().values(), parameters, strict=True):
        other.data.copy_(torch.tensor(mine.value.T))
    (inputs, real), gradient = padded(x), padded(dy)[0]
    inputs, gaps = inputs.requires_grad_(), None if real.all() else ~real

    def theirs() -> torch.Tensor:
        return torch.autograd.grad(forward(inputs, gaps), [inputs, *parameters], gradient)[0]

    yield Side("PyTorch", theirs, theirs()[real].numpy())


def encoding(texts: list[list[int]], size: int) -> Iterator[Side]:
    parts, bert = [texts[i : i + size] for i in range(0, len(texts), size)], Bert.from_pretrained(MINILM)
    yield Side(OURS, lambda: [bert(part) for part in parts], np.concatenate(bert(parts[0])))
    batches = [padded(Ragged.from_list(part)) for part in parts]
    module = transformers.AutoModel.from_pretrained(MINILM, add_pooling_layer=False).eval()

    @torch.inference_mode()
    def theirs(batches: list[Any]) -> list[torch.Tensor]:
        return [module(*batch).last_hidden_state for batch in batches]

    yield Side("transformers", partial(theirs, batches), theirs(batches[:1])[0][batches[0][1]].numpy())


def rows() -> Iterator[Row]:
    for name, build, products in ("Multi-head attention", attention, 4), ("Transformer block", block, 12):
        for batch, lengths, size, heads in [
            ("one sentence of 20 tokens", [20], 128, 4),
            (f"32 sentences, {sum(LENGTHS)} tokens", LENGTHS, 128, 4),
            ("4 texts of 512 tokens each", [512] * 4, 256, 4),
        ]:
            flops = 6 * sum(n * size * (products * size + 2 * n) for n in lengths)
            title = f"{name}, width {size}, both passes, {batch}"
            yield Row(title, partial(both_passes, build, size, heads, lengths), flops=flops, rounds=3)
    if SST2.exists():
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        texts = [text.ids for text in load_tokenizer(MINILM).encode_batch(read_fasttext(SST2, "")[0][:256])]
        for name, chosen, size, must in [
            ("256 SST-2 sentences in batches of 32", texts, 32, 1.5),
            ("256 SST-2 sentences in batches of 32, sorted by length", sorted(texts, key=len), 32, 1),
            ("32 SST-2 sentences one at a time", texts[:32], 1, 1),
        ]:
            flops = 2 * MINILM_WEIGHTS * sum(map(len, chosen))
            yield Row(
                f"MiniLM-L6, {name}", partial(encoding, chosen, size), must, flops=flops, tolerance=1e-5, rounds=2
            )


def report() -> str:
    return __doc__.split("\n\n")[1].strip()
