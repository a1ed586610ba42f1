"""The options of a split search."""

from typing import NamedTuple


class SplitOptions(NamedTuple):
    """The arguments of `split_rules`, in its order."""

    criterion: str = "squared_error"
    min_samples_leaf: int = 7
    missing: str = "learn"
    multiway: bool = False
    exact: bool = True
