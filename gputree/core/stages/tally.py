"""The sums of each level of an unordered category, and the levels present in order."""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import address_in, column_of, read_value
from gputree.core.primitives import (
    Worker,
    add,
    copy,
    own_sums,
    prefetch,
    team_add_sums,
    team_before,
    team_claim,
    team_sync,
    unsigned,
)
from gputree.core.stages.tiles import BEGIN, END, OWNER, row_ahead
from gputree.core.sums import COUNT, Batch, n_words, prefetch_targets, set_row, takes_part
from gputree.core.teams import LOW_HALF, TILE_LANES, sort_keys


class Tally(NamedTuple):
    """A job owns the entries from its `begin` to its `end`; the first is for missing rows.

    If they are too few for one a level, they form a hash table, so that a small node costs little.
    """

    claims: (
        np.ndarray
    )  # int64 (entries,), zeroed: 1 + the entry's level, or 0 if that is the entry itself
    sums: np.ndarray  # int64 (entries, words), zeroed
    present: np.ndarray  # int64 (entries,): the job's entries that have rows, by level
    order: np.ndarray  # int64 (entries,)
    spare: np.ndarray  # int64 (entries,)
    scores: np.ndarray  # float64 (entries,)


def part_of(tally: Tally, job: np.void) -> Tally:
    a, b = job["begin"], job["end"]
    lists = tally.present[a:b], tally.order[a:b], tally.spare[a:b]
    return Tally(
        tally.claims[a:b], tally.sums[a:b], lists[0], lists[1], lists[2], tally.scores[a:b]
    )


def entry_of(claims: np.ndarray, claim: int) -> int:
    size = len(claims) - 1
    entry = 1 + ((claim * 2654435761 & LOW_HALF) * size >> 32)
    while claims[unsigned(entry)] != claim:
        holder = team_claim(claims, entry, claim)
        if holder == 0 or holder == claim:
            break
        entry = 1 if entry == size else entry + 1
    return entry


@stage("tally", team=True, lanes=TILE_LANES)
def tally_rows(
    item: int, worker: Worker, batch: Batch, jobs: np.ndarray, tiles: np.ndarray, tally: Tally
) -> None:
    """An item is a tile of a job's node."""
    job, words = jobs[tiles[item, OWNER]], n_words(batch)
    frame, column = batch.frames[job["node"]], column_of(batch.columns, job["feature"])
    table, own = part_of(tally, job), own_sums(worker.scratch, 0, words)
    is_hashed = len(table.claims) <= job["n_levels"]
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        prefetch(address_in(column, row_ahead(batch.rows, slot)))
        prefetch_targets(batch, row_ahead(batch.rows, slot))
        if takes_part(batch, slot):
            x = read_value(column, batch.rows[unsigned(slot)])[0]
            entry = int(x) + 1 if x == x else 0
            if is_hashed and entry:
                entry = entry_of(table.claims, entry)
            set_row(own, batch, frame, slot)
            team_add_sums(table.sums[unsigned(entry)], own, words)


def tally_sheet(worker: Worker, table: Tally, sheet: np.ndarray, words: int) -> None:
    """Fill a job's entries from the sheet of a feature whose levels each have a bin."""
    for entry in range(worker.lane, len(table.claims), worker.lanes):
        copy(table.sums[entry], sheet[entry], words)
        if entry:
            add(table.sums[entry], sheet[entry - 1], -1, words)
    team_sync()


def list_present(worker: Worker, table: Tally, n_levels: int) -> int:
    """Fill `present`, and return its length."""
    n, size = 0, len(table.claims)
    for start in range(1, size, worker.lanes):
        entry = start + worker.lane
        has_rows = entry < size and table.sums[unsigned(entry), COUNT] > 0
        before, listed = team_before(worker, int(has_rows))
        if has_rows:
            table.present[unsigned(n + before)] = table.claims[unsigned(entry)] << 32 | entry
        n += listed
    team_sync()
    if n_levels >= size:
        sort_keys(worker, table.present, table.spare, n)
    for i in range(worker.lane, n, worker.lanes):
        table.present[unsigned(i)] &= LOW_HALF
    team_sync()
    return n
