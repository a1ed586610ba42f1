"""Reading histograms: the best cut at a bin's edge, and the bins that may hide a better one.

A *sheet* is one cumulative histogram, int64 (bins, words). Row b holds the sums of the node's
missing rows and of its rows up to the end of bin b. A sheet covers a whole feature, or zooms
in on one bin of another sheet, and then row 0 holds everything before that bin.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import Best, gain, may_reach, nothing_yet, report, scope_of, sides, try_cut
from gputree.core.primitives import Worker, unsigned
from gputree.core.sums import COUNT, Batch, add, n_words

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
        ("low", "i8"),  # zoomed: a key's bin is 1 + (key >> shift) - (low >> shift)
        ("shift", "i8"),  # WHOLE_FEATURE if not zoomed
        ("n_alive", "i8"),  # the bins that survive the bound
        ("rows_alive", "i8"),
    ]
)
WHOLE_FEATURE = -1


def accumulate(sheet: np.ndarray, words: int) -> None:
    for b in range(1, len(sheet)):
        add(sheet[unsigned(b)], sheet[unsigned(b - 1)], 1, words)


def rows_in(sheet: np.ndarray, b: int) -> int:
    return sheet[unsigned(b), COUNT] - sheet[unsigned(b - 1), COUNT]


def last_key(batch: Batch, job: np.void, b: int) -> int:
    shift = job["shift"]
    if shift == WHOLE_FEATURE:
        return batch.cuts[job["feature"], b]
    return ((job["low"] >> shift) + (b - 1)) << shift | ((1 << shift) - 1)


def is_mixed(batch: Batch, job: np.void, b: int) -> bool:
    """Whether the bin may hold a key other than its last."""
    if job["shift"] == WHOLE_FEATURE:
        return batch.mixed[job["feature"], b] != 0
    return job["shift"] != 0


@stage("pool")
def finish_histograms(
    item: int, worker: Worker, batch: Batch, places: np.ndarray, pool: np.ndarray
) -> None:
    """An item is one feature of a pair of places. The first becomes cumulative, and is taken
    from the second, if there is one: that turns a parent's histogram into the sibling's.
    """
    pair, feature, words = item // pool.shape[1], item % pool.shape[1], n_words(batch)
    built = pool[places[pair, 0], feature]
    accumulate(built, words)
    if places[pair, 1] >= 0:
        parent = pool[places[pair, 1], feature]
        for b in range(len(built)):
            add(parent[unsigned(b)], built[unsigned(b)], -1, words)


@stage("finds")
def scan_edges(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    sheets: np.ndarray,
    contexts: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a job, and its find is the best cut at the edge of a bin."""
    job = jobs[item]
    sheet = sheets[job["sheet"]]
    scope = scope_of(batch, job["node"], contexts[job["context"], 0], job["cap"])
    best = nothing_yet()
    # An empty bin repeats the cut before it, which changes nothing and costs less than a branch.
    first = 1
    while first < len(sheet) and not rows_in(sheet, first):
        first += 1
    for b in range(first, len(sheet)):
        best = try_cut(best, scope, sheet[unsigned(b)], b, b)
        if sheet[unsigned(b), COUNT] == sheet[len(sheet) - 1, COUNT]:
            break
    cut = after = 0
    if best.gain > 0:
        cut = after = last_key(batch, job, best.cut)
        b = best.cut + 1
        while b < len(sheet) and not rows_in(sheet, b):
            b += 1
        if b < len(sheet) and not (is_mixed(batch, job, best.cut) or is_mixed(batch, job, b)):
            after = last_key(batch, job, b)
    report(finds[item], Best(best.gain, best.second, cut, after, best.way, best.lean), scope)


@stage("jobs", "alive")
def mark_survivors(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    sheets: np.ndarray,
    contexts: np.ndarray,
    alive: np.ndarray,
) -> None:
    """An item is a job. Flag, in the zeroed `alive[sheet]`, the bins whose bound reaches its floor."""
    job = jobs[item]
    sheet, flags, floor = sheets[job["sheet"]], alive[job["sheet"]], job["floor"]
    scope = scope_of(batch, job["node"], contexts[job["context"], 0], job["cap"])
    n_alive = rows_alive = 0
    for way in range(scope.ways):
        right_edge = gain(scope, sheet[0], way)
        for b in range(1, len(sheet)):
            before, upto = sheet[unsigned(b - 1)], sheet[unsigned(b)]
            left_edge, right_edge = right_edge, gain(scope, upto, way)
            if not may_reach(scope, before, upto, way, max(left_edge, right_edge), floor):
                continue
            room = min(sides(scope, upto, way, COUNT)[0], sides(scope, before, way, COUNT)[1])
            rows = rows_in(sheet, b)
            if rows > 1 and room > scope.min_leaf and is_mixed(batch, job, b) and not flags[b]:
                flags[b] = 1
                n_alive += 1
                rows_alive += rows
    job["n_alive"], job["rows_alive"] = n_alive, rows_alive
