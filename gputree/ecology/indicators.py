"""Indicator values (Dufrêne and Legendre 1997), with permutation tests."""

from typing import Any

import numpy as np

from gputree.arguments import check_whole
from gputree.core.inputs import to_host
from gputree.ecology.abundances import read_abundances
from gputree.tables.column import first_row
from gputree.tables.conversion import learn_column
from gputree.tables.results import Table
from gputree.tables.schema import Label
from gputree.tables.sources import open_source

# Indicator values this close differ only by the order of a sum.
SAME_VALUE = 1e-12

# Shuffles are scored in batches of about this many numbers, which keeps them in the cache.
BATCH_CELLS = 2**18


def indicator_species(
    Y: Any, groups: Any, n_permutations: int = 999, random_state: Any = 0
) -> Table:
    """A row for each species: the `group` that it indicates best, its `indval` and `p_value`.

    `groups` has a label for each site, such as the leaves from `model.apply(X)`. A species'
    value in a group is its mean there over the sum of its group means, times the share of the
    group's sites where it occurs. The p-value is the share of labellings, the real one and
    `n_permutations` shuffles, that do as well. It is not corrected for testing many species.
    A species that never occurs has no group, the value 0 and the p-value 1.
    """
    check_whole("n_permutations", n_permutations, 0)
    values, species = read_abundances(Y)
    values = to_host(values)
    labels, group_of = _read_groups(groups, len(values))
    sizes = np.bincount(group_of)
    amounts = np.hstack([values, values > 0])

    observed = _indicator_values(amounts, group_of.argsort(kind="stable")[None], sizes)[0]
    indval = observed.max(axis=0)
    enough = indval - SAME_VALUE
    hits = np.zeros(len(species), np.int64)
    generator = np.random.default_rng(random_state)
    batch = max(1, BATCH_CELLS // max(len(values), len(sizes) * amounts.shape[1]))
    for done in range(0, n_permutations, batch):
        sites = np.tile(np.arange(len(values)), (min(batch, n_permutations - done), 1))
        shuffled = _indicator_values(amounts, generator.permuted(sites, axis=1), sizes)
        hits += (shuffled.max(axis=1) >= enough).sum(axis=0)

    best = (observed >= enough).argmax(axis=0)
    return Table(
        {
            "species": species,
            "group": [labels[g] if value else None for g, value in zip(best, indval, strict=True)],
            "indval": indval,
            "p_value": (1 + hits) / (1 + n_permutations),
        }
    )


def _indicator_values(amounts: np.ndarray, orders: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(orders, groups, species), where each order lists the sites group by group.

    `amounts` holds each site's abundances, then its presences.
    """
    from scipy.sparse import csr_array

    bounds = np.append(0, np.tile(sizes, len(orders)).cumsum())
    members = csr_array(
        (np.ones(orders.size), orders.ravel(), bounds), shape=(len(bounds) - 1, len(amounts))
    )
    means = (members @ amounts).reshape(len(orders), len(sizes), -1) / sizes[:, None]
    abundance, frequency = np.split(means, 2, axis=2)
    total = abundance.sum(axis=1, keepdims=True)
    return abundance / np.where(total > 0, total, 1.0) * frequency


def _read_groups(groups: Any, n_sites: int) -> tuple[list[Label], np.ndarray]:
    """The labels that occur, in order, and each site's position among them."""
    source, _ = open_source(groups, "groups")
    if source.shape != (n_sites, 1):
        rows, columns = source.shape
        found = f"{rows:,}" if columns == 1 else f"{columns:,} columns"
        raise ValueError(f"groups needs one label for each of {n_sites:,} sites, but has {found}.")
    column = source.column(0, "groups")
    if column.unit:
        raise TypeError(f"groups holds {column.kind}s. Convert them to text to use them as labels.")
    feature, numbers = learn_column(column, "groups", categorical=True)
    numbers = to_host(numbers)
    if np.isnan(numbers).any():
        raise ValueError(f"groups has no label at row index {first_row(np.isnan(numbers))}.")
    used, group_of = np.unique(numbers.astype(np.int64), return_inverse=True)
    if len(used) < 2:
        raise ValueError(
            "All sites are in one group, so no species can tell groups apart. "
            "If the groups are a tree's leaves, prune it to 2 leaves or more."
        )
    return [feature.levels[number] for number in used], group_of
