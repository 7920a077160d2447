import csv
import gzip
import os

import numpy as np
import pytest

from simplednn.nlp import read_conll, read_conllu, read_csv, read_fasttext, read_libsvm, write_conllu


def word(number, form, tag="X", head="0"):
    return f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t_\t_\t_\n"


def test_ranges_and_empty_nodes_are_no_words(file):
    lines = [
        ("1-2", "del", "_", "_"),
        (1, "de", "ADP", 3),
        (2, "el", "DET", 3),
        ("2.1", "x", "_", "_"),
        (3, "_", "SYM"),
    ]
    path = file("".join(word(*line) for line in lines))
    assert read_conllu(path) == ([["de", "el", "_"]], [["ADP", "DET", "SYM"]])
    assert read_conllu(path, "head")[1] == [["3", "3", "0"]]


def test_a_hash_is_a_token(file):
    assert read_conllu(file("# text = # x\n" + word(1, "#") + word(2, "#tag")))[0] == [["#", "#tag"]]
    assert read_conll(file("# SYM\n#tag X\n\n#tag X\n# SYM\n"))[0] == [["#", "#tag"], ["#tag", "#"]]


@pytest.mark.parametrize("token", ["\xa0", "a\xa0b", "\x85", "a\x85", "\u2028", "a\u2028b", "\x0c", "New York", '"'])
def test_only_the_separator_splits(file, token):
    assert read_conllu(file(word(1, token) + word(2, "b")))[0] == [[token, "b"]]
    assert read_conll(file(f"{token}\tX\nb\tY\n")) == ([[token, "b"]], [["X", "Y"]])
    if " " not in token:
        assert read_conll(file(f"{token} X\nb Y\n")) == ([[token, "b"]], [["X", "Y"]])
    assert read_csv(file(f"text\tlabel\n{token}\tX\nb\tY\n")) == ([token, "b"], ["X", "Y"])
    assert read_fasttext(file(f"__label__X {token}\n__label__Y b\n")) == ([token, "b"], ["X", "Y"])


def test_any_columns_of_a_conll_file(file):
    path = file("-DOCSTART- -X- O\n\n1 EU  NNP B-ORG\n2 says VBZ O\n".replace("-X-", "-X- -X-"))
    assert read_conll(path, word=1, tag=2) == ([["EU", "says"]], [["NNP", "VBZ"]])


def test_writing_tags_back_changes_nothing_else(file, tmp_path):
    text = "# sent_id = 1\n" + word("1-2", "del", "_") + word(1, "de", "{}", 2) + word(2, "él", "{}") + "\n"
    source = file(text.format("_", "_"))
    write_conllu(tmp_path / "out.gz", [["ADP", "DET"]], source=source)
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == text.format("ADP", "DET")
    write_conllu(source, [np.array([0, 1])], source=source, tag="head")
    assert read_conllu(source, "head") == ([["de", "él"]], [["0", "1"]])


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ([], "tags for 0 sentences"),
        ([["A"]], "1 tags for sentence 0"),
        ([["A", "B", "C"]], "3 tags for sentence 0"),
        (["AB"], "got the string"),
        ([["A", "B\tC"]], "fits no field"),
        ([["A", ""]], "fits no field"),
    ],
)
def test_tags_that_do_not_fit_leave_the_file_as_it_was(file, tags, message):
    path = file(word(1, "a") + word(2, "b"))
    with pytest.raises(ValueError, match=message):
        write_conllu(path, tags, source=path)
    assert read_conllu(path)[1] == [["X", "X"]] and len(list(path.parent.iterdir())) == 1


TEXTS, LABELS = ["Good, very good", 'He said "no"; twice', "two\nlines", "a\tb"], ["pos", "neg", "neg", "pos"]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_table_as_a_spreadsheet_saves_it(tmp_path, delimiter, quoting):
    rows = [["Reviews, 2024", "", ""], ["", "", ""], ["Label", "id", " TEXT "], ["", "", ""]]
    with open(tmp_path / "t", "w", newline="", encoding="utf-8-sig") as out:
        csv.writer(out, delimiter=delimiter, quoting=quoting).writerows(
            rows + [*zip(LABELS, "1234", TEXTS, strict=True)]
        )
    assert read_csv(tmp_path / "t") == (TEXTS, LABELS)


