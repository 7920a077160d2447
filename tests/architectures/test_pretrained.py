"""Hugging Face checkpoints beside transformers: a real one, and tiny random ones for everything else."""

import json
import shutil
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from simplednn.losses import SoftmaxCrossEntropy
from simplednn.models import Bert, MaskedBert, load_tokenizer
from tests.support import assert_same, weights

TEXTS = [[2, 17, 5, 9, 3], [2, 3], [2, 8, 8, 29, 11, 4, 6, 3]]
SEGMENTS = [[0, 0, 0, 1, 1], [0, 0], [0, 0, 1, 1, 1, 1, 1, 1]]
SIZES = {"vocab_size": 30, "hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 20}


@pytest.fixture(scope="module")
def transformers(torch):
    return pytest.importorskip("transformers", reason="transformers is not installed")


@pytest.fixture(scope="module")
def make(torch, transformers):
    def make(kind="BertForMaskedLM", **options):
        torch.manual_seed(0)
        config = transformers.BertConfig(**SIZES, max_position_embeddings=8, attn_implementation="eager", **options)
        model = getattr(transformers, kind)(config).eval()
        for parameter in model.parameters():
            parameter.data.normal_(0, 0.5)
        return model

    return make


@pytest.fixture
def folder(make, tmp_path):
    make().save_pretrained(tmp_path / "tiny")
    return tmp_path / "tiny"


def padded(torch, lists, fill=0):
    return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, lists)), batch_first=True, padding_value=fill)


def run(torch, model, texts=TEXTS, segments=None, **options):
    mask = padded(torch, [[1] * len(text) for text in texts])
    return model(padded(torch, texts), mask, segments and padded(torch, segments), **options)


def unpadded(tensor, texts=TEXTS):
    return [rows[: len(text)] for rows, text in zip(tensor.detach().numpy(), texts, strict=True)]


def test_a_tokenizer_never_pads_and_cuts_only_if_asked(minilm):
    def encoded(**options):
        return [text.ids for text in load_tokenizer(minilm, **options).encode_batch(["", "a " * 200])]

    assert encoded() == [[101, 102], [101, *[1037] * 200, 102]]
    assert encoded(max_length=4) == [[101, 102], [101, 1037, 1037, 102]]


def test_minilm(torch, transformers, minilm):
    sentences = ["A gorgeous, witty, seductive movie.", "", "Naïve café-goers don't tokenise 東京 easily. " * 12]
    texts = [encoding.ids for encoding in load_tokenizer(minilm).encode_batch(sentences)]
    assert texts == transformers.AutoTokenizer.from_pretrained(minilm)(sentences)["input_ids"]
    assert len(texts[2]) > 128  # Where its tokenizer.json would cut it.
    expected = unpadded(run(torch, transformers.AutoModel.from_pretrained(minilm), texts).last_hidden_state, texts)
    for ours, theirs in zip(Bert.from_pretrained(minilm)(texts), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)


@pytest.mark.long
def test_bert_base_with_its_head(torch, transformers, bert_base):
    texts = [load_tokenizer(bert_base).encode("The capital of France is [MASK].").ids]
    expected = run(torch, transformers.AutoModelForMaskedLM.from_pretrained(bert_base), texts).logits
    assert_same(MaskedBert.from_pretrained(bert_base)(texts), unpadded(expected, texts), 1e-4)


