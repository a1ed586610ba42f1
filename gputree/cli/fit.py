"""gputree fit"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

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
from gputree.cli.paths import check_paths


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
    server: str | None = None,
    scheduler: str | None = None,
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
    server
        Fit on the gputree serve at this URL. A token is taken from GPUTREE_TOKEN.
    scheduler
        Fit on the Dask cluster at this address. Its workers read the Parquet files themselves.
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
    if model == "model-tree" and scheduler:
        raise ValueError("--model model-tree cannot be fitted on a cluster; leave out --scheduler.")
    if folding.groups and not (folding.cv or holdout):
        raise ValueError("--groups needs --cv or --holdout.")

    from gputree.cli import datasets, fitting, large, scores
    from gputree.cli.indicators import indicator_lines
    from gputree.models.fitted import Notation

    options = given(splitting, growth, linear, machine)
    estimator = fitting.make_estimator(model, options, folding, seed)
    whole = {"--test": test, "--holdout": holdout, "--indicators": indicators, "--server": server}
    held = None
    decimal: str | None = reading.decimal
    if not large.fit_in_parts(estimator, data, columns, folding, reading, scheduler, whole):
        train = datasets.read_training_data(data, columns, reading, folding.groups, folding.folds)
        decimal = decimal or train.unusual_decimal
        if holdout:
            train, held = datasets.hold_out(train, holdout, seed)
        fitting.fit_estimator(estimator, train, folding, server, given(machine))
    estimator.model_ = replace(estimator.model_, notation=Notation(reading.na, decimal))
    if n_leaves:
        estimator = estimator.prune(n_leaves=n_leaves)
    if out:
        estimator.save(out)
    print(estimator.summary())
    if test:
        held = datasets.read_test_data(test, estimator.model_, columns, reading)
    if report:
        estimator.report(report, *((held.X, held.y) if held else ()))
    if held:
        print("", *scores.score_lines(estimator, train, held), sep="\n")
    if indicators:
        print("", *indicator_lines(estimator, train, n_permutations, seed), sep="\n")
