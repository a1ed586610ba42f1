"""Listing the rows that a tree starts from."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker, team_before, unsigned
from gputree.core.stages.tiles import BEGIN, END, OWNER
from gputree.core.teams import TILE_LANES

# The columns that describe a `Labelled` set.
LABELS, LABEL, HAS_IT = range(3)


@stage("rows", team=True)
def number_rows(item: int, worker: Worker, tiles: np.ndarray, rows: np.ndarray) -> None:
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        rows[unsigned(slot)] = slot


@stage("places", "rows", team=True, lanes=TILE_LANES)
def list_labelled(
    item: int,
    worker: Worker,
    sets: np.ndarray,
    labels: np.ndarray,
    usable: np.ndarray,
    tiles: np.ndarray,
    places: np.ndarray,
    rows: np.ndarray,
) -> None:
    """An item is a tile of the usable rows, which are 0, 1, ... if that array is empty.

    Those in the owner's set go in order from `places[item]`, which moves past them. If `rows` is
    empty, they are only counted.
    """
    own, end, place = sets[tiles[item, OWNER]], tiles[item, END], places[item]
    own_labels, label, has_it = labels[own[LABELS]], own[LABEL], own[HAS_IT] != 0
    for start in range(tiles[item, BEGIN], end, worker.lanes):
        i = start + worker.lane
        belongs = i < end and (own_labels[unsigned(i)] == label) == has_it
        before, listed = team_before(worker, int(belongs))
        if len(rows) and belongs:
            rows[unsigned(place + before)] = usable[unsigned(i)] if len(usable) else i
        place += listed
    if worker.lane == 0:
        places[item] = place
