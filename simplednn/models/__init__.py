"""Architectures that are wired from layers."""

from . import presets
from .bert import Bert, MaskedBert, load_tokenizer, mask_words
from .deep_birnn import DeepBiRNN
from .han import HAN
from .multi_task import MultiTask, task_metric
from .pointer_network import PointerNetwork

__all__ = [
    "HAN",
    "Bert",
    "DeepBiRNN",
    "MaskedBert",
    "MultiTask",
    "PointerNetwork",
    "load_tokenizer",
    "mask_words",
    "presets",
    "task_metric",
]