@pytest.mark.parametrize("activation", ["gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "relu", "tanh"])
def test_hidden_states_and_attention(torch, make, activation, tmp_path):
    theirs = make("BertModel", hidden_act=activation, layer_norm_eps=0.01)
    theirs.save_pretrained(tmp_path)
    ours, x = Bert.from_pretrained(tmp_path, dtype=np.float64), (TEXTS, SEGMENTS)
    expected = run(torch, theirs.double(), *x, output_hidden_states=True, output_attentions=True)
    assert_same(ours(x), unpadded(expected.last_hidden_state), 1e-8)
    assert_same(Bert.from_pretrained(str(tmp_path), n_blocks=1)(x), unpadded(expected.hidden_states[1]), 1e-4)
    assert_same([block[2] for block in ours.attention_weights(x)], [a[2].detach().numpy() for a in expected.attentions])


@pytest.mark.parametrize("tied", [True, False])
def test_the_masked_word_loss_and_its_gradients(torch, make, tied, tmp_path):
    theirs = make(tie_word_embeddings=tied)
    theirs.save_pretrained(tmp_path)
    labels = padded(torch, [[-100, 7, -100, 1], [-100], [-100] * 7 + [12]], -100)
    expected = run(torch, theirs.double(), labels=labels)
    expected.loss.backward()
    ours = MaskedBert.from_pretrained(tmp_path, dtype=np.float64)
    assert_same(ours(TEXTS), unpadded(expected.logits), 1e-9)
    for module in ours.modules().values():
        if hasattr(module, "rate"):
            module.rate = 0.0
    y, cache = ours.forward((TEXTS, [[1, 3], [], [7]]))
    value = SoftmaxCrossEntropy()(y, [[7, 1], [], [12]])
    ours.backward(cache, value.gradient)
    assert value.mean == pytest.approx(expected.loss.item())
    embedding, tables = ours.bert.embedding, theirs.bert.embeddings
    for mine, other in (embedding.words, tables.word_embeddings), (embedding.positions, tables.position_embeddings):
        assert_same(mine.weight.grad / value.weight, other.weight.grad.numpy(), 1e-7)


@pytest.mark.parametrize("precision", ["float16", "bfloat16", "float64"])
def test_other_precisions_in_shards(torch, make, precision, tmp_path):
    theirs = make("BertForSequenceClassification").to(getattr(torch, precision))
    theirs.save_pretrained(tmp_path, max_shard_size="2KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    assert_same(Bert.from_pretrained(tmp_path)(TEXTS), unpadded(run(torch, theirs.float().bert)[0]), 1e-4)


def edit_tensors(folder, change):
    save_file(change(load_file(folder / "model.safetensors")), folder / "model.safetensors")


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_googles_tensor_names_and_a_config_saved_on_windows(folder):
    def renamed(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    expected, config = weights(MaskedBert.from_pretrained(folder)), folder / "config.json"
    edit_tensors(folder, lambda tensors: {renamed(name): tensor for name, tensor in tensors.items()})
    config.write_text(config.read_text(), "utf-8-sig", newline="\r\n")
    assert_same(weights(MaskedBert.from_pretrained(folder)), expected, 0)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("model_type", "roberta"),
        ("hidden_act", "mish"),
        ("position_embedding_type", "relative_key"),
        ("is_decoder", True),
        ("add_cross_attention", True),
        ("pruned_heads", {"0": [1]}),
        ("quantization_config", {"bits": 4}),
        ("auto_map", {"AutoModel": "own.Model"}),
        ("hidden_size", "12"),
    ],
)
def test_an_unsupported_configuration_is_refused_by_name(folder, key, value):
    edit_config(folder, **{key: value})
    with pytest.raises(ValueError, match=f"has {key} = "):
        Bert.from_pretrained(folder)


EXTRA = "bert.encoder.layer.1.attention.self.distance_embedding.weight"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_config(folder, intermediate_size=21), r"intermediate.dense.weight should be .*\(21, 12\)"),
        (lambda folder: edit_config(folder, num_hidden_layers=3), "has no tensor encoder.layer.2"),
        (lambda folder: edit_tensors(folder, lambda t: t | {EXTRA: np.ones(1)}), "distance_embedding.* no part"),
        (lambda folder: edit_tensors(folder, lambda t: {n: v * np.nan for n, v in t.items()}), "not finite"),
        (lambda folder: (folder / "model.safetensors").write_text("version https"), "cannot read .*model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "cannot read .*config.json"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "x.bin"), "has no model.safetensors"),
        (shutil.rmtree, "expected a checkpoint's folder"),
    ],
)
def test_a_damaged_checkpoint_is_refused(folder, damage, message):
    damage(folder)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        Bert.from_pretrained(folder)


def test_asking_for_what_it_has_not(make, tmp_path):
    make("BertModel").save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no masked-word head"):
        MaskedBert.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="has only 2"):
        Bert.from_pretrained(tmp_path, n_blocks=3)


def test_only_the_hub_needs_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert Bert.from_pretrained(folder).n_blocks == 2
    with pytest.raises(ModuleNotFoundError, match="extra 'bert'"):
        Bert.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
