"""Seeded awkward tables, and the ways two trees must agree."""

from dataclasses import fields

import numpy as np
import pandas as pd


def random_column(rng, n):
    kind = rng.choice(
        ["normal", "float32", "few", "skew", "zeros", "wide", "close", "inf", "time", "byte"]
    )
    if kind == "wide":
        return 2**60 + rng.integers(0, 500, n)
    if kind == "byte":
        return rng.integers(0, 256, n).astype(np.uint8)
    if kind == "time":
        x = np.datetime64("2020-01-01", "ns") + rng.integers(0, 10**15, n)
        return np.where(rng.random(n) < 0.1, np.datetime64("NaT", "ns"), x)
    x = {
        "normal": lambda: rng.normal(size=n),
        "float32": lambda: rng.random(n, np.float32),
        "few": lambda: rng.integers(-2, 3, n).astype(float),
        "skew": lambda: rng.lognormal(0, 8, n),
        "zeros": lambda: rng.exponential(size=n) * (rng.random(n) < 0.3),
        "close": lambda: 1 + rng.integers(0, 400, n) * 2.0**-52,
        "inf": lambda: np.where(
            rng.random(n) < 0.1, rng.choice([-np.inf, np.inf], n), rng.random(n)
        ),
    }[kind]()
    if rng.random() < 0.4:
        x[rng.random(n) < rng.choice([0.02, 0.3, 0.9])] = np.nan
    return x


def random_category(rng, n):
    n_levels = rng.choice([2, 5, 11, 30, 400])
    codes = np.where(rng.random(n) < rng.choice([0, 0.1]), -1, rng.integers(0, n_levels, n))
    labels = [f"v{i:03}" for i in range(n_levels)]
    return pd.Categorical.from_codes(codes, labels, ordered=rng.random() < 0.25)


def random_table(seed, n, n_features=5, n_targets=1, categories=True):
    """Features, targets and weights, with ties, skew and gaps in all of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            f"x{j}": (random_category if categories and rng.random() < 0.3 else random_column)(
                rng, n
            )
            for j in range(n_features)
        }
    )
    X["twin"] = X["x0"]
    ranks = X.apply(lambda c: (c.cat.codes if c.dtype == "category" else c).rank(pct=True))
    signal = np.sin(5 * ranks.fillna(0.9).to_numpy() @ rng.normal(size=(X.shape[1], n_targets)) / 3)
    y = signal + rng.choice([0.05, 1, 20]) * rng.normal(size=signal.shape)
    if rng.random() < 0.3:
        y = y.round()
    y = y * rng.choice([1, 1e-7, 1e5]) if rng.random() < 0.7 else y + 1e6
    weights = [None, None, rng.integers(0, 4, n), rng.lognormal(0, 2, n)][rng.integers(4)]
    return X, y[:, 0] if n_targets == 1 else y, weights


def assert_identical_trees(a, b):
    """Bit for bit."""
    for field in fields(a):
        if field.name != "splits":
            np.testing.assert_array_equal(
                getattr(a, field.name), getattr(b, field.name), field.name
            )
    for name in a.splits.table.dtype.names:
        np.testing.assert_array_equal(a.splits.table[name], b.splits.table[name], name)
    np.testing.assert_array_equal(a.splits.levels, b.splits.levels)


def assert_same_trees(a, b):
    """The same splits, and numbers equal to 1e-9: how a backend agrees with the reference."""
    close = {"gain": 1e-6, "agreement": 1e-9, "adjusted": 1e-6}
    np.testing.assert_array_equal(a.n_rows, b.n_rows)
    for name in a.splits.table.dtype.names:
        ours, theirs = a.splits.table[name], b.splits.table[name]
        if name in close:
            np.testing.assert_allclose(ours, theirs, rtol=close[name], err_msg=name)
        else:
            np.testing.assert_array_equal(ours, theirs, name)
    np.testing.assert_array_equal(a.splits.levels, b.splits.levels)
    spread = np.sqrt(b.sse[0] / b.weight[0])
    np.testing.assert_allclose(a.value, b.value, rtol=1e-12, atol=1e-9 * spread)
    for name in ("weight", "sse"):
        np.testing.assert_allclose(getattr(a, name), getattr(b, name), rtol=1e-9, err_msg=name)


def random_options(seed, n_targets):
    rng = np.random.default_rng([seed, 1])
    return {
        "max_depth": 5,
        "min_samples_split": 2,
        "min_samples_leaf": int(rng.choice([1, 3, 7])),
        "missing": str(rng.choice(["learn", "surrogate"])),
        "n_competitors": int(rng.choice([0, 2])),
        "multiway": bool(rng.random() < 0.2),
        "criterion": "sdr" if n_targets == 1 and rng.random() < 0.25 else "squared_error",
    }


def same_groups(a, b):
    """Whether two labellings divide the rows in the same way."""
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))
