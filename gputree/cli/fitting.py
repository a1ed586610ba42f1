"""From options to a fitted estimator, here or on a server."""

import re
from contextlib import ExitStack
from typing import Any

import gputree
from gputree.cli.datasets import Dataset
from gputree.cli.options import FoldOptions, flag, given
from gputree.cli.terminal import working


def make_estimator(model: str, options: dict[str, Any], folding: FoldOptions, seed: int) -> Any:
    """Its options are checked now, before a large file is read."""
    if folding.cv is not None and folding.folds:
        raise ValueError("Give --cv or --folds, not both.")
    if isinstance(folding.cv, int) and folding.cv < 2:
        raise ValueError(f"--cv must be at least 2, not {folding.cv}.")
    options |= {k: value for k, value in given(folding).items() if k not in ("groups", "folds")}
    if folding.folds:
        options["cv"] = None
    name = "RegressionTreeCV" if "cv" in options else "RegressionTree"
    estimator = getattr(gputree, "ModelTree" if model == "model-tree" else name)()
    known = estimator.get_params()
    for option in options:
        if option not in known and model == "model-tree":
            raise ValueError(f"{flag(option)} does not go with --model model-tree.")
        if option not in known:
            needed = "--cv" if hasattr(folding, option) else "--model model-tree"
            raise ValueError(f"{flag(option)} needs {needed}.")
    estimator.set_params(**options, **({"random_state": seed} if "random_state" in known else {}))
    try:
        estimator.check_options()
        estimator.placement()
    except ValueError as error:
        message = re.sub(
            r"^\w+", lambda word: flag(word[0]) if word[0] in known else word[0], str(error)
        )
        raise ValueError(message.replace("None or ", "")) from None
    return estimator


def fit_estimator(
    estimator: Any,
    train: Dataset,
    folding: FoldOptions,
    server: str | None,
    machine: dict[str, Any],
) -> None:
    if train.categorical:
        estimator.set_params(categorical_features=list(train.categorical))
    if folding.cv == "loo":
        estimator.set_params(cv=max(train.X.num_rows, 2))
    if train.folds is not None:
        estimator.set_params(cv=train.folds)
    extra = {"groups": train.groups} if folding.cv else {}
    with working("Fitting") as progress, ExitStack() as stack:
        data: tuple = (train.X, train.y, train.weights)
        if server:
            data = (stack.enter_context(open_search(train, server, machine)),)
        estimator.fit(*data, progress=progress, **extra)


def open_search(train: Dataset, server: str | None, options: dict[str, Any]) -> Any:
    return gputree.SplitSearch(
        train.X,
        train.y,
        train.weights,
        server=server,
        categorical_features=train.categorical,
        **options,
    )
