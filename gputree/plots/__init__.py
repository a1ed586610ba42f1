"""Pictures of a model. Each takes matplotlib axes, or makes its own, and returns them."""

from gputree.plots.cp import plot_cp
from gputree.plots.curve import plot_curve
from gputree.plots.importances import plot_importances
from gputree.plots.partition import plot_partition
from gputree.plots.predictions import plot_predictions
from gputree.plots.tree import plot_tree

__all__ = [
    "plot_cp",
    "plot_curve",
    "plot_importances",
    "plot_partition",
    "plot_predictions",
    "plot_tree",
]
