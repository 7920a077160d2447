"""Tags that mark spans, such as "B-PER": their parts, and which may follow which."""

import functools
from collections.abc import Sequence

import numpy as np

# Begin, inside, end and single, also as BILOU and BMES spell them.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}


def is_span_tag(tag: object) -> bool:
    return isinstance(tag, str) and (tag == "O" or (tag[:1] in _ROLES and tag[1:2] in ("", "-", "_")))


@functools.lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """A tag's role (one of B, I, O, E and S) and its type: "B-PER" gives ("B", "PER")."""
    if not is_span_tag(tag):
        raise ValueError(f"expected span tags such as 'O', 'B-PER', 'I-PER', 'E-PER' or 'S-PER', got {tag!r}")
    return _ROLES.get(tag[0], "O"), tag[2:]


def allowed_moves(tags: Sequence[str], scheme: str) -> np.ndarray:
    """Whether tag j may follow tag i. The start and the end of a sequence, which come last, count as O."""
    if scheme not in ("BIO", "BIOES"):
        raise ValueError(f'constraints must be "BIO", "BIOES" or None, got {scheme!r}')
    roles, kinds = np.array([split_tag(tag) for tag in [*tags, "O"]]).T
    if foreign := [tag for tag, role in zip(tags, roles, strict=False) if role not in scheme]:
        raise ValueError(f'expected {scheme} tags such as "O" and "B-PER", got {foreign[0]!r}')
    is_open, goes_on = np.isin(roles, ["B", "I"])[:, None], np.isin(roles, ["I", "E"])
    may_begin = ~is_open if scheme == "BIOES" else True
    return np.where(goes_on, is_open & (kinds[:, None] == kinds), may_begin)
