import numpy as np
import pytest

from examples import chunking, part_of_speech, text_classification
from simplednn.nlp import Tagger, read_conllu


def test_part_of_speech_with_the_defaults_on_a_tiny_corpus_in_devanagari(shared, tmp_path):
    train, dev = (str(shared / f"data/ud_marathi_ufal/mr_ufal-ud-{split}.conllu.gz") for split in ("train", "dev"))
    accuracy = part_of_speech.main([train, dev, "--model", f"{tmp_path}/model", "--output", f"{tmp_path}/tagged"])
    assert accuracy > 0.83
    sentences, written = read_conllu(tmp_path / "tagged")
    assert Tagger.load(tmp_path / "model").predict(sentences) == written
    assert np.mean(np.concatenate(written) == np.concatenate(read_conllu(dev)[1])) == pytest.approx(accuracy)


def test_chunking(tmp_path, capsys):
    (tmp_path / "corpus").write_text("the DT B-NP\ncat NN I-NP\nsat VB B-VP\n. . O\n\ncats NN B-NP\nsat VB B-VP\n")
    assert chunking.main([str(tmp_path / "corpus")] * 2) == 1
    assert capsys.readouterr().out.startswith("NP the cat\nVP sat\n")


def test_text_classification(shared):
    assert text_classification.main([str(shared / f"data/sst2/stsa.binary.{s}.gz") for s in ("train", "dev")]) > 0.8
