import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from simplednn.relevance import HeatMap

AWKWARD = ["<b>bold</b>", '"&amp;', "\x1b[31mred", "two\nlines\r", "\x9b1m", "\u202eback", "\ud800", "نمی\u200cدانم"]
SHOWN = [*AWKWARD[:2], r"\x1b[31mred", r"two\nlines\r", r"\x9b1m", r"\u202eback", r"\ud800", AWKWARD[-1]]


def test_text_stays_text():
    heat = HeatMap(AWKWARD, np.arange(8) - 3, label="<i>\x07")
    page = ElementTree.fromstring(heat._repr_html_().encode())
    assert [(part.tag, part.text) for part in page.iter()][1:] == [("b", r"<i>\x07:"), *[("span", w) for w in SHOWN]]
    assert re.sub(r"\x1b\[(0|38;5;16;48;5;\d+)m", "", heat.to_ansi()) == " ".join([r"<i>\x07:", *SHOWN])
    assert re.sub(r"\[[+-]\d\.00\]", "", heat.to_text()) == " ".join([r"<i>\x07:", *SHOWN])
    assert heat.words == AWKWARD


def test_colours_follow_sign_and_size():
    heat = HeatMap(["for", "none", "against"], [2, 0, -2])
    assert re.findall("background:#(\\w+)", heat.to_html()) == ["f48c3c", "ffffff", "5aa0e1"]
    assert re.findall(r"48;5;(\d+)m", heat.to_ansi()) == ["208", "231", "74"]
    assert "#ffffff" in HeatMap(["zero"], [0]).to_html()
    assert HeatMap([], []).to_ansi() == ""


def test_print_is_coloured_only_in_a_terminal(monkeypatch, capsys):
    heat = HeatMap(["a", "b"], [1, 2])
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert str(heat) == "a[+1.00] b[+2.00]"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert str(heat) == heat.to_ansi()
    monkeypatch.setenv("NO_COLOR", "1")
    assert str(heat) == heat.to_text()


@pytest.mark.parametrize(
    "words, scores, message",
    [("ab", [1, 2], "list of words"), (["a"], [1, 2], "one score"), (["a"], [np.nan], "finite")],
)
def test_errors(words, scores, message):
    with pytest.raises(ValueError, match=message):
        HeatMap(words, scores)
