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
from gputree.core.primitives import Worker, add, copy, own_sums, unsigned
from gputree.core.sums import COUNT, Batch, n_words

# The search of one feature in one node, or of one bin of it.
JOB = np.dtype(
    [
        ("node", "i8"),
        ("feature", "i8"),
        ("origin", "i8"),  # which of the caller's finds this job adds to
        ("cap", "f8"),
        ("floor", "f8"),  # the gain that a cut must reach to matter
        ("sheet", "i8"),
        ("context", "i8"),  # `contexts[context, 0]` holds the sums of the missing rows
        ("begin", "i8"),  # a whole feature: the node's slots; a bin: its list of slots
        ("end", "i8"),
        ("size", "i8"),  # a bin: its rows in all peers
        ("lowest", "i8"),  # no key is outside these two
        ("highest", "i8"),
        ("low", "i8"),  # zoomed: a key's bin is 1 + (key >> shift) - (low >> shift)
        ("shift", "i8"),  # WHOLE_FEATURE if not zoomed
        ("n_alive", "i8"),  # the bins that survive the bound
        ("rows_alive", "i8"),
    ]
)
WHOLE_FEATURE = -1

# The columns of a task: see `Device.build_histograms`.
FRAME, FIRST_SLOT, END_SLOT, PLACE, PARENT = range(5)


# A bin survives if its bound comes this close to the floor: wider than a tie plus any rounding.
MARGIN = 1e-7

# A sheet is first read at this many evenly spaced edges, which rules out most of it.
STRETCHES = 32


def accumulate(sheet: np.ndarray, n_bins: int, running: np.ndarray, words: int) -> None:
    copy(running, sheet[0], words)
    for b in range(1, n_bins):
        add(running, sheet[unsigned(b)], 1, words)
        copy(sheet[unsigned(b)], running, words)


def finish_sheet(
    batch: Batch, worker: Worker, task: np.ndarray, first_feature: int, at: int, pool: np.ndarray
) -> None:
    """Make one sheet of a task's histogram cumulative, and take it from the parent's, if any."""
    n_bins, words = batch.n_bins[first_feature + at], n_words(batch)
    sheet = pool[task[PLACE], at]
    accumulate(sheet, n_bins, own_sums(worker.scratch, 0, words), words)
    if task[PARENT] >= 0:
        parent = pool[task[PARENT], at]
        for b in range(n_bins):
            add(parent[unsigned(b)], sheet[unsigned(b)], -1, words)


def stretches(batch: Batch, job: np.void, sheets: np.ndarray) -> tuple[int, int]:
    """The job's last bin, and how many bins make a stretch."""
    whole = job["shift"] == WHOLE_FEATURE
    last = (batch.n_bins[job["feature"]] if whole else sheets.shape[1]) - 1
    return last, (last + STRETCHES - 1) // STRETCHES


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


@stage("gains")
def sample_edges(
    item: int, worker: Worker, batch: Batch, jobs: np.ndarray, sheets: np.ndarray, gains: np.ndarray
) -> None:
    """An item is the job of a whole feature. Write the best gain at the end of a stretch."""
    job = jobs[item]
    sheet = sheets[job["sheet"]]
    scope = scope_of(batch, job["node"], sheet[0], job["cap"])
    last, step = stretches(batch, job, sheets)
    best = 0.0
    for way in range(scope.ways):
        for end in range(step, last + step, step):
            upto = sheet[unsigned(min(end, last))]
            n_left, n_right = sides(scope, upto, way, COUNT)
            best = max(best, gain(scope, upto, way) * (min(n_left, n_right) >= scope.min_leaf))
    gains[item] = best


@stage("jobs", "alive", "finds")
def search_sheets(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    sheets: np.ndarray,
    contexts: np.ndarray,
    alive: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a job. Its find is the best cut at a bin's edge, if that reaches its floor.

    The floor rises to that gain, and the bins whose bound still reaches it are flagged in the
    zeroed `alive[sheet]`.
    """
    job = jobs[item]
    sheet, flags, floor = sheets[job["sheet"]], alive[job["sheet"]], job["floor"]
    scope = scope_of(batch, job["node"], contexts[job["context"], 0], job["cap"])
    last, step = stretches(batch, job, sheets)
    hopeful = hopeful_stretches(scope, sheet, last, step, floor * (1 - MARGIN))
    best, stretch = nothing_yet(), 0
    while hopeful >> stretch:
        if hopeful >> stretch & 1:
            for b in range(stretch * step + 1, min((stretch + 1) * step, last) + 1):
                if rows_in(sheet, b):
                    best = try_cut(best, scope, sheet[unsigned(b)], b, b)
        stretch += 1
    report(finds[item], with_keys(best, batch, job, sheet, last), scope)

    floor = job["floor"] = max(floor, best.gain)
    n_alive = rows_alive = stretch = 0
    while batch.exact and hopeful >> stretch:
        if hopeful >> stretch & 1:
            for b in range(stretch * step + 1, min((stretch + 1) * step, last) + 1):
                rows = rows_in(sheet, b)
                if rows > 1 and is_mixed(batch, job, b) and survives(scope, sheet, b, floor):
                    flags[b] = 1
                    n_alive += 1
                    rows_alive += rows
        stretch += 1
    job["n_alive"], job["rows_alive"] = n_alive, rows_alive


def hopeful_stretches(scope: Scope, sheet: np.ndarray, last: int, step: int, floor: float) -> int:
    """A bit for each stretch whose bound reaches the floor."""
    hopeful = 0
    for way in range(scope.ways):
        right_edge, bit = gain(scope, sheet[0], way), 1
        for start in range(0, last, step):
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
