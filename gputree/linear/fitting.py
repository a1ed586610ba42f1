"""A committee of model trees, from a prepared table."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gputree.core.device import Device
from gputree.core.protocol import Backend, NodeStats, SplitRules
from gputree.engine.backend import DeviceBackend
from gputree.engine.binning import spread_sample
from gputree.growing.fitting import check_scale, part_of
from gputree.growing.grower import Growth, Progress, grow
from gputree.linear.device.rows import DeviceRows
from gputree.linear.frontier import Context, model_root
from gputree.linear.leaves import Finish, member_of
from gputree.linear.neighbours import fit_neighbours
from gputree.linear.parts import Committee, Errors, all_printed_ticks
from gputree.linear.protocol import Rows, Units
from gputree.linear.reference.rows import ReferenceRows
from gputree.linear.ridge import Fits
from gputree.linear.terms import learn_layout, sample_size
from gputree.tables.schema import Schema

# The noise that a split and a term must remove, and the share of features that a node may use.
# Averaging forgives a committee's members more, and needs them to differ.
ALONE = (10.0, 2.0, 1.0)
IN_COMMITTEE = (4.0, 1.0, 0.7)
LEAST_LEAF = 10


@dataclass(frozen=True)
class Settings:
    """`ModelTree`'s options of the same names."""

    n_committees: int
    n_neighbors: int
    max_rules: int
    max_depth: int | None
    min_samples_leaf: int | None
    max_terms: int
    extrapolation: float
    random_state: int | None


def fit_committee(
    backend: Backend, schema: Schema, settings: Settings, host: Device, progress: Progress | None
) -> tuple[Committee, Errors]:
    rows: Rows = (
        DeviceRows(backend) if isinstance(backend, DeviceBackend) else ReferenceRows(backend)
    )
    units = _units(rows.root().stats)
    survey = rows.survey(spread_sample(backend.targets, sample_size(schema)))
    terms, axes, frozen = learn_layout(
        survey, schema, units, settings.extrapolation, settings.max_terms
    )
    rows.lay_out(terms, axes, units)

    n_members, growth = settings.n_committees, _growth(settings, backend.targets.n_usable)
    split_df, term_df, feature_share = ALONE if n_members == 1 else IN_COMMITTEE
    ticks = all_printed_ticks(schema)
    finish = Finish(axes, units, ticks, settings.max_rules, term_df, settings.extrapolation)
    start = np.append(np.where(frozen, units.scale / axes.scale, 0.0), 0.0)
    random, members = np.random.default_rng(settings.random_state), []
    for number in range(n_members):
        context = Context(
            rows,
            host,
            units,
            len(ticks),
            axes.features,
            frozen,
            start,
            split_df,
            feature_share,
            random,
        )
        report = part_of(progress, number / n_members, 1 / n_members)
        grown = grow(backend, [None], growth, progress=report, roots=model_root(context))
        fits, ranges = Fits.joined(context.fits), np.concatenate(context.ranges)
        members.append(member_of(grown, fits, ranges, finish))
        rows.add(members[-1])

    low, high = float(members[0].low.min()), float(members[0].high.max())
    committee = Committee(terms, tuple(members), low, high)
    errors = _errors(rows.error_sums(low, high), units)
    if settings.n_neighbors:
        neighbours = fit_neighbours(rows, axes, settings.n_neighbors, random)
        committee = replace(committee, neighbours=neighbours)
    return committee, errors


def _units(root: NodeStats) -> Units:
    check_scale(root)
    sd = math.sqrt(root.sse[0]) / math.sqrt(root.weight[0])
    return Units(float(root.value[0, 0]), 1 / (sd or 1.0), float(root.n_rows[0] / root.weight[0]))


def _growth(settings: Settings, n_rows: int) -> Growth:
    """By default, room for a tree a few times the size that pruning may leave."""
    min_leaf = settings.min_samples_leaf or max(
        LEAST_LEAF, n_rows // (4 * max(settings.max_rules, 100))
    )
    depth = settings.max_depth
    if depth is None:
        depth = max(12, 2 * settings.max_rules.bit_length() - 2)
    rules = SplitRules(min_leaf=min(min_leaf, n_rows))
    return Growth(rules, min_split=2, max_depth=min(depth, settings.max_rules - 1))


def _errors(sums: np.ndarray, units: Units) -> Errors:
    y, f, yy, ff, yf, squared, absolute, from_mean = (sums[1:] / sums[0]).tolist()
    spread = math.sqrt(max(yy - y * y, 0.0) * max(ff - f * f, 0.0))
    return Errors(
        rmse=math.sqrt(squared) / units.scale,
        mae=absolute / units.scale,
        relative_mae=absolute / from_mean if from_mean else 0.0,
        correlation=min(max((yf - y * f) / spread, -1.0), 1.0) if spread > 1e-12 else 0.0,
    )
