import copy
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import simplednn
from simplednn.nlp import Vocabulary, WordVectors, load_vectors, store_vectors, write_vectors

reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def table(vectors):
    return [(word, vectors[word].tolist()) for word in vectors]


def test_the_vector_is_the_last_fields(file, tmp_path):
    vectors = load_vectors(file("a 1 2\n. . . 0.5 0.25\nroute 66 3 4\n  5 6\n\xa0 7 8\n"))
    assert table(vectors) == [
        ("a", [1, 2]),
        (". . .", [0.5, 0.25]),
        ("route 66", [3, 4]),
        (" ", [5, 6]),
        ("\xa0", [7, 8]),
    ]
    write_vectors(tmp_path / "copy", vectors)
    assert table(load_vectors(tmp_path / "copy")) == table(vectors)


@pytest.mark.parametrize("header", ["", "3 2\n"])
@pytest.mark.parametrize("end", ["\n", " \n"])
def test_no_flag_is_needed_and_the_first_entry_wins(file, header, end):
    vectors = load_vectors(file(header + end.join(["2010 0.5 0.25", "2010 9 9", "b 3 4", ""])))
    assert table(vectors) == [("2010", [0.5, 0.25]), ("b", [3, 4])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 3\n", "line 2: expected a word and 2 numbers"),
        ("a 1 2\nb 0.3 0.4 0.5\n", "line 2: expected 2 numbers, got more"),
        ("a 1 2\nb nan 4\n", "line 2: expected a word and 2 finite numbers"),
        ("a 0,5 1,5\n", "line 1: expected `count size`, or a word and its numbers"),
        ("3 2\na 1 2\nb 3 4\n", "line 3: the file ends after 2 vectors, but its header promises 3"),
        ("1 2\na 1 2\nb 3 4\n", "line 3: the header promises 1 vectors, but there are more"),
        (b"a 1 2\ncaf\xe9 3 4\n", "line 2: this is not utf-8 text.*encoding="),
        (b"2 1\na \0\0\x80?b \0\0", "vector 2: the file ends after 1 vectors"),
        (b"1 1\n\xe9 \0\0\x80?", "vector 1: this is not utf-8 text"),
        (b"1 1\na \0\0\xc0\x7f", "vector 1: the vector of 'a' is not finite"),
    ],
)
def test_a_broken_file_is_an_error_with_the_position(file, content, message):
    with pytest.raises(ValueError, match=f"sample, {message}"):
        load_vectors(file(content))


def test_missing_words_are_reported_and_start_random(rng):
    vectors = WordVectors(["a", "b", "unused"], rng.normal(0, 3, (3, 500)))
    vocabulary = Vocabulary([["a", "a", "B", "c"]])
    layer, coverage = vectors.embedding(vocabulary)
    assert coverage == (1, ["B", "c"], 0.5) and str(coverage) == "1 of 3 words found (50.0% of tokens), 2 missing"
    a, c, null = layer([vocabulary.ids(["a", "c", None])])[0]
    assert np.array_equal(a, vectors["a"]) and 2.5 < c.std() < 3.5 and not null.any()
    layer, coverage = vectors.embedding(vocabulary, lowercase=True)
    assert coverage.missing == ["c"] and np.array_equal(layer.weight.value[vocabulary["B"]], vectors["b"])


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_binary_with_or_without_a_newline_after_each_vector(file, end):
    awkward = np.frombuffer(b"\n \n?", "<f4").item()
    content = b"2 2\n" + end.join(
        ["я ".encode() + struct.pack("<2f", awkward, 1), b"b " + struct.pack("<2f", 2, 3), b""]
    )
    assert table(load_vectors(file(content))) == [("я", [awkward, 1]), ("b", [2, 3])]


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz", "v.bin", "v.bin.gz", "store"])
def test_each_format_round_trips_and_takes_a_limit_and_a_filter(tmp_path, rng, name):
    numbers = rng.normal(size=(3000, 30)) * 10.0 ** rng.integers(-44, 37, (3000, 30))
    vectors, path = WordVectors([f"é{i}" for i in range(3000)], numbers), tmp_path / name
    store_vectors(path, source=vectors) if name == "store" else write_vectors(path, vectors)
    assert table(load_vectors(path)) == table(vectors)
    assert table(load_vectors(path, limit=2500)) == table(vectors)[:2500]
    assert table(load_vectors(path, vocabulary=Vocabulary([["é2999", "x", "é1"]]))) == table(vectors)[1::2998]
    assert load_vectors(path, vocabulary=[]).vectors.shape == (0, 30)


