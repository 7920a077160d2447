import gzip
import json
import re

import pytest

from simplednn.nlp.files import lines
from tests.files.samples import SAMPLES, result
from tests.support import run_python

CHANGES = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text[:-1],
    "trailing spaces": lambda text: re.sub("(?m)(?<=.)$", "  ", text),
    "blank lines": lambda text: "\n\n" + text.replace("\n\n", "\n\n\n") + "\n\n",
    "white-space lines": lambda text: " \n" + text.replace("\n\n", "\n\t\n") + " \t\n",
}


@pytest.mark.parametrize("block", [lines.BLOCK, 5])
@pytest.mark.parametrize("name", SAMPLES)
def test_each_reads_as_the_clean_file(file, name, block, monkeypatch):
    read, text = SAMPLES[name]
    clean = result(read, file(text))
    assert len(clean[0]) == len(clean[1]) >= 2
    monkeypatch.setattr(lines, "BLOCK", block)
    for change, apply in CHANGES.items():
        assert result(read, file(apply(text))) == clean, change
    assert result(read, file(gzip.compress(text.encode()), "sample.gz")) == clean
    assert result(read, file(text.encode("utf-16")), encoding="utf-16") == clean


def test_the_locale_does_not_matter(file, tmp_path):
    expected = [list(result(read, file(text, name))) for name, (read, text) in SAMPLES.items()]
    code = """
        import json, sys
        from tests.files.samples import SAMPLES, result
        print(json.dumps([result(read, f"{sys.argv[1]}/{name}") for name, (read, _) in SAMPLES.items()]))
    """
    assert json.loads(run_python(code, tmp_path, LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)) == expected


@pytest.mark.parametrize("name", SAMPLES)
def test_a_cut_off_gzip_file_is_an_error(file, name):
    read, text = SAMPLES[name]
    with pytest.raises(ValueError, match=r"sample\.gz: the gzip data are cut off"):
        read(file(gzip.compress(text.encode())[:-9], "sample.gz"))
