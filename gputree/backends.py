"""Choosing where the work runs. The only module that names the backends."""

from dataclasses import dataclass
from numbers import Integral

from gputree.arguments import check_choice, check_whole
from gputree.core.device import Device
from gputree.core.inputs import Columns, Targets
from gputree.core.protocol import Backend, Predictor
from gputree.core.tree import Tree


@dataclass(frozen=True)
class Placement:
    backend: str = "auto"
    n_jobs: int | None = None
    memory_limit: int | None = None

    def __post_init__(self) -> None:
        check_choice("backend", self.backend, ("auto", "cuda", "cpu", "reference"))
        check_whole("memory_limit", self.memory_limit, 1, optional=True)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or not self.n_jobs):
            raise ValueError(f"n_jobs must be None or a whole number but 0, not {self.n_jobs!r}.")


def host_device(n_jobs: int | None = None) -> Device:
    from gputree.cpu_fallback.device import CpuDevice

    return CpuDevice(n_jobs)


def open_backend(columns: Columns, targets: Targets, placement: Placement) -> Backend:
    from gputree.cpu_fallback.reference.backend import ReferenceBackend

    return ReferenceBackend(columns, targets)


class Predictors:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def for_columns(self, columns: Columns, placement: Placement | None) -> Predictor:
        from gputree.cpu_fallback.reference.predict import ReferencePredictor

        return ReferencePredictor(self._tree)
