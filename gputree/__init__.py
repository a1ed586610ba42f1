"""Exact regression trees, the same on a GPU and on a laptop."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gputree.estimators.cross_validated import RegressionTreeCV as RegressionTreeCV
    from gputree.estimators.loading import load as load
    from gputree.estimators.model_tree import ModelTree as ModelTree
    from gputree.estimators.regression_tree import RegressionTree as RegressionTree
    from gputree.evaluation import evaluate as evaluate
    from gputree.search.split_search import SplitSearch as SplitSearch

__version__ = "0.1.0"

# In a checkout the two backends lie beside this package; an install puts them inside it.
_checkout = os.path.dirname(os.path.dirname(__file__))
if os.path.isdir(os.path.join(_checkout, "cpu_fallback")):
    __path__.append(_checkout)

# scikit-learn takes over a second to import, so each name loads on first use.
_HOMES = {
    "ModelTree": "gputree.estimators.model_tree",
    "RegressionTree": "gputree.estimators.regression_tree",
    "RegressionTreeCV": "gputree.estimators.cross_validated",
    "SplitSearch": "gputree.search.split_search",
    "evaluate": "gputree.evaluation",
    "load": "gputree.estimators.loading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gputree' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
