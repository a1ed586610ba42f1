"""Error against the size of the tree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from gputree.models.model import Model
from gputree.plots.style import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, chart_axes, model_of
from gputree.text.overview import cp_text, current_row, marked_rows
from gputree.text.values import counted

# A longer table gets a band for its error bars, and a larger tree a logarithmic axis.
_MAX_BARS = 60
_MAX_LINEAR_LEAVES = 25
_CV = "Cross-validated ± 1 SE"
_LETTERS_ACROSS = 56
_TALLY_HEIGHT = 0.16  # of the axes


def plot_cp(model: Any, ax: Axes | None = None) -> Axes:
    """Training error by size and, after cross-validation, its error and the sizes it chooses."""
    model = model_of(model)
    if not isinstance(model, Model):
        raise TypeError(f"A {model.estimator} has no cp table to plot.")
    ax, table = chart_axes(ax), model.cp_table
    sizes = table["n_leaves"]
    marker = "o" if table.n_rows <= _MAX_BARS else ""
    ax.plot(sizes, table["rel_error"], marker=marker, ms=3.5, color=MUTED, label="Training")
    if "cv_error" in table:
        _draw_cross_validation(ax, model)
    size = sizes[current_row(model)]
    label = f"This tree: {counted(size, 'leaf', 'leaves')}"
    ax.axvline(size, color=INK, linewidth=0.8, linestyle="--", zorder=1, label=label)
    if "times_best" in table and table["times_best"].sum() > 1:
        _draw_tally(ax, sizes, table["times_best"])
    _label_axes(ax, model)
    entries = sorted(zip(*ax.get_legend_handles_labels(), strict=True), key=lambda e: e[1] != _CV)
    ax.legend(*zip(*entries, strict=True), fontsize=8, loc="upper right", edgecolor="none")
    return ax


def _draw_cross_validation(ax: Axes, model: Model) -> None:
    sizes, error, se = (model.cp_table[name] for name in ("n_leaves", "cv_error", "cv_se"))
    if len(sizes) <= _MAX_BARS:
        ax.errorbar(sizes, error, se, fmt="o-", ms=3.5, elinewidth=0.8, color=BLUE, label=_CV)
    else:
        ax.plot(sizes, error, color=BLUE, label=_CV)
        ax.fill_between(sizes, error - se, error + se, color=BLUE, alpha=0.18, linewidth=0)
    rows = marked_rows(model)
    limit = (error + se)[rows["minimum"]]
    ax.axhline(limit, color=ORANGE, linewidth=1, linestyle=":", label="Minimum + 1 SE")
    for name, text, shape, color in (
        ("minimum", "Least error", "o", GREEN),
        ("1 SE", "Smallest within 1 SE", "s", ORANGE),
    ):
        row = rows[name]
        label = f"{text}: {counted(sizes[row], 'leaf', 'leaves')}"
        ax.plot(sizes[row], error[row], shape, ms=10, mfc="none", mew=1.6, color=color, label=label)


def _draw_tally(ax: Axes, sizes: np.ndarray, times: np.ndarray) -> None:
    """Bars along the bottom, in a strip that the curves keep out of."""
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if max(low, 0) <= tick <= high])
    ax.set_ylim(low - (high - low) * _TALLY_HEIGHT * 1.35, high)
    won = np.flatnonzero(times)
    heights = times[won] / times.max() * _TALLY_HEIGHT
    place = ax.get_xaxis_transform()
    label = f"Times best in {times.sum():,} repeats"
    ax.vlines(sizes[won], 0, heights, FAINT, lw=6, transform=place, zorder=0, label=label)
    for row, height in zip(won, heights, strict=True):
        if len(won) <= 12 or times[row] == times.max():
            text = str(times[row])
            ax.text(sizes[row], height + 0.008, text, transform=place, ha="center", size=7.5)


def _label_axes(ax: Axes, model: Model) -> None:
    sizes = model.cp_table["n_leaves"]
    ax.set_xlabel("Leaves")
    ax.set_ylabel("Error relative to the root's")
    places = sizes
    if sizes[-1] > _MAX_LINEAR_LEAVES:
        places = np.log(sizes)
        ax.set_xscale("log", subs=(2, 5))
        ax.tick_params("x", which="both", length=3.5)
        plain = StrMethodFormatter("{x:,.0f}")
        ax.xaxis.set_major_formatter(plain)
        ax.xaxis.set_minor_formatter(plain if sizes[-1] < 2000 else NullFormatter())
    else:
        ax.set_xlim(0.5, sizes[-1] + 0.5)
        ax.xaxis.set_major_locator(MaxNLocator(13, integer=True, min_n_ticks=1))
    labels = _spaced_cps(model, places)
    top = ax.secondary_xaxis("top")
    top.set_ticks(sizes[list(labels)], list(labels.values()), size=7.5, color=MUTED)
    top.minorticks_off()
    top.tick_params(color=FAINT)
    top.spines["top"].set_color(FAINT)
    top.set_xlabel("cp", size=8.5, color=MUTED)


def _spaced_cps(model: Model, places: np.ndarray) -> dict[int, str]:
    """The cps of as many rows as have room along the top."""
    letter = np.ptp(places) / _LETTERS_ACROSS
    labels: dict[int, str] = {}
    free = -np.inf
    for row in np.unique(places.searchsorted(np.linspace(places[0], places[-1], 100))).tolist():
        text = cp_text(model, row, 2)
        half = (len(text) / 2 + 1) * letter
        if places[row] - half >= free:
            labels[row], free = text, places[row] + half
    return labels