@reusing_files
@given(st.lists(st.text(" \t\n\ufeff\xa0.1e-a", max_size=4), unique=True, max_size=3), st.integers(1, 2), st.booleans())
def test_what_is_written_reads_back(tmp_path, words, size, binary):
    vectors = WordVectors(words, np.ones((len(words), size)))
    assert table(store_vectors(tmp_path / "store", source=vectors)) == table(vectors)
    try:
        write_vectors(tmp_path / "v", vectors, binary=binary)
    except ValueError as error:
        assert "cannot hold the word" in str(error)
    else:
        assert table(load_vectors(tmp_path / "v")) == table(vectors)


@reusing_files
@given(
    st.lists(
        st.from_regex(r"[-+]?([0-9]{1,25}\.?|[0-9]{0,3}\.[0-9]{1,25})([eE](-[0-9]{1,3}|\+?[0-9]))?", fullmatch=True)
    )
)
def test_numbers_are_read_as_python_reads_them(file, numbers):
    vectors = load_vectors(file(f"a 0.5 {' '.join(numbers)}\n"))
    assert vectors["a"][1:].tolist() == [float(np.float32(float(number))) for number in numbers]


def test_nearest_words_by_cosine():
    vectors = WordVectors(["a", "b", "zero", "c"], [[1, 0], [30, 40], [0, 0], [-2, 0]])
    assert vectors.nearest("a") == [("b", pytest.approx(0.6)), ("zero", 0), ("c", -1)]
    assert vectors.nearest(vectors["c"] * 5, 1) == [("c", 1)]
    with pytest.raises(ValueError, match="vector of 2 finite numbers"):
        vectors.nearest([1, 2, 3])


def test_a_store_is_made_and_used_without_memory_for_its_table(tmp_path, rng):
    vectors = WordVectors(map(str, range(8000)), rng.random((8000, 1000), np.float32))
    write_vectors(tmp_path / "v.bin", vectors)
    tracemalloc.start()
    store_vectors(tmp_path / "store", source=tmp_path / "v.bin")
    stored = load_vectors(tmp_path / "store")
    nearest, coverage = stored.nearest("7"), stored.embedding(Vocabulary([["7"]]))[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.vectors.nbytes / 4 and nearest == vectors.nearest("7") and coverage.found == 1


def test_a_store_grows_is_saved_and_refuses_damage(tmp_path, file):
    path = tmp_path / "store"
    store_vectors(path, source=WordVectors(["a"], [[1]]))
    stored = store_vectors(path, source=[path, WordVectors(["b", "a"], [[2], [3]])])
    simplednn.save(stored, tmp_path / "saved")
    assert table(simplednn.load(tmp_path / "saved")) == table(copy.deepcopy(stored)) == [("a", [1]), ("b", [2])]
    with pytest.raises(ValueError, match="cut off"):
        load_vectors(file(path.read_bytes()[:-1]))


@pytest.mark.parametrize(
    ("name", "shape", "encoding", "checksum"),
    [
        ("word2vec_pre_kv_c", (1750, 10), "utf-8", 0xF5CC02D8),
        ("EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", (20, 300), "utf-8", 0xC4624866),
        ("euclidean_vectors.bin", (2747, 10), "utf-8", 0x97557281),
        ("poincare_vectors.bin", (1182, 10), "utf-8", 0xC6719B8D),
        ("test_glove.txt", (76, 50), "utf-8", 0x92181EC1),
        ("lee_fasttext.vec", (1762, 10), "utf-8", 0xCE8A67C9),
        ("crime-and-punishment.vec", (291, 5), "utf-8", 0xC022888A),
        ("pang_lee_polarity_fasttext.vec.gz", (1694, 100), "latin-1", 0x717326DC),
    ],
)
def test_real_files_read_as_in_gensim(shared, name, shape, encoding, checksum):
    """The checksums are of the words and vectors that gensim 4.4 reads, which has no build for our Python."""
    vectors = load_vectors(shared / "data/vectors" / name, encoding=encoding)
    assert vectors.vectors.shape == shape
    assert zlib.crc32("\n".join(vectors).encode() + vectors.vectors.tobytes()) == checksum


@pytest.mark.parametrize("choice", [{"limit": 1}, {"vocabulary": ["d"]}])
def test_adding_some_words_to_a_store_keeps_all_that_it_has(choice, tmp_path):
    store_vectors(path := tmp_path / "store", source=WordVectors("abc", np.eye(3)))
    assert store_vectors(path, source=[path, WordVectors("def", np.eye(3))], **choice).words == tuple("abcd")
