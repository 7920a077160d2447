"""Reading Hugging Face's BERT checkpoints: config.json, safetensors weights and tokenizer.json."""

import functools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from ...activations import GELU
from ...extras import needs
from ...layers import LayerNorm
from ...parameter import Parameter
from ...simplemath import checks

# For each of Bert's arguments: its key in config.json, and what a missing key means.
_SETTINGS = {
    "n_ids": ("vocab_size", 30522),
    "size": ("hidden_size", 768),
    "n_blocks": ("num_hidden_layers", 12),
    "heads": ("num_attention_heads", 12),
    "inner_size": ("intermediate_size", 3072),
    "max_length": ("max_position_embeddings", 512),
    "n_segments": ("type_vocab_size", 2),
    "dropout": ("hidden_dropout_prob", 0.1),
    "attention_dropout": ("attention_probs_dropout_prob", 0.1),
    "epsilon": ("layer_norm_eps", 1e-12),
}
_TANH_GELU = GELU(approximate=True)
_ACTIVATIONS: dict[str, Any] = {"gelu": "gelu", "relu": "relu", "tanh": "tanh"}
_ACTIVATIONS |= dict.fromkeys(["gelu_new", "gelu_fast", "gelu_pytorch_tanh"], _TANH_GELU)
# Keys that change what a model computes, and the values of each that Bert can do. The first is the default.
_SUPPORTED: dict[str, list[Any]] = {
    "model_type": ["bert"],
    "hidden_act": list(_ACTIVATIONS),
    "position_embedding_type": ["absolute"],
    "is_decoder": [False],
    "add_cross_attention": [False],
    "pruned_heads": [{}],
    "quantization_config": [None],
    "auto_map": [None],  # The model is defined by code of its own.
}
_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_NO_WEIGHTS = ("position_ids", "token_type_ids")


def blank(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """The initializer of weights that are about to be read."""
    return np.zeros((), np.float32)


def find(source: str | os.PathLike[str], revision: str | None, *names: str) -> Path:
    """The first of these files that a folder or a model on the hub has."""
    folder = Path(source).expanduser()
    local = folder.exists() or not isinstance(source, str) or folder.is_absolute() or source.startswith(".")
    if local and not folder.is_dir():
        raise FileNotFoundError(f"expected a checkpoint's folder, but {source} is none")
    for name in names:
        if local and (folder / name).is_file():
            return folder / name
        if not local:
            with needs("bert"):
                import huggingface_hub as hub
            try:
                return Path(hub.hf_hub_download(source, name, revision=revision))
            except hub.errors.LocalEntryNotFoundError:  # The hub cannot be reached.
                if name == names[-1]:
                    raise
            except hub.errors.EntryNotFoundError:
                continue
    raise FileNotFoundError(f"{source} has no {' or '.join(names)}")


def _read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"cannot read {path}: expected a JSON object, got {content!r:.40}")
    return content


class Checkpoint:
    """A checked configuration, and tensors that are taken out as they go into a model.

    Attributes:
        settings: the arguments for `Bert`.
    """

    def __init__(self, source: str | os.PathLike[str], revision: str | None = None) -> None:
        self.source, self.revision = source, revision
        self.config = config = _read_json(find(source, revision, "config.json"))
        for key, supported in _SUPPORTED.items():
            if config.get(key, supported[0]) not in supported:
                known = f"; Bert supports {', '.join(supported)}" if isinstance(supported[0], str) else ""
                raise ValueError(f"{source} has {key} = {config[key]!r}, which is not supported{known}")
        self.settings: dict[str, Any] = {}
        for name, (key, default) in _SETTINGS.items():
            self.settings[name] = config.get(key, default)
            if type(self.settings[name]) not in (int, type(default)):
                kind = "whole number" if type(default) is int else "number"
                raise ValueError(f"{source} has {key} = {config[key]!r}, but it must be a {kind} such as {default}")
        self.settings["activation"] = _ACTIVATIONS[config.get("hidden_act", "gelu")]

    @functools.cached_property
    def tensors(self) -> dict[str, Any]:
        """By the names that a bare `BertModel` gives them today."""
        paths = [find(self.source, self.revision, "model.safetensors", "model.safetensors.index.json")]
        if paths[0].suffix == ".json":
            shards = sorted(set(_read_json(paths[0]).get("weight_map", {}).values()))
            paths = [find(self.source, self.revision, Path(shard).name) for shard in shards]
        tensors = {}
        for path in paths:
            try:
                found = safetensors.deserialize(path.read_bytes())
            except safetensors.SafetensorError as error:
                raise ValueError(f"cannot read {path}: {error}") from None
            for name, tensor in found:
                tensors[name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")] = tensor
        return tensors

    def take(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        if name not in self.tensors:
            raise ValueError(f"{self.source} has no tensor {name}")
        tensor = self.tensors.pop(name)
        if tuple(tensor["shape"]) != shape or tensor["dtype"] not in _FLOATS:
            raise ValueError(
                f"{self.source}: by config.json, {name} should be floats of shape {shape}, "
                f"but it is {tensor['dtype']} of shape {tuple(tensor['shape'])}"
            )
        array = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]]).reshape(shape)
        if tensor["dtype"] == "BF16":  # The upper half of a float32.
            array = (array.astype(np.uint32) << 16).view(np.float32)
        if not np.isfinite(array).all():
            raise ValueError(f"{self.source}: {name} holds numbers that are not finite")
        return array

    def fill(self, parameter: Parameter, name: str) -> None:
        parameter.value, parameter.initializer = self.take(name, parameter.shape), None

    def fill_norm(self, norm: LayerNorm, name: str) -> None:
        self.fill(norm.gain, f"{name}.weight")
        self.fill(norm.bias, f"{name}.bias")

    def fill_dense(self, dense: Any, *names: str) -> None:
        """From one linear layer, or several that lie side by side. Checkpoints store weights as (out, in)."""
        shape = dense.output_size // len(names), dense.input_size
        dense.weight.value = np.concatenate([self.take(f"{name}.weight", shape) for name in names]).T
        dense.bias.value = np.concatenate([self.take(f"{name}.bias", shape[:1]) for name in names])
        dense.weight.initializer = None

    def require_used(self, prefix: str) -> None:
        """A weight that is left over means that the model computes something else."""
        for name in self.tensors:
            if name.startswith(prefix) and not name.endswith(_NO_WEIGHTS):
                raise ValueError(f"{self.source} has a tensor {name}, which is no part of Bert")


def load_tokenizer(
    name_or_folder: str | os.PathLike[str], *, revision: str | None = None, max_length: int | None = None
) -> Any:
    """A checkpoint's tokenizer from the `tokenizers` library, ready to encode. It never pads, whatever its file says.

    Args:
        max_length: cut each text to so many tokens, the special ones included. By default nothing is cut.
    """
    with needs("bert"):
        import tokenizers
    settings = _read_json(find(name_or_folder, revision, "tokenizer.json")) | {"padding": None, "truncation": None}
    if max_length is not None:
        length = checks.size("max_length", max_length, 3)
        settings["truncation"] = {"max_length": length, "direction": "Right", "strategy": "LongestFirst", "stride": 0}
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(settings))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # From tokenizers 1 on.
