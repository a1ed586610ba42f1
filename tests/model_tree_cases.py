"""Seeded tables for the tests of model trees."""

import numpy as np
import pandas as pd


def rmse(predicted, y):
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


def coarse_table(n, seed=0):
    """Few distinct values, so that bins hide no cut. Column 3 is a category; some cells lack."""
    random = np.random.default_rng(seed)
    X = random.integers(-20, 21, (n, 4)) / 10
    X[:, 3] = random.integers(0, 5, n)
    y = np.where(X[:, 0] > 0.35, 2 * X[:, 1], 1 - X[:, 1]) + np.isin(X[:, 3], (1, 4)) * 2 * X[:, 2]
    X[random.random(X.shape) < 0.03] = np.nan
    w = random.exponential(size=n) * (random.random(n) > 0.05)
    return X, y + random.normal(0, 0.2, n), w


def raw_frame(n, seed=0):
    """Numbers, text, an ordered category and dates, with missing values."""
    random = np.random.default_rng(seed)
    area, age = random.lognormal(4, 0.5, n), random.integers(0, 80, n)
    town, grade = random.choice(list("abcdef"), n), random.integers(0, 3, n)
    day = random.integers(0, 700, n)
    y = area * np.where(town < "c", 3, 1) - np.minimum(age, 30) + 15 * grade + day / 20
    frame = pd.DataFrame(
        {
            "area": np.where(random.random(n) < 0.05, np.nan, area),
            "age": age,
            "town": np.where(random.random(n) < 0.05, None, town.astype(object)),
            "grade": pd.Categorical.from_codes(grade, ["low", "mid", "top"], ordered=True),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
        }
    )
    return frame, pd.Series(y + random.normal(0, 3, n), name="price")
