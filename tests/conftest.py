import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import simplednn

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
# A shell starts background jobs with Ctrl-C ignored, and the tests of interrupts need it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _seeded():
    simplednn.seed(0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared():
    """The folder with third-party corpora (data/) and expected values (vectors/), which the project does not ship."""
    folder = os.environ.get("SIMPLEDNN_SHARED")
    if not folder:
        pytest.skip("SIMPLEDNN_SHARED is not set to a folder with third-party data/ and vectors/")
    return Path(folder)


@pytest.fixture(scope="session")
def torch():
    module = pytest.importorskip("torch", reason="PyTorch is not installed")
    module.set_num_threads(1)
    return module
