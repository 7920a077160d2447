import pytest


@pytest.fixture(scope="session")
def minilm():
    """The name of a small pretrained BERT (90 MB), once it is in Hugging Face's cache."""
    hub, name = pytest.importorskip("huggingface_hub"), "sentence-transformers/all-MiniLM-L6-v2"
    pytest.importorskip("tokenizers")
    try:
        hub.snapshot_download(name, allow_patterns=["config.json", "model.safetensors", "tokenizer*.json"])
    except Exception as error:  # Its HTTP client's errors have no common base.
        pytest.skip(f"{name} cannot be fetched: {type(error).__name__}")
    return name