def test_quote_marks_in_a_corpus_tsv_swallow_no_rows(file):
    assert read_csv(file('"a\t1\nb\t2\nc"\t3\n'), 0, 1) == (['"a', "b", 'c"'], ["1", "2", "3"])


def test_fasttext_lines(file):
    path = file("__label__a __label__b some text\nmore x__label__y __label__c\n")
    assert read_fasttext(path, multilabel=True) == (["some text", "more x__label__y"], [["a", "b"], ["c"]])
    assert read_fasttext(file("__label__a\xa0pasted\xa0text\n")) == (["pasted\xa0text"], ["a"])
    assert read_fasttext(file("1 good  film\n"), prefix="") == (["good  film"], ["1"])


def test_libsvm_rows(file):
    x, y = read_libsvm(file("# made by hand\n+1 qid:3 1:0.5 3:-2e1 # a\n-1\n"), 4)
    assert x.to_dense().tolist() == [[0.5, 0, -20, 0], [0] * 4] and y.tolist() == [1, -1] and y.dtype == np.int64
    x, y = read_libsvm(file("0.5 0:0.1\n"), zero_based=True, dtype=np.float64)
    assert x.to_dense().tolist() == [[0.1]] and y.tolist() == [0.5]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_conllu, word(1, "a") + "2 b\n", "line 2: expected 10 fields"),
        (read_conllu, word(1, "a") + word(1, "b"), "line 2: expected word number 2"),
        (read_conllu, word(1, "a", ""), "line 1: the upos field is empty"),
        (read_conll, "a X\nb\n", "line 2: expected 2 fields"),
        (read_conll, "a\n", "line 1: expected words in column 0"),
        (read_conll, b"a X\n\ncaf\xe9 X\n", "line 3: this is not utf-8 text.*encoding="),
        (read_conll, "a X\n".encode("utf-16"), "line 1: this is not utf-8 text"),
        (read_csv, "review,stars\na,1\n", "line 1: found no header .* text= and label="),
        (read_csv, "text,label\na, b,pos\n", "line 2: expected 2 cells.*needs quotes"),
        (read_csv, "text,label\na,\n", "line 2: the label is missing"),
        (read_csv, 'text,label\n"a,pos\nb,neg\n', "line 2: a quoted cell does not end"),
        (read_csv, "text,label,label\n", "line 1: 2 columns are called 'label'"),
        (read_csv, "text,label\na,b\ntext,label\n", "line 3: the header is repeated"),
        (read_fasttext, "__label__a x\ny\n", "line 2: expected a label"),
        (read_fasttext, "__label__a __label__b x\n", "line 1: .*multilabel=True"),
        (read_libsvm, "1 1:1\n1 0:1\n", "line 2: .*zero_based=True"),
        (read_libsvm, "1 2:1 2:1\n", "line 1: expected the indices of a line to rise"),
        (read_libsvm, "1 1:0,5\n", "line 1: expected index:value"),
        (read_libsvm, "1 1:1e39\n", "line 1: expected index:value with a finite value"),
        (read_libsvm, "1,2 1:1\n", "line 1: expected the line to start with one number"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(file, read, content, message):
    with pytest.raises(ValueError, match=f"sample, {message}"):
        read(file(content))


@pytest.mark.parametrize(
    ("read", "name", "options", "count", "tokens"),
    [
        (read_conllu, "ud_english_ewt/en_ewt-ud-test.conllu.gz", {}, 2077, 25094),
        (read_conllu, "ud_uyghur_udt/ug_udt-ud-train.conllu.gz", {}, 1656, 19262),
        (read_conll, "conll2000/test.txt.gz", {}, 2012, 47377),
        (read_conll, "wnut17/wnut17train.conll.gz", {}, 3394, 62730),
        (read_fasttext, "trec/train_5500.label", {"prefix": "", "encoding": "latin-1"}, 5452, None),
        (read_fasttext, "mr/rt-polarity.pos.gz", {"prefix": "", "encoding": "latin-1"}, 5331, None),
        (read_csv, "tabular/penguins_raw.csv", {"text": "comments", "label": "species"}, 344, None),
    ],
)
def test_real_corpora_have_their_published_sizes(shared, read, name, options, count, tokens):
    inputs, labels = read(shared / "data" / name, **options)
    assert len(inputs) == len(labels) == count
    assert tokens is None or sum(map(len, inputs)) == sum(map(len, labels)) == tokens


def test_a_real_treebank_is_written_back_byte_for_byte(shared, tmp_path):
    source = shared / "data/ud_english_ewt/en_ewt-ud-dev.conllu.gz"
    write_conllu(tmp_path / "copy", read_conllu(source)[1], source=source)
    assert (tmp_path / "copy").read_bytes() == gzip.decompress(source.read_bytes())


def test_a_real_libsvm_file_reads_as_in_scikit_learn(shared):
    path = shared / "data/libsvm/heart_scale"
    (x, y), expected = (
        read_libsvm(path, dtype=np.float64),
        pytest.importorskip("sklearn.datasets").load_svmlight_file(path),
    )
    assert np.array_equal(x.to_dense(), expected[0].toarray()) and np.array_equal(y, expected[1])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('text,label\n"he said ""hi""  \nmore",p\n', (['he said "hi"  \nmore'], ["p"])),
        ('text,"Notes\n(optional)",label\ngood,,p\n', (["good"], ["p"])),
        ('text,label,"Notes\n(optional)"\ngood,p,\n', (["good"], ["p"])),
        ('id,"Rater\nname",text,label\n1,Bo,good,p\n', (["good"], ["p"])),
        ('text\tlabel\t"my\nnotes" \ngood\tp\tx\n', (["good"], ["p"])),
        ('Label,"draft\ntext,label\ngood,p\n', (["good"], ["p"])),
        ('text\tlabel\t"note\na\tp\tx\nb\tn\t5"\nc\tp\tz\n', (["a", "b", "c"], ["p", "n", "p"])),
        ('text,label\n5" disk,"p" \n', (['5" disk'], ["p"])),
    ],
)
def test_quotes_that_stay_open_at_the_end_of_a_line(content, expected, tmp_path):
    (tmp_path / "table").write_text(content, "utf-8")
    assert read_csv(tmp_path / "table") == expected


