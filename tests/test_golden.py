"""Parity with rpart on generated tables, which a plain clone can check."""

from functools import cache
from pathlib import Path

import pytest

from tests.parity import BACKENDS
from tests.rpart_case import FIELDS, RpartCase

FOLDER = Path(__file__).parent / "golden"
load_case = cache(RpartCase)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", ["numbers", "categories", "gaps_and_weights"])
def test_matches_rpart(name, backend, field):
    getattr(load_case(FOLDER / f"{name}.json", FOLDER, backend), f"check_{field}")()
