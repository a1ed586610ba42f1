"""Turning a row's features into terms."""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import column_of, read_value
from gputree.core.primitives import Worker, unsigned
from gputree.linear.parts import Axes, Terms

# The rows of one item, in the stages that go through a whole table.
BLOCK = 256

TERM = np.dtype([("fill", "f8"), ("low", "f8"), ("high", "f8"), ("first_effect", "i8")])
NO_LEVELS = -1


class TermTable(NamedTuple):
    records: np.ndarray  # TERM (features,)
    effects: np.ndarray  # a category's run starts with the 0 of an unseen label


def term_table(terms: Terms) -> TermTable:
    records = np.zeros(len(terms.fill), TERM)
    records["fill"], records["low"], records["high"] = terms.fill, terms.low, terms.high
    sizes = np.array([len(effects) + 1 for effects in terms.effects])
    records["first_effect"] = np.where(sizes > 1, sizes.cumsum() - sizes + 1, NO_LEVELS)
    return TermTable(records, np.concatenate([np.append(0.0, each) for each in terms.effects]))


def term_of(terms: TermTable, columns: np.ndarray, feature: int, row: int) -> float:
    term, x = terms.records[unsigned(feature)], read_value(column_of(columns, feature), row)[0]
    if x != x:
        return term["fill"]
    if term["first_effect"] != NO_LEVELS:
        return terms.effects[unsigned(term["first_effect"] + int(x))]
    return min(max(x, term["low"]), term["high"])


def n_blocks(n_rows: int) -> int:
    return -(-n_rows // BLOCK)


@stage("points", team=True)
def place_rows(
    item: int, worker: Worker, terms: TermTable, axes: Axes, columns: np.ndarray, points: np.ndarray
) -> None:
    """An item is BLOCK rows, whose coordinates fill the first columns of the float32 `points`."""
    end = min(len(points), (item + 1) * BLOCK)
    for k in range(len(axes.features)):
        feature, centre, scale = axes.features[k], axes.centre[k], axes.scale[k]
        for row in range(item * BLOCK + worker.lane, end, worker.lanes):
            term = term_of(terms, columns, feature, row)
            points[unsigned(row), unsigned(k)] = (term - centre) * scale
