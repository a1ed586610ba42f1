"""The sums of each level of an unordered category, and the levels present in order."""

from typing import NamedTuple

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import column_of, read_value
from gputree.core.primitives import Worker, add, copy, own_sums, team_add_sums, team_claim, unsigned
from gputree.core.stages.tiles import BEGIN, END, OWNER
from gputree.core.sums import COUNT, Batch, n_words, set_row, takes_part


class Tally(NamedTuple):
    """A job owns the entries from its `begin` to its `end`; the first is for missing rows.

    They form a hash table, so a small node costs little however many levels there are.
    """

    claims: np.ndarray  # int64 (entries,), zeroed: 1 + the entry's level
    sums: np.ndarray  # int64 (entries, words), zeroed
    present: np.ndarray  # int32 (entries,): the job's entries that have rows, by level
    order: np.ndarray  # int32 (entries,)
    scores: np.ndarray  # float64 (entries,)


def part_of(tally: Tally, job: np.void) -> Tally:
    a, b = job["begin"], job["end"]
    return Tally(
        tally.claims[a:b], tally.sums[a:b], tally.present[a:b], tally.order[a:b], tally.scores[a:b]
    )


def entry_of(claims: np.ndarray, level: int) -> int:
    size = len(claims) - 1
    entry = 1 + (level if level < size else level * 2654435761 % size)
    while claims[unsigned(entry)] != level + 1:
        holder = team_claim(claims, entry, level + 1)
        if holder == 0 or holder == level + 1:
            break
        entry = 1 if entry == size else entry + 1
    return entry


@stage("tally", team=True)
def tally_rows(
    item: int, worker: Worker, batch: Batch, jobs: np.ndarray, tiles: np.ndarray, tally: Tally
) -> None:
    """An item is a tile of a job's node."""
    job, words = jobs[tiles[item, OWNER]], n_words(batch)
    frame, column = batch.frames[job["node"]], column_of(batch.columns, job["feature"])
    table, own = part_of(tally, job), own_sums(worker.scratch, 0, words)
    for slot in range(tiles[item, BEGIN] + worker.lane, tiles[item, END], worker.lanes):
        if takes_part(batch, slot):
            x = read_value(column, batch.rows[unsigned(slot)])[0]
            sums = table.sums[unsigned(entry_of(table.claims, int(x)) if x == x else 0)]
            set_row(own, batch, frame, slot)
            team_add_sums(sums, own, words)


def tally_sheet(table: Tally, sheet: np.ndarray, words: int) -> None:
    """Fill a job's entries from the sheet of a feature whose levels each have a bin."""
    copy(table.sums[0], sheet[0], words)
    for entry in range(1, len(table.claims)):
        table.claims[entry] = entry
        copy(table.sums[entry], sheet[entry], words)
        add(table.sums[entry], sheet[entry - 1], -1, words)


def list_present(table: Tally) -> int:
    """Fill `present`, and return its length."""
    n, in_order = 0, True
    for entry in range(1, len(table.claims)):
        if table.sums[entry, COUNT]:
            table.present[n], table.scores[entry] = entry, table.claims[entry]
            in_order = in_order and table.claims[entry] == entry
            n += 1
    if not in_order:
        heap_sort(table.present, n, table.scores)
    return n


def heap_sort(items: np.ndarray, n: int, scores: np.ndarray) -> None:
    """Sort the first n items by `scores[item]`, then by item."""
    start = n // 2
    while n > 1:
        if start:
            start -= 1
        else:
            n -= 1
            items[0], items[n] = items[n], items[0]
        at, item = start, items[start]
        while 2 * at + 1 < n:
            child = 2 * at + 1
            if child + 1 < n:
                child += _precedes(scores, items[unsigned(child)], items[unsigned(child + 1)])
            if not _precedes(scores, item, items[unsigned(child)]):
                break
            items[unsigned(at)], at = items[unsigned(child)], child
        items[unsigned(at)] = item


def _precedes(scores: np.ndarray, a: int, b: int) -> bool:
    x, y = scores[unsigned(a)], scores[unsigned(b)]
    return (x < y) | ((x == y) & (a < b))
