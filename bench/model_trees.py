"""Model trees beside Cubist: held-out error on real tables, and speed.

With GPUTREE_REFERENCE set, the eight tables of its cubist/accuracy.json are scored against the
errors recorded there. The method's constants were chosen on those. None was set from FURTHER,
which are scored against PyPI's `cubist`, run here.
"""

import hashlib
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.tables import _rdataset, friedman
from bench.timing import gpu_name, measure, versus
from gputree import ModelTree

MODES: dict[str, tuple[dict[str, Any], float]] = {
    "cubist_c1": ({"n_committees": 1}, 0.92),
    "cubist_c10": ({"n_committees": 10}, 0.95),
    "cubist_c10_n5": ({"n_committees": 10, "n_neighbors": 5}, 0.95),
}
# Package, table, target, and the columns left out: identifiers, and others that give the target.
FURTHER = [
    ("MASS", "Boston", "medv", []),
    ("ISLR", "Auto", "mpg", ["name"]),
    ("ISLR", "College", "Apps", []),
    ("ISLR", "Carseats", "Sales", []),
    ("ISLR", "Wage", "logwage", ["wage", "region"]),
    ("ISLR", "Credit", "Balance", ["ID"]),
    ("modeldata", "Sacramento", "price", []),
    ("AER", "HousePrices", "price", []),
    ("mosaicData", "SaratogaHouses", "price", []),
    ("datasets", "quakes", "mag", []),
    ("datasets", "airquality", "Ozone", []),
    ("carData", "SLID", "wages", []),
]


def run() -> list[dict]:
    rows = []
    if folder := os.environ.get("GPUTREE_REFERENCE"):
        rows += with_means("reference tables", list(reference_scores(Path(folder))), True)
    rows += with_means("further tables", list(further_scores()), False)
    return rows + list(speeds())


def reference_scores(folder: Path, modes: Iterable[str] = MODES) -> Iterator[dict]:
    for case in json.loads((folder / "cubist" / "accuracy.json").read_text())["datasets"]:
        frame = _rdataset(case["package"], case["item"])
        frame = frame[frame[case["target"]].notna()]
        X = frame[case["features"]].astype(dict.fromkeys(case["categorical"], "category"))
        y = frame[case["target"]].to_numpy(float)
        if len(y) != case["rows"]:
            raise ValueError(f"{case['item']} has {len(y):,} rows, not {case['rows']:,}.")
        for mode in modes:
            ours = held_out_rmse(partial(ModelTree, **MODES[mode][0]), X, y)
            yield _score(case["item"], mode, ours, case["scores"][mode]["rmse"])


def further_scores() -> Iterator[dict]:
    for package, item, target, left_out in FURTHER:
        frame = _rdataset(package, item)
        frame = frame[frame[target].notna()].reset_index(drop=True)
        X = frame.drop(columns=[target, *left_out, "rownames"], errors="ignore")
        y = frame[target].to_numpy(float)
        for mode, (options, _) in MODES.items():
            ours = held_out_rmse(partial(ModelTree, **options), X, y)
            yield _score(item, mode, ours, held_out_rmse(partial(FrameCubist, **options), X, y))


def held_out_rmse(make: Callable[[], Any], X: Any, y: np.ndarray) -> float:
    """Pooled over five folds, which follow the hashes of the row numbers."""
    order = np.argsort([hashlib.sha256(str(row).encode()).hexdigest() for row in range(len(y))])
    folds, predicted = order.argsort() % 5, np.empty(len(y))
    for fold in range(5):
        held = folds == fold
        with warnings.catch_warnings(action="ignore"):
            predicted[held] = make().fit(X[~held], y[~held]).predict(X[held])
    return float(np.sqrt(np.mean((predicted - y) ** 2)))


def with_means(name: str, scores: list[dict], has_target: bool) -> list[dict]:
    """The scores, then the geometric mean of each mode's ratios."""
    means = []
    for mode, (_, target) in MODES.items():
        ratio = float(np.exp(np.mean([np.log(s["ratio"]) for s in scores if s["peer"] == mode])))
        goal = {"target": target, "met": ratio <= target} if has_target else {}
        means.append({"work": f"{name}, geometric mean", "peer": mode, "ratio": ratio} | goal)
    return scores + means


def speeds() -> Iterator[dict]:
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    X, y = friedman(110_000, 20)
    X, y, new, truth = X[:100_000], y[:100_000], X[100_000:], y[100_000:]
    for n in (1, 10):
        work, peer = f"100k x 20, n_committees={n}", measure(partial(_cubist(n).fit, X, y))
        peer_use = measure(partial(peer.result.predict, new))
        for backend, target in [("cpu", 30), ("cuda", 200)][: 2 if gpu_name() else 1]:
            model = ModelTree(n_committees=n, backend=backend).fit(X, y)
            seconds = measure(partial(model.fit, X, y)).seconds
            use = measure(partial(model.predict, new))
            errors = [np.sqrt(np.mean((each.result - truth) ** 2)) for each in (use, peer_use)]
            row = versus(f"fit {work}, {backend}", seconds, "cubist", peer.seconds, target)
            yield row | {"rmse": float(errors[0]), "peer_rmse": float(errors[1])}
            if backend == "cpu":
                yield versus(f"predict 10k, {work}", use.seconds, "cubist", peer_use.seconds, 50)
    for n_rows in (1_000_000, 10_000_000) if gpu_name() else (250_000, 1_000_000):
        model = ModelTree(backend="cuda" if gpu_name() else "cpu")
        seconds = measure(partial(model.fit, *friedman(n_rows, 50))).seconds
        yield {"work": f"fit {n_rows:,} x 50, {model.backend_}", "seconds": seconds}


class FrameCubist:
    """Cubist fails on unseen labels and on some punctuation, so it gets plain names and labels.

    A label that is missing or unseen becomes the commonest, as its own missing values do.
    """

    def __init__(self, **options: Any) -> None:
        self._model = _cubist(**options)

    def fit(self, X: Any, y: np.ndarray) -> "FrameCubist":
        self._labels = {
            name: X[name].value_counts().index for name in X.select_dtypes(exclude="number")
        }
        self._model.fit(self._plain(X), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._model.predict(self._plain(X))

    def _plain(self, X: Any) -> Any:
        plain = X.reset_index(drop=True)
        for name, labels in self._labels.items():
            codes = labels.get_indexer(X[name]).clip(0)
            plain[name] = np.array([f"v{code}" for code in codes], object)
        return plain.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)


def _cubist(n_committees: int, n_neighbors: int | None = None) -> Any:
    """With the defaults of the R package."""
    from cubist import Cubist

    options = {"n_rules": 100, "extrapolation": 1.0, "random_state": 0}
    return Cubist(n_committees=n_committees, neighbors=n_neighbors, **options)


def _score(table: str, mode: str, ours: float, theirs: float) -> dict:
    return {"work": table, "peer": mode, "rmse": ours, "peer_rmse": theirs, "ratio": ours / theirs}
