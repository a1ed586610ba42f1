"""Reading histograms: the best cut at a bin's edge, and the bins that may hide a better one.

A *sheet* is one cumulative histogram, int64 (bins, words). Row b holds the sums of the node's
missing rows and of its rows up to the end of bin b. A sheet covers a whole feature, or zooms
in on one bin of another sheet, and then row 0 holds everything before that bin.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import (
    Best,
    Scope,
    gain,
    may_reach,
    nothing_yet,
    report,
    scope_of,
    sides,
    try_cut,
)
from gputree.core.primitives import Worker, add, copy, own_sums, prefetch_row, team_sync, unsigned
from gputree.core.sums import COUNT, Batch, clear, n_words
from gputree.core.teams import SHEET_LANES, share_of, sums_before, team_best, team_total

# The search of one feature in one node, or of one bin of it.
JOB = np.dtype(
    [
        ("node", "i8"),
        ("feature", "i8"),
        ("origin", "i8"),  # which of the caller's finds this job adds to
        ("cap", "f8"),  # as in `Scope`; 0 leaves the job out
        ("floor", "f8"),  # the gain that a cut must reach to matter
        ("sheet", "i8"),  # a whole feature; a zoomed bin's sheet is numbered like the job
        ("context", "i8"),  # `contexts[context, 0]` holds the sums of the missing rows
        ("begin", "i8"),  # a bin: its list of slots
        ("end", "i8"),
        ("lowest", "i8"),  # no key is outside these two
        ("highest", "i8"),
        ("low", "i8"),  # zoomed: a key's bin is 1 + (key >> shift) - (low >> shift)
        ("shift", "i8"),  # WHOLE_FEATURE if not zoomed
    ]
)
WHOLE_FEATURE = -1

# The columns of a task: see `Device.build_histograms`.
FRAME, FIRST_SLOT, END_SLOT, PLACE, PARENT = range(5)

# A bin that survives is small enough to sort, or large. A job's *census* is one int64 that counts
# both kinds, and their rows, in these units.
SMALL, LARGE = 1, 2
PER_SMALL, PER_LARGE, PER_ROW = 1, 1 << 9, 1 << 18

# What is tracked of a bin as its rows are listed and zoomed: where the next one goes, and the
# extremes of their keys. Threads update it at once, so it takes a whole cache line.
CURSOR, LEAST_KEY, GREATEST_KEY = range(3)
TRACKER_WORDS = 8

# A bin survives if its bound comes this close to the floor: wider than a tie plus any rounding.
MARGIN = 1e-7

# A sheet is first read at this many evenly spaced edges, which rules out most of it.
STRETCHES = 32


def stretch_of(last_bin: int) -> int:
    """How many bins make a stretch."""
    return (last_bin + STRETCHES - 1) // STRETCHES


def census_of(kind: int, rows: int) -> int:
    return rows * PER_ROW + (PER_SMALL if kind == SMALL else PER_LARGE)


def counts_in(census: int) -> tuple[int, int, int]:
    """Small bins, large bins and rows."""
    return census % PER_LARGE, census % PER_ROW // PER_LARGE, census // PER_ROW


def rows_in(sheet: np.ndarray, b: int) -> int:
    return sheet[unsigned(b), COUNT] - sheet[unsigned(b - 1), COUNT]


def first_key(batch: Batch, job: np.void, b: int) -> int:
    shift = job["shift"]
    if shift == WHOLE_FEATURE:
        return batch.cuts[job["feature"], b - 1] + (b > 1)
    return ((job["low"] >> shift) + (b - 1)) << shift


def last_key(batch: Batch, job: np.void, b: int) -> int:
    if job["shift"] == WHOLE_FEATURE:
        return batch.cuts[job["feature"], b]
    return first_key(batch, job, b) | ((1 << job["shift"]) - 1)


def is_mixed(batch: Batch, job: np.void, b: int) -> bool:
    """Whether the bin may hold a key other than its last."""
    if job["shift"] == WHOLE_FEATURE:
        return batch.mixed[job["feature"], b] != 0
    return job["shift"] != 0


@stage("jobs", "sheets", "alive", "census", "finds", team=True, lanes=SHEET_LANES)
def search_sheets(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    sheets: np.ndarray,
    contexts: np.ndarray,
    trackers: np.ndarray,
    sorted_rows: int,
    alive: np.ndarray,
    census: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a job. Its find is the best cut at a bin's edge, if that reaches its floor.

    The floor rises to that gain, and the bins whose bound still reaches it are marked SMALL or
    LARGE in the zeroed `alive[item]`. Zoomed jobs have trackers, and sheets as `zoom` left them.
    """
    job, flags, whole = jobs[item], alive[item], not len(trackers)
    if not (job["cap"] and (whole or trackers[item, LEAST_KEY] < trackers[item, GREATEST_KEY])):
        census[item] = 0
        if not whole:
            finds[job["origin"]]["gain"] = 0.0
        return
    sheet, floor = sheets[job["sheet"] if whole else item], job["floor"]
    if not whole:
        accumulate(worker, sheet, contexts[job["context"], 1], n_words(batch))
    scope = scope_of(batch, job["node"], contexts[job["context"], 0], job["cap"])
    last = (batch.n_bins[job["feature"]] if whole else len(sheet)) - 1
    step = stretch_of(last)
    following = sheets[min((job["sheet"] if whole else item) + 1, len(sheets) - 1)]
    for b in range(0, last + step, step):
        prefetch_row(following, b)
    first, end = share_of(worker, STRETCHES)
    first, end = min(first * step, last), min(end * step, last)
    hopeful = hopeful_stretches(scope, sheet, first, end, step, floor * (1 - MARGIN))

    best, left, start = nothing_yet(), hopeful, first
    while left:
        if left & 1:
            for b in range(start + 1, min(start + step, end) + 1):
                if rows_in(sheet, b):
                    best = try_cut(best, scope, sheet[unsigned(b)], b, b)
        left, start = left >> 1, start + step
    best, wins = team_best(worker, best)

    floor, counted, left, start = max(floor, best.gain), 0, hopeful * batch.exact, first
    while left:
        if left & 1:
            for b in range(start + 1, min(start + step, end) + 1):
                rows = rows_in(sheet, b)
                if rows > 1 and is_mixed(batch, job, b) and survives(scope, sheet, b, floor):
                    kind = flags[unsigned(b)] = SMALL if rows <= sorted_rows else LARGE
                    counted += census_of(kind, rows)
        left, start = left >> 1, start + step
    counted = team_total(worker, counted)
    if wins:
        report(finds[job["origin"]], with_keys(best, batch, job, sheet, last), scope)
        job["floor"], census[item] = floor, counted
        if not whole:
            job["lowest"], job["highest"] = trackers[item, LEAST_KEY], trackers[item, GREATEST_KEY]


