"""Compiled code on disk: one checksummed file per function, so that a damaged or contested cache only costs time.

numba's own cache notices changes to one source file only, shares an index between processes, and fails where nothing
is writable. Here the folder's name covers every kernel file, the compiler's version and the CPU.
"""

import contextlib
import functools
import hashlib
import os
import sys
from pathlib import Path

import llvmlite
import numba

from . import host

_DIGEST_BYTES = hashlib.sha256().digest_size


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@functools.cache
def _folder() -> Path | None:
    here = Path(__file__).parent
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(here.rglob("*.py")))).hexdigest()
    compiler = sys.version, numba.__version__, llvmlite.__version__, numba.config.BOUNDSCHECK, int(numba.config.OPT)
    name = "simplednn-" + digest(sources, compiler, host.CPU_NAME, host.CPU_FEATURES)
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = numba.config.CACHE_DIR and os.path.abspath(numba.config.CACHE_DIR)
    for root in chosen, here / "__pycache__", user:
        if os.path.isabs(root):  # Not so if nothing was chosen, or if there is no home.
            with contextlib.suppress(OSError):
                (folder := Path(root, name)).mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
    return None


def read(name: str) -> bytes | None:
    """What `write` stored under this name, or None if it is missing or damaged."""
    if folder := _folder():
        with contextlib.suppress(OSError):
            stored = (folder / name).read_bytes()
            checksum, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            if checksum == hashlib.sha256(name.encode() + code).digest():
                return code
    return None


def write(name: str, code: bytes) -> None:
    """Store code if the disk allows. A reader that meets a half-written file sees a wrong checksum and compiles."""
    if folder := _folder():
        with contextlib.suppress(OSError):
            (folder / name).write_bytes(hashlib.sha256(name.encode() + code).digest() + code)
