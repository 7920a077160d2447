import gzip
import struct

import numpy as np

from examples import bilstm_tagger, digits, fashion_mnist


def test_digits():
    assert min(digits.main().values()) > 0.95


def test_idx_files(tmp_path, rng):
    for split, count in ("train", 1000), ("t10k", 50):
        labels = rng.integers(9, size=count, dtype=np.uint8)
        images = np.eye(9, dtype=np.uint8)[labels] * 255
        content = struct.pack(">4i", 2051, count, 3, 3) + images.tobytes()
        (tmp_path / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(content))
        (tmp_path / f"{split}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, count) + labels.tobytes())
    assert fashion_mnist.main([str(tmp_path), "--epochs", "5"]) == 1


def test_tagger_beats_the_most_frequent_tag_per_word(shared):
    files = [str(shared / f"data/ud_english_ewt/en_ewt-ud-{split}.conllu.gz") for split in ("train", "dev", "test")]
    assert bilstm_tagger.main([*files, "--epochs", "1"]) > 0.89  # That baseline has 0.862.
