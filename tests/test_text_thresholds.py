from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from gputree.core.splits import SPLIT
from gputree.core.thresholds import midpoints, with_residuals
from gputree.tables.schema import Feature
from gputree.text.thresholds import printed_threshold
from gputree.text.values import label_text, name_text, number_text


def printed(low, high, dtype="float64", **feature):
    wide = {"f": "f8", "i": "i8", "u": "u8"}[dtype[0]]
    low, high = (np.array([value], dtype).astype(wide) for value in (low, high))
    split = np.zeros(1, SPLIT)
    split["threshold"], split["residual"] = midpoints(low, high)
    split["low"], split["low_residual"] = with_residuals(low)
    split["high"], split["high_residual"] = with_residuals(high)
    return printed_threshold(Feature("x", dtype=dtype, **feature), split[0]).text


@pytest.mark.parametrize(
    ("low", "high", "dtype", "expected"),
    [
        (348, 375, "float64", "360"),
        (36, 37, "int64", "37"),
        (-0.03, 0.05, "float64", "0"),
        (-1, 0, "int64", "0"),
        (-37, -36, "int64", "-36"),
        (0.09, 0.1, "float64", "0.1"),
        (1 + 36e-6, 1 + 37e-6, "float64", "1.000037"),
        (36e-10, 37e-10, "float64", "3.7e-9"),
        (1.0, np.nextafter(1, 2), "float64", "1.0000000000000002"),
        (0.0, 5e-324, "float64", "5e-324"),
        (1.7e308, np.finfo(float).max, "float64", "1.75e+308"),
        (97, np.inf, "float64", "inf"),
        (-np.inf, 1.25, "float64", "1"),
        (0.7, 0.8, "float32", "0.8"),
        (0.6, 0.7, "float32", "0.65"),
        (2**60 + 36, 2**60 + 37, "int64", str(2**60 + 37)),
        (2**60 - 1, 2**60, "int64", str(2**60)),
        (2**64 - 2, 2**64 - 1, "uint64", str(2**64 - 1)),
        (-(2**63), -(2**63) + 100, "int64", "-9223372036854775800"),
    ],
)
def test_numbers(low, high, dtype, expected):
    assert printed(low, high, dtype) == expected


def test_random_thresholds_separate_and_could_not_be_shorter():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        low = rng.normal() * 10.0 ** rng.integers(-20, 20)
        high = max(low + abs(low) * 10 ** rng.uniform(-16, 0), np.nextafter(low, np.inf))
        text = printed(low, high)
        assert low < float(text) <= high
        _, digits, exponent = Decimal(text).normalize().as_tuple()
        if len(digits) > 1:
            step = Fraction(10) ** (exponent + 1)
            shorter = (Fraction(low) // step + k for k in (0, 1, 2))
            assert not any(low < float(multiple * step) <= high for multiple in shorter)


@pytest.mark.parametrize(
    ("kind", "low", "high", "zone", "expected"),
    [
        ("date", "2024-02-28", "2024-02-29", None, "2024-02-29"),
        ("date", "1999-10-03", "2000-01-02", None, "2000-01-01"),
        ("date", "1899-10-03", "1899-11-02", None, "1899-11-01"),
        ("datetime", "1969-12-30 20:00", "1969-12-31 09:00", None, "1969-12-31"),
        ("datetime", "2024-01-01 08:10", "2024-01-01 09:20", None, "2024-01-01 09:00"),
        ("datetime", "2024-07-05 01:00", "2024-07-05 09:00", "America/New_York", "00:00-04:00"),
        ("datetime", "2024-07-01 17:00", "2024-07-01 19:00", "+05:30", "07-02 00:00+05:30"),
        ("datetime", "2024-07-01 17:10", "2024-07-01 18:10", "Mars/Olympus", "18:00+00:00"),
        ("datetime", "2024-01-01", "2024-01-01 00:00:00.000000001", None, "00:00:00.000000001"),
        ("time", "08:00:01", "08:00:01.2", None, "08:00:01.1"),
        ("duration", "26h", "28h", None, "1 day 3 h"),
        ("duration", "-91min", "-89min", None, "-1 h 30 min"),
        ("duration", "-1s", "1s", None, "0 s"),
        ("duration", "400ms", "600ms", None, "0.5 s"),
    ],
)
def test_times(kind, low, high, zone, expected):
    read = pd.Timestamp if kind.startswith("date") else pd.Timedelta
    text = printed(read(low).value, read(high).value, "int64", kind=kind, unit="ns", time_zone=zone)
    assert text.endswith(expected)


def test_text_that_could_mislead_is_quoted():
    assert [label_text(label) for label in ("New York", 3, True, "a, b", "", "x or y")] == (
        ["New York", "3", "True", "'a, b'", "''", "'x or y'"]
    )
    assert name_text("two\nlines\x1b[2J") == r"'two\nlines\x1b[2J'"


def test_rounded_numbers():
    values = (1175664.2, 42.4712, -0.0, 1.23456e-9, 2e20, 999.96)
    assert list(map(number_text, values)) == ["1175664", "42.47", "0", "1.235e-9", "2e+20", "1000"]
