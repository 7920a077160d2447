import pytest


def fetched(name):
    """The name of a pretrained model, once that is in Hugging Face's cache."""
    hub = pytest.importorskip("huggingface_hub")
    pytest.importorskip("tokenizers")
    try:
        hub.snapshot_download(name, allow_patterns=["config.json", "model.safetensors", "tokenizer*.json"])
    except Exception as error:  # Its HTTP client's errors have no common base.
        pytest.skip(f"{name} cannot be fetched: {type(error).__name__}")
    return name


@pytest.fixture(scope="session")
def minilm():
    return fetched("sentence-transformers/all-MiniLM-L6-v2")  # 90 MB


@pytest.fixture(scope="session")
def bert_base():
    return fetched("google-bert/bert-base-uncased")  # 440 MB
