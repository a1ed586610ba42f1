"""A bin is never ruled out if a cut inside it would reach the floor."""

import numpy as np
import pytest

from gputree.core import gains
from gputree.core.compiling import specialise
from gputree.core.primitives import AGREEMENT, MANY_TARGETS, ONE_TARGET, SDR


def rows_as_sums(rng, n, mode):
    weight = np.rint(rng.lognormal(0, rng.choice([0, 2]), n) * 2.0**40)
    if mode == AGREEMENT:
        sums = weight[:, None] * rng.choice([-1, 1], (n, 1))
    else:
        y = (
            rng.standard_t(3, (n, 3 if mode == MANY_TARGETS else 1))
            + np.arange(n)[:, None] * rng.normal()
        )
        sums = np.rint(weight[:, None] * y)
    squares = np.rint((sums**2).sum(axis=1) / weight)
    return np.column_stack([np.ones(n), weight, squares, sums]).astype(np.int64)


@pytest.mark.parametrize("mode", [ONE_TARGET, MANY_TARGETS, SDR, AGREEMENT])
def test_the_bound_holds(mode):
    gain, may_reach = (
        specialise(f, lambda plain: plain, {"MODE": mode}, {}, "test")
        for f in (gains.gain, gains.may_reach)
    )
    rng = np.random.default_rng(mode)
    ruled_out = 0
    for _ in range(1500):
        n, n_missing = rng.integers(2, 25), rng.choice([0, 3])
        rows = rows_as_sums(rng, n + n_missing, mode)
        upto = np.vstack([0 * rows[:1], rows.cumsum(axis=0)])[n_missing:]
        learn = int(mode != AGREEMENT and rng.random() < 0.5)
        scope = gains.Scope(upto[-1], upto[0], rows.shape[1], 2, learn, 1, np.inf)
        begin, way = rng.integers(0, n - 1), rng.integers(0, 1 + learn)
        end = rng.integers(begin + 2, n + 1)
        edge = max(gain(scope, upto[at], way) for at in (begin, end))
        inside = max(gain(scope, upto[at], way) for at in range(begin + 1, end))
        assert may_reach(scope, upto[begin], upto[end], way, edge, inside * (1 - 1e-9))
        ruled_out += not may_reach(scope, upto[begin], upto[end], way, edge, 2 * max(edge, inside))
    assert ruled_out > 500
