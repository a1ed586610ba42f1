"""Observed against predicted."""

from typing import Any

from matplotlib.axes import Axes

from gputree.core.inputs import to_host
from gputree.evaluation import scores
from gputree.models.observed import observed_targets
from gputree.plots.choices import position_of, sampled
from gputree.plots.style import BLUE, LITERAL, MUTED, chart_axes, model_of, note, shortened
from gputree.text.values import counted, name_text, number_text


def plot_predictions(
    model: Any, X: Any, y: Any, ax: Axes | None = None, *, target: str | int | None = None
) -> Axes:
    """A point for each row that has a target. Many targets are pooled unless one is chosen."""
    model = model_of(model)
    names = model.schema.targets
    predicted = to_host(model.predict(X)).reshape(-1, len(names))
    rows, observed = observed_targets(model.schema.targets, y, len(predicted))
    chosen = range(len(names)) if target is None else [position_of(target, names, "target")]
    observed, predicted = observed[:, chosen], predicted[rows][:, chosen]
    found = scores(observed, predicted)
    shown = sampled(observed.size)

    ax = chart_axes(ax, 5.2, 5.0)
    size, alpha = (7, 0.25) if len(shown) > 500 else (20, 0.6)
    ax.scatter(predicted.ravel()[shown], observed.ravel()[shown], size, BLUE, alpha=alpha, lw=0)
    middle = float(predicted.mean())
    ax.axline((middle, middle), slope=1, color=MUTED, linewidth=1, linestyle="--")
    name = shortened(name_text(names[chosen[0]]), 48) if len(chosen) == 1 else "(all targets)"
    ax.set_xlabel(f"Predicted {name}", **LITERAL)
    ax.set_ylabel(f"Observed {name}", **LITERAL)
    text = f"RMSE {number_text(found['rmse'])}, R² {found['r2']:.3f}, {counted(len(rows), 'row')}"
    note(ax, text + f" ({len(shown):,} points drawn)" * (len(shown) < observed.size))
    return ax
