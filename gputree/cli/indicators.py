"""The table of indicator species for a tree's leaves."""

from typing import Any

import numpy as np

from gputree.cli.datasets import Dataset
from gputree.cli.terminal import note
from gputree.ecology import indicator_species
from gputree.tables.results import Table
from gputree.tables.targets import encode_targets


def indicator_lines(estimator: Any, train: Dataset, n_permutations: int, seed: int) -> list[str]:
    if estimator.get_n_leaves() == 1:
        note("The tree has one leaf, so there are no indicators. Ask for more with --n-leaves.")
        return []
    usable = encode_targets(train.y, train.weights, train.X.num_rows)[0].usable
    if usable is not None:
        train = train.rows(np.isin(np.arange(train.X.num_rows), usable))
    found = indicator_species(train.targets, estimator.apply(train.X), n_permutations, seed)
    leaves = np.array(found["group"], float)  # NaN, and so last, for a species that never occurs
    order = np.lexsort((-found["indval"], leaves))
    table = Table({"leaf" if k == "group" else k: values[order] for k, values in found.items()})
    return ["Indicator species", table.to_text()]
