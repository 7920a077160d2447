import numpy as np
import pytest

from examples import bert_fill_in, bert_fine_tuning, bert_pretraining, han_classifier, pointer_sort

FILLERS = ["the", "a", "film", "plot", "cast", "is", "was", "and", "with", "of", "it", "this"]


def planted_files(folder, rng, counts, words):
    """Three files of documents, in each of which one word tells the label. Returns them and the last file's words."""
    paths = []
    for name, count in zip(["train", "dev", "test"], counts, strict=True):
        lines, planted = [], []
        for label in rng.integers(2, size=count):
            clauses = [rng.choice(FILLERS, rng.integers(2, 6)).tolist() for _ in range(rng.integers(1, 4))]
            planted.append(rng.choice(words[label]))
            clause = clauses[rng.integers(len(clauses))]
            clause[rng.integers(len(clause))] = planted[-1]
            lines.append(f"{label} " + " . ".join(map(" ".join, clauses)))
        (folder / name).write_text("\n".join(lines))
        paths.append(str(folder / name))
    return paths, planted


def sst2(shared):
    return [str(shared / f"data/sst2/stsa.binary.{split}.gz") for split in ("train", "dev", "test")]


def test_han_finds_a_planted_word(tmp_path, rng):
    files, planted = planted_files(tmp_path, rng, (1500, 100, 200), [["dull"], ["superb"]])
    accuracy, best = han_classifier.main(files)
    assert accuracy > 0.98 and np.mean(np.array(best) == planted) > 0.9  # One of about seven words.


def test_pointer_network_sorts():
    assert pointer_sort.main(["--longest", "5", "--steps", "500"]) > 0.85


def test_pretraining_learns_from_context(tmp_path, rng):
    """Each sentence counts up from a random number, so only its neighbours tell a hidden word."""
    for name in "train", "test":
        starts, rest = rng.integers(12, size=500), "\t_" * 8 + "\n"
        sentences = ["".join(f"{i}\t{(start + i) % 12}{rest}" for i in range(1, 7)) for start in starts]
        (tmp_path / name).write_text("\n".join(sentences))
    accuracy, baseline = bert_pretraining.main([str(tmp_path / "train"), str(tmp_path / "test"), "--epochs", "40"])
    assert accuracy > 0.9 and baseline < 0.2


def test_fine_tuning(minilm, tmp_path, rng):
    files, _ = planted_files(tmp_path, rng, (640, 32, 100), [["dull", "awful"], ["superb", "great"]])
    assert bert_fine_tuning.main([*files, "--blocks", "1", "--epochs", "1"]) > 0.9


@pytest.mark.long
def test_han_on_sst2(shared):
    assert han_classifier.main(sst2(shared))[0] > 0.79


@pytest.mark.long
def test_fine_tuning_on_sst2(minilm, shared):
    assert bert_fine_tuning.main(sst2(shared)) > 0.87


@pytest.mark.long
def test_filling_in(bert_base):
    assert bert_fill_in.main(["The capital of France is [MASK].", "--model", bert_base]) == ["paris"]
