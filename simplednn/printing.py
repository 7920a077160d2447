"""Users' text on a screen."""

import re
from typing import Any

# Control characters, line breaks, what reorders the text around it, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: Any) -> str:
    r"""A text with whatever could steer a terminal spelled out, as in \x1b."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))
