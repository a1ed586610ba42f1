import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of real data and other packages' answers, which a plain clone lacks."""
    folder = os.environ.get("GPUTREE_REFERENCE")
    if not folder:
        pytest.skip("GPUTREE_REFERENCE is not set")
    return Path(folder)