def test_a_trailing_tab_does_not_make_quotes_join_rows(tmp_path):
    (tmp_path / "table").write_text('text\tlabel\n"it is good\tp\nfine\tp\t\nawful"\tn\nok\tp\n', "utf-8")
    with pytest.raises(ValueError, match="line 3: expected 2 cells"):
        read_csv(tmp_path / "table")


def test_joined_files_may_each_start_with_a_byte_order_mark(tmp_path):
    (path := tmp_path / "corpus").write_text("\ufeffpos a\n\ufeffpos b\n", "utf-8")
    assert read_fasttext(path, prefix="")[1] == ["pos", "pos"]
    path.write_text("a X\n\ufeff Y\n", "utf-8")
    assert read_conll(path)[0] == [["a", "\ufeff"]]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="pipes have no paths here")
def test_the_source_of_a_retagged_copy_may_be_a_pipe(tmp_path):
    reading, writing = os.pipe()
    os.write(writing, b"1\tword" + b"\t_" * 8 + b"\n")
    os.close(writing)
    write_conllu(tmp_path / "out", [["N"]], source=f"/dev/fd/{reading}")
    os.close(reading)
    assert read_conllu(tmp_path / "out") == ([["word"]], [["N"]])


@pytest.mark.parametrize("block", [1, 30])
def test_sentences_and_line_numbers_run_on_from_block_to_block(block, tmp_path, monkeypatch):
    monkeypatch.setattr("simplednn.nlp.files.lines.BLOCK", block)
    words, path = [["a", "bé", "c"], ["d"], ["e", "f"]], tmp_path / "corpus"
    for read, line in (read_conllu, "{}\t{}\t_\tN" + "\t_" * 6 + "\n"), (read_conll, "{1} N\n"):
        text = "\n".join("".join(line.format(*pair) for pair in enumerate(one, 1)) for one in words)
        path.write_text(text, "utf-8")
        assert read(path) == (words, [["N"] * len(one) for one in words])
        path.write_text(text + "broken\n", "utf-8")
        with pytest.raises(ValueError, match="line 9: expected"):
            read(path)
