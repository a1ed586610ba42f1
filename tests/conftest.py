import os
import signal
from pathlib import Path

import pytest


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
