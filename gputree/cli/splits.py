"""gputree splits"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import gputree
from gputree.cli import options as defaults
from gputree.cli.options import (
    ColumnOptions,
    FileOptions,
    MachineOptions,
    SplitOptions,
    given,
)
from gputree.cli.outputs import write_table
from gputree.cli.paths import check_paths
from gputree.cli.terminal import working

if TYPE_CHECKING:
    from gputree.tables.results import Table

_SHOWN_LEVELS = 8


def splits(
    data: Path,
    /,
    *,
    curve: str | None = None,
    server: str | None = None,
    columns: ColumnOptions = defaults.COLUMNS,
    splitting: SplitOptions = defaults.SPLITTING,
    reading: FileOptions = defaults.READING,
    machine: MachineOptions = defaults.MACHINE,
) -> None:
    """Rank the features by their best split.

    Parameters
    ----------
    data
        A CSV, TSV, Parquet or Excel file, a folder of Parquet files, or - for standard input.
    curve
        Write the SSE at every threshold of this feature instead, as CSV.
    server
        Search on the gputree serve at this URL. A token is taken from GPUTREE_TOKEN.
    """
    check_paths([data, columns.responses])

    import pyarrow as pa

    from gputree.cli.datasets import read_training_data
    from gputree.cli.fitting import open_search

    train = read_training_data(data, columns, reading)
    with working("Searching"), open_search(train, server, given(splitting, machine)) as search:
        table = _ranking(search, given(splitting)) if curve is None else search.curve(curve)
    if curve is None:
        print(table.to_text())
    else:
        write_table(pa.table(dict(table)), None)


def _ranking(search: Any, splitting: dict[str, Any]) -> "Table":
    """`by_feature`, with each split worded as a tree prints it."""
    from gputree.tables.results import Table
    from gputree.text.nodes import splits as node_splits
    from gputree.text.values import name_text

    ranked = search.by_feature()
    stump = gputree.RegressionTree(
        max_depth=1, min_samples_split=2, n_competitors=ranked.n_rows - 1, max_surrogates=0
    )
    stump.set_params(**splitting).fit(search)
    worded = {row["feature"]: row for row in node_splits(stump.model_, 0, _SHOWN_LEVELS).rows()}
    rows = [worded.get(name, {}) for name in ranked["feature"]]
    sides = ["n_left", "n_right", *["mean_left", "mean_right"] * search.schema.flat_target]
    if splitting.get("multiway"):
        sides = []
    return Table(
        {
            "feature": map(name_text, ranked["feature"]),
            "gain": ranked["gain"],
            "improve": [float(row.get("improve", 0.0)) for row in rows],
            **{name: ranked[name] for name in sides},
            "left if": [row.get("condition", "no split") for row in rows],
        }
    )
