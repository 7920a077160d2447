"""BERT (Devlin et al. 2019): the encoder, its masked-word head, and Hugging Face's checkpoints."""

from .checkpoint import load_tokenizer
from .encoder import Bert
from .masked import MaskedBert, mask_words

__all__ = ["Bert", "MaskedBert", "load_tokenizer", "mask_words"]
