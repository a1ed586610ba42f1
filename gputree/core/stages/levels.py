"""The best grouping of the levels of an unordered category.

Each search here takes the n levels of `table.present`, and writes level i's branch to
`levels[i, 1]`.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import (
    Best,
    Scope,
    nothing_yet,
    offer,
    report,
    scope_of,
    try_cut,
    weighted_sd,
)
from gputree.core.primitives import (
    AGREEMENT,
    MANY_TARGETS,
    MODE,
    SDR,
    Worker,
    add,
    copy,
    multiply,
    nearest,
    own_sums,
    team_largest,
    team_sync,
    unsigned,
)
from gputree.core.protocol import MAX_GROUPED_LEVELS, TIE
from gputree.core.stages.principal_axis import score_on_principal_axis
from gputree.core.stages.tally import Tally, list_present, part_of, tally_sheet
from gputree.core.sums import COUNT, SQUARES, SUMS, WEIGHT, Batch, clear, n_words
from gputree.core.teams import TILE_LANES, share_of, sort_keys, sums_before, team_best, team_total

# The search of one category in one node.
LEVELS_JOB = np.dtype(
    [
        ("node", "i8"),
        ("feature", "i8"),
        ("n_levels", "i8"),
        ("origin", "i8"),  # its place in the grid
        ("cap", "f8"),
        ("sheet", "i8"),  # negative if its rows are tallied
        ("begin", "i8"),  # its entries in the tally and in `levels`
        ("end", "i8"),
    ]
)

# Scores are rounded to this many bits and a sign, which leaves room in a key for 2**26 levels.
SCORE_BITS = 36


@stage("tally", "axes", "levels", "finds", team=True, lanes=TILE_LANES)
def split_levels(
    item: int,
    worker: Worker,
    batch: Batch,
    jobs: np.ndarray,
    sheets: np.ndarray,
    tally: Tally,
    axes: np.ndarray,
    first_pair: int,
    levels: np.ndarray,
    finds: np.ndarray,
) -> None:
    """An item is a job, tallied already or with a sheet.

    Its find lists pairs in `levels`, which are numbered from `first_pair`.
    """
    job, words = jobs[item], n_words(batch)
    table, own = part_of(tally, job), levels[job["begin"] :]
    if job["sheet"] >= 0:
        tally_sheet(worker, table, sheets[job["sheet"]], words)
    n = list_present(worker, table, job["n_levels"])
    for i in range(worker.lane, n, worker.lanes):
        entry = table.present[unsigned(i)]
        own[unsigned(i), 0] = (table.claims[unsigned(entry)] or entry) - 1
    scope = scope_of(batch, job["node"], table.sums[0], job["cap"])
    upto, best, wins = own_sums(worker.scratch, 0, words), nothing_yet(), worker.lane == 0
    if MODE == AGREEMENT:
        best = follow_majority(worker, scope, table, n, own)
    elif batch.multiway:
        best = branch_per_level(scope, table, n, own) if wins else best
    elif MODE == MANY_TARGETS and n <= MAX_GROUPED_LEVELS:
        best = try_groupings(scope, table, n, own, upto) if wins else best
    else:
        if MODE != MANY_TARGETS:
            for i in range(worker.lane, n, worker.lanes):
                sums = table.sums[unsigned(table.present[unsigned(i)])]
                table.scores[unsigned(i)] = float(sums[SUMS]) / float(sums[WEIGHT])
        elif wins:
            score_on_principal_axis(scope, table, n, axes[item])
        team_sync()
        best, wins = try_ordered(worker, scope, table, n, own, upto)
    if wins:
        find = finds[job["origin"]]
        report(find, best, scope)
        find["cut"], find["after"] = first_pair + job["begin"], n
        if MODE != AGREEMENT and batch.multiway:
            find["default"] = best.lean


@stage("chosen", team=True)
def copy_pairs(
    item: int, worker: Worker, moves: np.ndarray, pairs: np.ndarray, chosen: np.ndarray
) -> None:
    """An item is a move: where it starts in `pairs`, where in `chosen`, and its length."""
    source, target = pairs[moves[item, 0] :], chosen[moves[item, 1] :]
    for i in range(worker.lane, moves[item, 2], worker.lanes):
        at = unsigned(i)
        target[at, 0], target[at, 1] = source[at, 0], source[at, 1]


def order_by_score(worker: Worker, table: Tally, n: int) -> None:
    """Fill `table.order`. Scores that are equal but for rounding keep level order."""
    largest, places = 2.0**-500, 1 << 62 - SCORE_BITS
    while places < n:
        places *= 2
    for i in range(worker.lane, n, worker.lanes):
        largest = max(largest, abs(table.scores[unsigned(i)]))
    largest = team_largest(worker, largest)
    for i in range(worker.lane, n, worker.lanes):
        score = nearest(table.scores[unsigned(i)] / largest * (2.0**62 / places))
        table.order[unsigned(i)] = score * places + i
    sort_keys(worker, table.order, table.spare, n)
    for i in range(worker.lane, n, worker.lanes):
        table.order[unsigned(i)] &= places - 1
    team_sync()


def try_ordered(
    worker: Worker, scope: Scope, table: Tally, n: int, levels: np.ndarray, upto: np.ndarray
) -> tuple[Best, bool]:
    """The cuts of the order of `table.scores`, as `team_best` gives them."""
    order_by_score(worker, table, n)
    first, end = share_of(worker, n)
    clear(upto, scope.words)
    for place in range(first, end if worker.lanes > 1 else first):
        add(upto, table.sums[entry_at(table, place)], 1, scope.words)
    sums_before(worker, upto, scope.missing, scope.words)
    best = nothing_yet()
    for place in range(first, end):
        add(upto, table.sums[entry_at(table, place)], 1, scope.words)
        best = try_cut(best, scope, upto, place, place)
    best, wins = team_best(worker, best)
    last_left = team_total(worker, best.cut * wins)
    for place in range(first, end):
        levels[unsigned(table.order[unsigned(place)]), 1] = place > last_left
    return best, wins


def entry_at(table: Tally, place: int) -> int:
    return unsigned(table.present[unsigned(table.order[unsigned(place)])])


def try_groupings(scope: Scope, table: Tally, n: int, levels: np.ndarray, upto: np.ndarray) -> Best:
    """Every grouping with the first level on the left, in Gray-code order: one move a step."""
    best, left = nothing_yet(), 0
    copy(upto, scope.missing, scope.words)
    for step in range((1 << n) >> 1):
        moved = 0
        while step and not (2 * step) >> moved & 1:
            moved += 1
        left ^= 1 << moved
        add(upto, table.sums[table.present[moved]], 1 if left >> moved & 1 else -1, scope.words)
        best = try_cut(best, scope, upto, left, left)
    for i in range(n):
        levels[i, 1] = 1 - (best.cut >> i & 1)
    return best


def branch_per_level(scope: Scope, table: Tally, n: int, levels: np.ndarray) -> Best:
    """Missing rows get a branch if they are enough for one, and otherwise try each level's.

    The result's `way` is their branch, and its `lean` the heaviest branch.
    """
    value = 0.0
    if MODE == SDR:
        value = -_merit(scope, scope.total, scope.learn - 1)
    too_small = heaviest = most = 0
    for i in range(n):
        sums = table.sums[table.present[i]]
        levels[i, 1] = i
        value += _merit(scope, sums, 0)
        too_small += sums[COUNT] < scope.min_leaf
        if sums[WEIGHT] > most:
            heaviest, most = i, sums[WEIGHT]
    best = nothing_yet()
    if scope.ways == 1 or scope.missing[COUNT] >= scope.min_leaf:
        if scope.ways == 2:
            value += _merit(scope, scope.missing, 0)
            heaviest = n if scope.missing[WEIGHT] > most else heaviest
        return best if too_small else offer(best, min(value, scope.cap), 0, 0, n, heaviest)
    for i in range(n):
        sums = table.sums[table.present[i]]
        others_fit = too_small == (sums[COUNT] < scope.min_leaf)
        if others_fit and sums[COUNT] + scope.missing[COUNT] >= scope.min_leaf:
            joined = value - _merit(scope, sums, 0) + _merit(scope, sums, 1)
            weight = sums[WEIGHT] + scope.missing[WEIGHT]
            lean = i if weight > most or (weight == most and i < heaviest) else heaviest
            best = offer(best, min(joined, scope.cap), 0, 0, i, lean)
    return best


def _merit(scope: Scope, sums: np.ndarray, joined: int) -> float:
    """What a branch adds to a multiway gain, when `joined` times the missing rows join it."""
    missing = scope.missing
    weight = sums[WEIGHT] + joined * missing[WEIGHT]
    if MODE == SDR:
        count = sums[COUNT] + joined * missing[COUNT]
        squares = sums[SQUARES] + joined * missing[SQUARES]
        return -weighted_sd(count, weight, squares, sums[SUMS] + joined * missing[SUMS])
    left_out = 1 - scope.learn
    whole, distance = float(scope.total[WEIGHT] - left_out * missing[WEIGHT]), 0.0
    for word in range(SUMS, scope.words):
        mean = float(sums[word] + joined * missing[word]) / float(weight)
        difference = mean - float(scope.total[word] - left_out * missing[word]) / whole
        distance += multiply(difference, difference)
    return multiply(float(weight), distance)


def follow_majority(worker: Worker, scope: Scope, table: Tally, n: int, levels: np.ndarray) -> Best:
    """A surrogate: each level goes where most of its weight went, or else where most of all did."""
    lean = scope.total[SUMS] - scope.missing[SUMS]
    tied_branch = lean <= TIE * (scope.total[WEIGHT] - scope.missing[WEIGHT])
    agreeing_weight = agreeing = disagreeing = 0
    for i in range(worker.lane, n, worker.lanes):
        sums = table.sums[table.present[i]]
        branch = tied_branch if abs(sums[SUMS]) <= TIE * sums[WEIGHT] else sums[SUMS] < 0
        levels[i, 1] = branch
        agreeing_weight += (sums[WEIGHT] + abs(sums[SUMS])) >> 1
        rows = sums[COUNT] - sums[SQUARES] if branch else sums[SQUARES]
        agreeing += rows
        disagreeing += sums[COUNT] - rows
    agreeing_weight = team_total(worker, agreeing_weight)
    allowed = min(team_total(worker, agreeing), team_total(worker, disagreeing)) >= scope.min_leaf
    return offer(nothing_yet(), float(agreeing_weight) if allowed else 0.0, 0, 0, 0, 0)
