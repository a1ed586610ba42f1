"""The ways to read, draw and ship a fitted estimator. Each imports its module when called."""

from os import PathLike
from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from gputree.tables.results import Table


class ModelViews(BaseEstimator):
    """An estimator that holds its fitted model in `model_`."""

    model_: Any

    def nodes(self) -> Table:
        from gputree.text.nodes import nodes

        return nodes(self._fitted)

    def splits(self, node: int = 0) -> Table:
        from gputree.text.nodes import splits

        return splits(self._fitted, node)

    def summary(self, **options: Any) -> str:
        from gputree.text.summary import summary

        return summary(self._fitted, **options)

    def rules(self) -> Any:
        from gputree.text.rules import rules

        return rules(self._fitted)

    def explain(self, row: Any) -> Any:
        from gputree.text.explain import explain

        return explain(self._fitted, row)

    def plot(self, ax: Any = None, *, max_depth: int | None = None) -> Any:
        """Draw the tree, and return the matplotlib axes. See `gputree.plots` for the options."""
        from gputree.plots import plot_tree

        return plot_tree(self._fitted, ax, max_depth=max_depth)

    def plot_partition(
        self,
        X: Any = None,
        y: Any = None,
        features: Any = None,
        ax: Any = None,
        *,
        target: str | int | None = None,
    ) -> Any:
        """Draw the tree's boxes over one or two features, with the data."""
        from gputree.plots import plot_partition

        return plot_partition(self._fitted, X, y, features, ax, target=target)

    def plot_predictions(
        self, X: Any, y: Any, ax: Any = None, *, target: str | int | None = None
    ) -> Any:
        """Draw observed against predicted."""
        from gputree.plots import plot_predictions

        return plot_predictions(self._fitted, X, y, ax, target=target)

    def plot_importances(self, ax: Any = None, *, max_features: int = 20) -> Any:
        from gputree.plots import plot_importances

        return plot_importances(self._fitted, ax, max_features=max_features)

    def report(self, path: str | PathLike, X: Any = None, y: Any = None) -> None:
        """Write an HTML page that works offline. With `X` and `y`, it gives their error too."""
        from gputree.report import write_report

        write_report(self._fitted, path, X, y)

    def save(self, path: str | PathLike) -> None:
        from gputree.models.storage import save_model

        save_model(self._fitted, path)

    def to_sql(self, dialect: str, target: str | None = None) -> str:
        """One expression that equals `predict`, for "sqlite", "duckdb", "postgres" or others."""
        from gputree.export import to_sql

        return to_sql(self._fitted, dialect, target)

    def to_onnx(self, missing_text: str = "") -> Any:
        """An `onnx.ModelProto` whose output equals `predict`."""
        from gputree.export import to_onnx

        return to_onnx(self._fitted, missing_text)

    def to_json(self) -> str:
        from gputree.export import to_json

        return to_json(self._fitted)

    def to_dot(self) -> str:
        from gputree.export import to_dot

        return to_dot(self._fitted)

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return estimator_html_repr(self)
        from gputree.report.notebook import notebook_html

        return notebook_html(self.model_, self.summary())

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if get_config()["display"] == "diagram":
            bundle["text/html"] = self._repr_html_()
        return bundle

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _fitted(self) -> Any:
        if "model_" not in self.__dict__:
            check_is_fitted(self)
        return self.model_
