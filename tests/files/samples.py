"""A small clean file for each text reader."""

from simplednn.nlp import WordVectors, load_vectors, read_conll, read_conllu, read_csv, read_fasttext, read_libsvm

_WORD = "{}\t{}\t_\t{}\t_\t_\t0\t_\t_\t_\n"
SAMPLES = {
    "conllu": (
        read_conllu,
        _WORD.format(1, "Café", "NOUN") + _WORD.format(2, "!", "PUNCT") + "\n# text = я\n" + _WORD.format(1, "я", "X"),
    ),
    "conll": (read_conll, "Café NN B-NP\n! . O\n\nя PRP B-NP\n"),
    "conll with tabs": (read_conll, "New York\tB-LOC\n!\tO\n\nя\tO\n"),
    "csv": (read_csv, 'label,text\npos,"Café, ""bar"""\nneg,я\n'),
    "tsv": (read_csv, "text\tlabel\nCafé, bar\tpos\nя\tneg\n"),
    "fasttext": (read_fasttext, "__label__pos Café, bar\n__label__neg я\n"),
    "libsvm": (read_libsvm, "+1 1:0.5 3:-2e-1\n-1 qid:2 2:7 # note\n"),
    "glove": (load_vectors, "café 0.5 -1e-2\nя 3 4\n. . . 5 6\n"),
    "word2vec": (load_vectors, "2 2\ncafé 0.5 -1e-2\nя 3 4\n"),
}


def result(read, path, **options):
    """What a reader gives, as two lists."""
    got = read(path, **options)
    if isinstance(got, WordVectors):
        return list(got), got.vectors.tolist()
    return (got[0].to_dense().tolist(), got[1].tolist()) if read is read_libsvm else got
