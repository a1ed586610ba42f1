"""Choosing each feature's term and the design's axes, from a survey of the table."""

from typing import NamedTuple

import numpy as np

from gputree.linear.effects import level_effects
from gputree.linear.parts import Axes, Terms, all_printed_ticks
from gputree.linear.protocol import Survey, Units
from gputree.linear.reference.predict import term_values
from gputree.linear.rounding import rounded
from gputree.tables.schema import Schema

SAMPLE_ROWS = 4096
# With categories: at least this many rows, and this many for each level of the largest.
CATEGORY_SAMPLE_ROWS, ROWS_PER_LEVEL = 32_768, 100
# A value counts as at most this many times the spread of the middle 98% away from it.
FENCE = 100
# Beyond this, sums and ratios of terms could overflow.
HUGE = 1e290
# A term that varies by less than this share of its size would be lost in its intercept.
LEAST_VARIATION = 1e-12
# The effects of rare levels hold their own rows' noise, so a further fit to those rows would undo
# their shrinking. Where that could fit this many degrees of freedom, and this share of the rows,
# the category's coefficient stays at 1.
FROZEN_DF, FROZEN_SHARE = 5, 0.01
SCREENED_AT_ONCE = 16


class Layout(NamedTuple):
    terms: Terms
    axes: Axes
    frozen: np.ndarray  # per axis


def sample_size(schema: Schema) -> int:
    most = int(_n_labels(schema).max())
    return max(CATEGORY_SAMPLE_ROWS, ROWS_PER_LEVEL * most) if most else SAMPLE_ROWS


def learn_layout(
    survey: Survey,
    schema: Schema,
    units: Units,
    extrapolation: float,
    max_axes: int,
) -> Layout:
    n_labels, ordered = _n_labels(schema), schema.ordered
    y, w = (survey.y - units.centre) * units.scale, survey.w / survey.w.max()
    y = y.clip(*_fences(y[:, None], y.min(), y.max())[:2])  # terms serve every leaf
    w = w / w.mean()
    fill, low, high = _limits(survey, w, extrapolation, all_printed_ticks(schema))
    x = np.where(np.isnan(survey.x), fill, survey.x.clip(low, high))
    effects, frozen = [np.zeros(0)] * len(fill), np.zeros(len(fill), bool)
    if len(labelled := np.flatnonzero(n_labels)):
        plain = _screened(x, y, w, _axes(x, w, fill, units, (n_labels == 0) | ordered), max_axes)
        codes = [np.nan_to_num(survey.x[:, j], nan=n_labels[j]).astype(np.intp) for j in labelled]
        found = level_effects(_coordinates(x, plain), codes, n_labels[labelled] + 1, y, w)
        frozen[labelled] = found.held_back > max(FROZEN_DF, FROZEN_SHARE * len(y))
        for j, own in zip(labelled.tolist(), found.effects, strict=True):
            for k in np.flatnonzero(plain.features == j):
                own[:-1] += found.slopes[k] * (np.arange(n_labels[j]) - fill[j]) * plain.scale[k]
            own = rounded(own / units.scale, 1e-3 * np.abs(own).max() / units.scale)
            effects[j], fill[j] = own[:-1], own[-1]
            low[j], high[j] = min(own.min(), 0.0), max(own.max(), 0.0)
    terms = Terms(fill, low, high, tuple(effects))
    for j in labelled.tolist():
        x[:, j] = term_values(terms, j, survey.x[:, j])
    axes = _axes(x, w, np.where(n_labels, 0.0, fill), units, np.ones(len(fill), bool))
    axes = _screened(x, y, w, axes, max_axes)
    return Layout(terms, axes, frozen[axes.features])


def _n_labels(schema: Schema) -> np.ndarray:
    """Per feature, the levels of a category, ordered or not, else 0."""
    return np.array([len(feature.levels) for feature in schema.features])


def _limits(
    survey: Survey, w: np.ndarray, extrapolation: float, ticks: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The fill and limits of every feature, taken as a number."""
    low, high = (np.where(survey.low <= survey.high, a, 0.0) for a in (survey.low, survey.high))
    low, high = low.clip(-HUGE, HUGE), high.clip(-HUGE, HUGE)
    low, high, reach = _fences(survey.x, low, high)
    present = ~np.isnan(survey.x)
    share = w[:, None] * present
    share /= np.maximum(share.sum(axis=0), 1e-300)
    mean = low + (share * np.where(present, survey.x.clip(low, high) - low, 0.0)).sum(axis=0)
    step = 1e-3 * np.where(reach > 0, reach / FENCE, high - low)
    margin = min(extrapolation, 1e6) * (high - low)
    low, high = (
        rounded(low - margin, step, np.floor, ticks),
        rounded(high + margin, step, np.ceil, ticks),
    )
    return rounded(mean, step, unit=ticks).clip(low, high), low, high


def _fences(x: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each column's range, narrowed to within a reach of its middle 98%, and that reach."""
    ranked = np.sort(x.clip(low, high), axis=0)
    last, every = np.maximum((~np.isnan(x)).sum(axis=0) - 1, 0), np.arange(x.shape[1])
    tail = np.minimum(-(-last // 100), last // 2)
    inner_low, inner_high = ranked[tail, every], ranked[last - tail, every]
    reach = FENCE * (inner_high - inner_low)
    low = np.where(reach > 0, np.maximum(low, inner_low - reach), low)
    high = np.where(reach > 0, np.minimum(high, inner_high + reach), high)
    return low, high, reach


def _axes(
    x: np.ndarray, w: np.ndarray, centre: np.ndarray, units: Units, among: np.ndarray
) -> Axes:
    """An axis for each feature that varies, unless its coefficient could overflow."""
    reach = np.abs(x - centre).max(axis=0)
    shrunk = (x - centre) / np.where(reach > 0, reach, 1.0)
    sd = reach * np.sqrt(np.einsum("i,ij,ij->j", w, shrunk, shrunk) / len(w))
    with np.errstate(divide="ignore"):
        in_range = np.abs(np.log10(sd) + np.log10(units.scale)) < np.log10(HUGE)
    varies = (x.min(axis=0) < x.max(axis=0)) & (sd > 1 / HUGE + LEAST_VARIATION * np.abs(centre))
    features = np.flatnonzero(among & varies & in_range)
    return Axes(features, centre[features], 1 / sd[features])


def _coordinates(x: np.ndarray, axes: Axes) -> np.ndarray:
    return (x[:, axes.features] - axes.centre) * axes.scale


def _screened(x: np.ndarray, y: np.ndarray, w: np.ndarray, axes: Axes, limit: int) -> Axes:
    """At most `limit` axes, taken a few at a time by how they match what is left unexplained."""
    if len(axes.features) <= limit:
        return axes
    z, chosen, residual = _coordinates(x, axes), np.zeros(0, int), y
    while len(chosen) < limit:
        match = np.abs((w * residual) @ z)
        match[chosen] = -1
        n_more = min(SCREENED_AT_ONCE, 1 + len(chosen), limit - len(chosen))
        chosen = np.append(chosen, np.argsort(-match, kind="stable")[:n_more])
        own = z[:, chosen]
        gram = (own.T * w) @ own + np.eye(len(chosen))
        residual = y - own @ np.linalg.solve(gram, (w * y) @ own)
    return Axes(*(array[np.sort(chosen)] for array in axes))
