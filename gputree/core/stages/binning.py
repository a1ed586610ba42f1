"""Choosing the bins from a sample of rows."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.keys import HIGHEST, LOWEST, column_of, float_key, keys_below, read_key, value_of
from gputree.core.primitives import Worker, team_before, team_sync, unsigned
from gputree.core.sums import N_BINS
from gputree.core.teams import TILE_LANES, share_of, team_total

# The first bin is for missing values, and the last for whatever lies beyond the cuts.
N_CUTS = N_BINS - 2
# Up to this many levels, level k is alone in bin k + 1.
MAX_BINNED_LEVELS = N_CUTS
SAMPLE_TILE = 256


@stage("keys", team=True)
def read_sample(
    item: int, worker: Worker, columns: np.ndarray, rows: np.ndarray, keys: np.ndarray
) -> None:
    """An item is one feature of SAMPLE_TILE rows. keys: (features, rows), HIGHEST if missing."""
    feature, begin = item % len(columns), item // len(columns) * SAMPLE_TILE
    column = column_of(columns, feature)
    for i in range(begin + worker.lane, min(begin + SAMPLE_TILE, len(rows)), worker.lanes):
        key, present = read_key(column, rows[i])
        keys[feature, i] = key if present else HIGHEST


@stage("cuts", "mixed", team=True, lanes=TILE_LANES)
def choose_cuts(
    item: int,
    worker: Worker,
    samples: np.ndarray,
    n_levels: np.ndarray,
    cuts: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """An item is a feature, whose sorted sample is shared out among bins of about equal size.

    Each value makes a claim, and a cut falls wherever the running claims pass a whole `unit`.
    A value gets a bin to itself if it is common, or if there are bins enough for all. Bins
    narrow towards both ends, where the bound is at its weakest.

    Where the values are very few or mostly distinct, little is lost by marking every bin as mixed
    that could be, which spares looking.
    """
    own, levels = cuts[item], min(n_levels[item], MAX_BINNED_LEVELS)
    for b in range(worker.lane, N_BINS, worker.lanes):
        own[b] = LOWEST if b == 0 else float_key(b - 1.0) if b <= levels else HIGHEST
    if levels:
        return
    sample, n = samples[item], keys_below(samples[item], HIGHEST)
    begin, end = share_of(worker, n)
    n_values = 0
    for i in range(begin, end):
        n_values += (i == 0) | (sample[unsigned(i)] != sample[unsigned(max(i - 1, 0))])
    n_values = team_total(worker, n_values)
    unit = 1 if n_values <= N_CUTS else n // 4
    common = 1 if 2 * n_values <= N_CUTS else n + 1 if n_values <= N_CUTS else 2
    while True:
        claimed = 0
        for i in range(begin, end):
            claimed += claim(sample, n, i, unit, common)
        claimed, total = team_before(worker, claimed)
        # A smaller unit shrinks the claims too, so they still fit.
        smaller = total // N_CUTS + 1
        if 16 * smaller >= 15 * unit:
            break
        unit = smaller
    b = claimed // unit
    for i in range(begin, end):
        claimed += claim(sample, n, i, unit, common)
        while claimed >= (b + 1) * unit:
            b += 1
            own[b] = sample[i] - (claimed >= (b + 1) * unit)
    team_sync()
    if 2 * n_values <= N_CUTS or 2 * n_values > n:
        for b in range(1 + worker.lane, N_BINS, worker.lanes):
            mixed[item, b] = holds_several(own, b)


def holds_several(cuts: np.ndarray, b: int) -> bool:
    """Whether more than one key belongs in bin b, which is not 0."""
    return cuts[b] > cuts[b - 1] and cuts[b] - 1 >= cuts[b - 1] + (b > 1)


def claim(sample: np.ndarray, n: int, i: int, unit: int, common: int) -> int:
    """The weight, up to a unit, of the value that starts at i.

    One that occurs `common` times claims double, for a second cut just below it.
    """
    key, previous = sample[unsigned(i)], sample[unsigned(i - 1)] if i else LOWEST
    if i and key == previous:
        return 0
    weight, end = sample_weight(i, n), i + 1
    while end < n and sample[unsigned(end)] == key and weight < unit:
        weight += sample_weight(end, n)
        end += 1
    repeats = i + common <= n and sample[unsigned(i + common - 1)] == key
    return min(weight, unit) << int(repeats and key > previous + (common == 1))


def sample_weight(i: int, n: int) -> int:
    """Such that the bins at the ends hold one value, and grow inward by about a quarter each."""
    steps_in = 4 + min(i, n - 1 - i)
    return 16 if 50 * steps_in >= n else 16 * n // (50 * steps_in)


@stage("n_bins", "ranges", team=True)
def describe_bins(
    item: int,
    worker: Worker,
    columns: np.ndarray,
    cuts: np.ndarray,
    mixed: np.ndarray,
    n_bins: np.ndarray,
    ranges: np.ndarray,
) -> None:
    """An item is a feature. `ranges[item, b]` gets floats that bracket the values in bin b."""
    own, storage = cuts[item], column_of(columns, item)[2]
    for b in range(worker.lane, N_BINS, worker.lanes):
        for side in range(2):
            key = own[b - 1] if b and side == 0 and mixed[item, b] else own[b]
            x = value_of(key, storage)[0]
            # Keys beyond the infinities read as NaN.
            ranges[item, b, side] = x if x == x else np.inf if key > 0 else -np.inf
    if worker.lane == 0:
        n_bins[item] = keys_below(own, HIGHEST) + 1
