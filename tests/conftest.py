import gc
import os
import signal
from pathlib import Path

import pytest

# Compiling makes millions of lasting objects, which the collector would walk again and again.
gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c():
    """A shell starts background jobs with SIGINT ignored, which would hang the tests of Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference():
    """The folder of real data and other packages' answers, which a plain clone lacks."""
    folder = os.environ.get("GPUTREE_REFERENCE")
    if not folder:
        pytest.skip("GPUTREE_REFERENCE is not set")
    return Path(folder)
