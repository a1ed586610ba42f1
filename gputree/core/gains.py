"""The gain of a cut, the bound on the cuts inside a bin, and the record of the best cut.

A cut is given by `upto`: the sums of the node's missing rows and of the rows before the cut. It
can be taken in up to two *ways*: 0 leaves the missing rows on the left, and 1 moves them right.
When missing rows are not learned there is one way, in which they are on neither side.

Gains must be the same to the bit on every device, so no product here meets an addition except
through `multiply`. Bounds need only be safe.
"""

import math
from typing import NamedTuple

import numpy as np

from gputree.core.primitives import AGREEMENT, MODE, SDR, multiply, unsigned
from gputree.core.splits import UNDECIDED
from gputree.core.sums import COUNT, SQUARES, SUMS, WEIGHT, Batch, n_words

# The best cut of one feature in one node, or in part of one.
FIND = np.dtype(
    [
        ("gain", "f8"),
        ("second", "f8"),  # at least the gain of any earlier cut that gains less
        ("cut", "i8"),  # keys up to this go left; for levels, where their list starts
        ("after", "i8"),  # the next key, or `cut` if the two are not known; for levels, how many
        ("missing", "i4"),
        ("default", "i4"),  # the heavier branch; for a surrogate, whether it is flipped
        ("count", "i8"),  # rows that have the feature
    ],
    align=True,
)

# A find that a search chose. `enough` is the gain from which a cut ties with the best.
PICK = np.dtype(
    [("node", "i8"), ("feature", "i8"), ("rank", "i8"), ("enough", "f8"), *FIND.descr], align=True
)

# A share of SQUARES that covers the float rounding in anything computed from it.
ROUNDING = 2.0**-48


class Scope(NamedTuple):
    """What all the cuts of one feature in one node share."""

    total: np.ndarray
    missing: np.ndarray
    words: int
    ways: int
    learn: int
    min_leaf: int
    cap: float  # gains count as at most this, which finds the first cut that reaches it


class Best(NamedTuple):
    gain: float
    second: float
    cut: int
    after: int
    way: int
    lean: int  # left less right: of weight, or for a surrogate of SUMS


def scope_of(batch: Batch, node: int, missing: np.ndarray, cap: float) -> Scope:
    ways = 2 if batch.learn_missing and missing[COUNT] else 1
    total = batch.totals[node]
    return Scope(total, missing, n_words(batch), ways, batch.learn_missing, batch.min_leaf, cap)


def nothing_yet() -> Best:
    return Best(0.0, 0.0, 0, 0, 0, 0)


def sides(scope: Scope, upto: np.ndarray, way: int, word: int) -> tuple[int, int]:
    """One word of the sums on the left and on the right of a cut."""
    at = unsigned(word)
    left = upto[at] - (scope.missing[at] if way or not scope.learn else 0)
    return left, scope.total[at] - upto[at] + (scope.missing[at] if way else 0)


def weighted_sd(count: int, weight: int, squares: int, s: int) -> float:
    """Weight times standard deviation. An SSE that is only rounding error counts as 0."""
    surely = multiply(float(squares - count), 1 - ROUNDING)
    return math.sqrt(max(multiply(float(weight), surely) - multiply(float(s), float(s)), 0.0))


def gain(scope: Scope, upto: np.ndarray, way: int) -> float:
    """The fall in SSE, the fall in weight times sd, or the weight that agrees."""
    w_left, w_right = sides(scope, upto, way, WEIGHT)
    if MODE == AGREEMENT:
        s_left, s_right = sides(scope, upto, way, SUMS)
        return float((w_left + w_right + abs(s_left - s_right)) >> 1)
    if MODE == SDR:
        n_left, n_right = sides(scope, upto, way, COUNT)
        q_left, q_right = sides(scope, upto, way, SQUARES)
        s_left, s_right = sides(scope, upto, way, SUMS)
        whole = weighted_sd(n_left + n_right, w_left + w_right, q_left + q_right, s_left + s_right)
        left = weighted_sd(n_left, w_left, q_left, s_left)
        return whole - (left + weighted_sd(n_right, w_right, q_right, s_right))
    a, c = float(w_left), float(w_right)
    distance = 0.0
    for word in range(SUMS, scope.words):
        s_left, s_right = sides(scope, upto, way, word)
        difference = multiply(float(s_left), c) - multiply(float(s_right), a)
        distance += multiply(difference, difference)
    return distance / max(a * c * (a + c), 1.0)


