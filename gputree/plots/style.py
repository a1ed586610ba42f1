"""What the pictures share: colours, axes, and users' text kept as text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

INK, MUTED, FAINT = "#1c2733", "#5d6b7a", "#c3ccd5"
BLUE, ORANGE, GREEN = "#2b6cb0", "#d9640f", "#2f855a"
# Low to high means. Dark text can be read on all of it.
MEANS = LinearSegmentedColormap.from_list("means", ["#f6fafe", "#c2dcf2", "#63a9dd"])

# Passed wherever a name or label is drawn, so that "$" starts no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def model_of(model: Any) -> Any:
    """The fitted model inside an estimator; a model is its own."""
    if not hasattr(model, "fit"):
        return model
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)
    return model.model_


def new_axes(width: float, height: float) -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def chart_axes(ax: Axes | None, width: float = 6.8, height: float = 4.4) -> Axes:
    ax = new_axes(width, height) if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED)
    return ax


def note(ax: Axes, text: str) -> None:
    """A remark on what the picture shows or leaves out."""
    ax.set_title(text, loc="left", fontsize=9, color=MUTED, **LITERAL)


def scale_of(values: Sequence[float] | np.ndarray) -> Normalize:
    low, high = float(np.min(values)), float(np.max(values))
    margin = 0.0 if low < high else abs(low) / 2 or 1.0
    return Normalize(low - margin, high + margin)


def shortened(text: str, length: int = 32) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
