"""One regression tree from each library, at its fastest. Each returns a function that predicts."""

import copy
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gputree import RegressionTree

Predict = Callable[[Any], Any]

# Bins from a small sample cut the boosters' default time by a third to a half.
SAMPLE = 16_384


def gputree(X: Any, y: Any, depth: int | None = 10, backend: str = "cpu") -> Predict:
    return RegressionTree(max_depth=depth, cp=0, backend=backend).fit(X, y).predict


def scikit_learn(X: Any, y: Any, depth: int | None = 10) -> Predict:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_depth=depth, min_samples_split=20, min_samples_leaf=7)
    return tree.fit(X, y).predict


def xgboost(X: Any, y: Any, device: str = "cpu", kinds: list[str] | None = None) -> Predict:
    import xgboost as xgb

    options = {"max_depth": 10, "min_child_weight": 7, "reg_lambda": 0, "eta": 1, "device": device}
    if y.ndim == 2:
        options["multi_strategy"] = "multi_output_tree"
    matrix = partial(xgb.QuantileDMatrix, enable_categorical=True, feature_types=kinds)
    table = matrix(X, y, ref=matrix(copy.copy(X[:: max(1, len(y) // SAMPLE)])))
    return xgb.train(options, table, 1).inplace_predict


def lightgbm(X: Any, y: Any, layout: str) -> Predict:
    import lightgbm as lgb

    options = {"max_depth": 10, "num_leaves": 1024, "min_data_in_leaf": 7, "learning_rate": 1}
    options |= {"verbose": -1, "bin_construct_sample_cnt": SAMPLE, f"force_{layout}_wise": True}
    return lgb.train(options, lgb.Dataset(X, y, params=options), 1).predict


BOOSTERS: dict[str, Callable[[Any, Any], Predict]] = {
    "XGBoost": xgboost,
    "LightGBM by columns": lambda X, y: lightgbm(X, y, "col"),
    "LightGBM by rows": lambda X, y: lightgbm(X, y, "row"),
}


def rpart_seconds(table: Any, y: Any, control: str, times: int = 1) -> float | None:
    """R's own mean time for `rpart(y ~ ., control)` on a data frame; None without R."""
    if not shutil.which("Rscript"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        table.assign(y=y).to_csv(Path(folder) / "table.csv", index=False)
        script = (
            'library(rpart); d <- read.csv("table.csv", stringsAsFactors=TRUE); '
            f"control <- rpart.control({control}); "
            f"cat(system.time(for (i in 1:{times}) rpart(y ~ ., d, control=control))[[3]])"
        )
        printed = subprocess.check_output(["Rscript", "-e", script], cwd=folder, text=True)
    return float(re.findall(r"[\d.]+", printed)[-1]) / times