def offer(best: Best, gain: float, cut: int, after: int, way: int, lean: int) -> Best:
    """Cuts are offered in tie-breaking order, so only a larger gain wins."""
    return Best(gain, best.gain, cut, after, way, lean) if gain > best.gain else best


def try_cut(best: Best, scope: Scope, upto: np.ndarray, cut: int, after: int) -> Best:
    for way in range(scope.ways):
        n_left, n_right = sides(scope, upto, way, COUNT)
        if min(n_left, n_right) >= scope.min_leaf:
            value = min(gain(scope, upto, way), scope.cap)
            if value > best.gain:
                left, right = sides(scope, upto, way, SUMS if MODE == AGREEMENT else WEIGHT)
                best = offer(best, value, cut, after, way, left - right)
    return best


def report(find: np.void, best: Best, scope: Scope) -> None:
    find["gain"], find["second"] = best.gain, best.second
    find["cut"], find["after"] = best.cut, best.after
    find["missing"] = best.way if scope.ways == 2 else UNDECIDED
    find["default"] = best.lean < 0
    find["count"] = scope.total[COUNT] - scope.missing[COUNT]


def copy_find(to: np.void, find: np.void) -> None:
    to["gain"], to["second"] = find["gain"], find["second"]
    to["cut"], to["after"], to["count"] = find["cut"], find["after"], find["count"]
    to["missing"], to["default"] = find["missing"], find["default"]


def may_reach(
    scope: Scope, before: np.ndarray, upto: np.ndarray, way: int, edge_gain: float, floor: float
) -> bool:
    """Whether a cut between two edges, the better of which gains `edge_gain`, could gain `floor`.

    The bin between them has weight m, with weight a before it and c after it.
    """
    a, c = float(sides(scope, before, way, WEIGHT)[0]), float(sides(scope, upto, way, WEIGHT)[1])
    m = float(upto[WEIGHT] - before[WEIGHT])
    if MODE == AGREEMENT:
        # At best, the bin's rows of one side all come before its rows of the other.
        middle = float(sides(scope, before, way, SUMS)[0] - sides(scope, upto, way, SUMS)[1])
        return (a + c + 2 * m + abs(middle)) / 2 >= floor
    if MODE == SDR:
        return _sdr_bound(scope, before, upto, way, a, m, c) >= floor
    # sqrt(gain) <= sqrt(edge_gain) + sqrt(v n m) / (sqrt((a+m)(c+m)) + sqrt(a c)) for a bin
    # whose own SSE is v. Slightly loosened and squared, that needs no square root.
    squares = upto[SQUARES] - before[SQUARES] + upto[COUNT] - before[COUNT]
    v_times_m = squares * (1 + ROUNDING) * m
    for word in range(SUMS, scope.words):
        s = float(upto[unsigned(word)] - before[unsigned(word)])
        v_times_m -= s * s
    slack = v_times_m * (a + m + c) / ((a + m) * (c + m) + 3 * a * c + 2.0**-64)
    short = floor - edge_gain - slack
    return (short <= 0) | (4 * edge_gain * slack >= short * short)


def _sdr_bound(
    scope: Scope, before: np.ndarray, upto: np.ndarray, way: int, a: float, m: float, c: float
) -> float:
    """Each side keeps at least the SSE outside the bin, and its weighted sd is concave in m."""
    error = 2 * (scope.total[COUNT] + ROUNDING * scope.total[SQUARES])
    q_left, q_rest = sides(scope, before, way, SQUARES)
    s_left, s_rest = sides(scope, before, way, SUMS)
    q_right, s_right = sides(scope, upto, way, SQUARES)[1], sides(scope, upto, way, SUMS)[1]
    left = max(q_left - error - float(s_left) * s_left / max(a, 1.0), 0.0)
    right = max(q_right - error - float(s_right) * s_right / max(c, 1.0), 0.0)
    s = float(s_left + s_rest)
    whole = math.sqrt(max((q_left + q_rest + error) * (a + m + c) - s * s, 0.0))
    return whole - min(
        math.sqrt(a * left) + math.sqrt((c + m) * right),
        math.sqrt((a + m) * left) + math.sqrt(c * right),
    )
