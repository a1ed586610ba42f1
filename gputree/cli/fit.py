"""gputree fit"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import gputree
from gputree.cli import options as defaults
from gputree.cli.options import (
    ColumnOptions,
    FileOptions,
    FoldOptions,
    GrowthOptions,
    MachineOptions,
    ModelTreeOptions,
    Out,
    SplitOptions,
    flag,
    given,
)
from gputree.cli.outputs import check_paths
from gputree.cli.terminal import note, working

if TYPE_CHECKING:
    from gputree.cli.datasets import Dataset


def fit(
    data: Path,
    /,
    *,
    out: Out = None,
    report: Path | None = None,
    model: Literal["tree", "model-tree"] = "tree",
    n_leaves: int | None = None,
    test: Path | None = None,
    holdout: float | None = None,
    indicators: bool = False,
    n_permutations: int = 999,
    seed: Annotated[int, Parameter(alias="--random-state")] = 0,
    columns: ColumnOptions = defaults.COLUMNS,
    splitting: SplitOptions = defaults.SPLITTING,
    growth: GrowthOptions = defaults.GROWTH,
    folding: FoldOptions = defaults.FOLDING,
    linear: ModelTreeOptions = defaults.LINEAR,
    reading: FileOptions = defaults.READING,
    machine: MachineOptions = defaults.MACHINE,
) -> None:
    """Fit a tree to a table and print it.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet or Excel file, a folder of Parquet files, or - for standard input.
    out
        Save the model in this file.
    report
        Write an HTML report to this file.
    model
        A mean in each leaf (the default), or a linear model.
    n_leaves
        Prune to the largest subtree with at most this many leaves.
    test
        Score the model on this file, beside a linear model.
    holdout
        Keep this share of the rows out of the fit, and score on them instead.
    indicators
        Print each target's indicator value for the leaves.
    n_permutations
        Shuffles behind the indicators' p-values. Default 999.
    seed
        The seed of the folds, the holdout and the shuffles. Default 0.
    """
    check_paths([data, test, columns.responses], out=out, report=report)
    if holdout is not None and (test or not 0 < holdout < 1):
        raise ValueError(
            "--holdout takes a share between 0 and 1, such as 0.2, in place of --test."
        )
    for name, value, least in (
        ("n_leaves", n_leaves, 1),
        ("n_permutations", n_permutations, 0),
        ("seed", seed, 0),
    ):
        if value is not None and value < least:
            raise ValueError(f"{flag(name)} must be at least {least}, not {value}.")
    if model == "model-tree" and (n_leaves or indicators):
        raise ValueError("--n-leaves and --indicators do not go with --model model-tree.")
    if folding.groups and not (folding.cv or holdout):
        raise ValueError("--groups needs --cv or --holdout.")
    estimator = _estimator(model, given(splitting, growth, linear, machine), folding, seed)

    from gputree.cli import datasets, testing

    train = datasets.read_training_data(data, columns, reading, folding.groups, folding.folds)
    held = None
    if holdout:
        train, held = testing.hold_out(train, holdout, seed)
    _fit(estimator, train, folding)
    if n_leaves:
        estimator = estimator.prune(n_leaves=n_leaves)
    if out:
        estimator.save(out)
    if report:
        estimator.report(report)
    print(estimator.summary())
    if test:
        held = datasets.read_test_data(test, estimator.model_.schema, columns, reading)
    if held:
        print("", *testing.score_lines(estimator, train, held), sep="\n")
    if indicators:
        print("", *_indicator_lines(estimator, train, n_permutations, seed), sep="\n")


def _estimator(model: str, options: dict[str, Any], folding: FoldOptions, seed: int) -> Any:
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
        estimator._check()
        estimator._placement()
    except ValueError as error:
        message = re.sub(
            r"^\w+", lambda word: flag(word[0]) if word[0] in known else word[0], str(error)
        )
        raise ValueError(message.replace("None or ", "")) from None
    return estimator


def _fit(estimator: Any, train: "Dataset", folding: FoldOptions) -> None:
    if train.categorical:
        estimator.set_params(categorical_features=list(train.categorical))
    if folding.cv == "loo":
        estimator.set_params(cv=max(train.X.num_rows, 2))
    if train.folds is not None:
        estimator.set_params(cv=train.folds)
    extra = {"groups": train.groups} if folding.cv else {}
    with working("Fitting") as progress:
        estimator.fit(train.X, train.y, train.weights, progress=progress, **extra)


def _indicator_lines(estimator: Any, train: "Dataset", n_permutations: int, seed: int) -> list[str]:
    import numpy as np

    from gputree.ecology import indicator_species
    from gputree.tables.results import Table
    from gputree.tables.targets import encode_targets

    if estimator.get_n_leaves() == 1:
        note("The tree has one leaf, so there are no indicators. Ask for more with --n-leaves.")
        return []
    usable = encode_targets(train.y, train.weights, train.X.num_rows)[0].usable
    if usable is not None:
        train = train.rows(np.isin(np.arange(train.X.num_rows), usable))
    found = indicator_species(train.targets, estimator.apply(train.X), n_permutations, seed)
    order = np.lexsort((-found["indval"], [np.inf if g is None else g for g in found["group"]]))
    table = Table({"leaf" if k == "group" else k: values[order] for k, values in found.items()})
    return ["Indicator species", table.to_text()]
