"""Choosing where the work runs. The only module that names the backends."""

from dataclasses import dataclass

from gputree.core.inputs import Columns, Targets
from gputree.core.protocol import Backend, Predictor
from gputree.core.tree import Tree


@dataclass(frozen=True)
class Placement:
    backend: str = "auto"
    n_jobs: int | None = None
    memory_limit: int | None = None


def open_backend(columns: Columns, targets: Targets, placement: Placement) -> Backend:
    from gputree.cpu_fallback.reference.backend import ReferenceBackend

    return ReferenceBackend(columns, targets)


class Predictors:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def for_columns(self, columns: Columns, placement: Placement | None) -> Predictor:
        from gputree.cpu_fallback.reference.predict import ReferencePredictor

        return ReferencePredictor(self._tree)