def accumulate(worker: Worker, sheet: np.ndarray, start: np.ndarray, words: int) -> None:
    """Make a sheet cumulative, from the sums `start`."""
    running = own_sums(worker.scratch, 0, words)
    first, end = share_of(worker, len(sheet))
    clear(running, words)
    for b in range(first, end if worker.lanes > 1 else first):
        add(running, sheet[unsigned(b)], 1, words)
    sums_before(worker, running, start, words)
    for b in range(first, end):
        add(running, sheet[unsigned(b)], 1, words)
        copy(sheet[unsigned(b)], running, words)
    team_sync()


def hopeful_stretches(
    scope: Scope, sheet: np.ndarray, first: int, last: int, step: int, floor: float
) -> int:
    """A bit for each stretch between two edges whose bound reaches the floor."""
    hopeful = 0
    for way in range(scope.ways):
        right_edge, bit = gain(scope, sheet[unsigned(first)], way), 1
        for start in range(first, last, step):
            before, upto = sheet[unsigned(start)], sheet[unsigned(min(start + step, last))]
            left_edge, right_edge = right_edge, gain(scope, upto, way)
            hopeful |= bit * may_reach(scope, before, upto, way, max(left_edge, right_edge), floor)
            bit <<= 1
    return hopeful


def survives(scope: Scope, sheet: np.ndarray, b: int, floor: float) -> bool:
    before, upto = sheet[unsigned(b - 1)], sheet[unsigned(b)]
    for way in range(scope.ways):
        room = min(sides(scope, upto, way, COUNT)[0], sides(scope, before, way, COUNT)[1])
        if room > scope.min_leaf:
            edge = max(gain(scope, before, way), gain(scope, upto, way))
            if may_reach(scope, before, upto, way, edge, floor * (1 - MARGIN)):
                return True
    return False


def with_keys(best: Best, batch: Batch, job: np.void, sheet: np.ndarray, last: int) -> Best:
    """From a cut after a bin to one after a key. Bins of one value tell both neighbours."""
    if best.gain == 0:
        return best
    cut = after = last_key(batch, job, best.cut)
    b = best.cut + 1
    while b <= last and not rows_in(sheet, b):
        b += 1
    if b <= last and not (is_mixed(batch, job, best.cut) or is_mixed(batch, job, b)):
        after = last_key(batch, job, b)
    return Best(best.gain, best.second, cut, after, best.way, best.lean)
