"""Choosing where the work runs. The only module that names the backends."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, wraps
from numbers import Integral
from typing import Any

from gputree.arguments import check_choice, check_whole
from gputree.core.device import Device
from gputree.core.inputs import Columns, Targets
from gputree.core.peers import ALONE, Peers
from gputree.core.protocol import Backend, Predictor
from gputree.core.tree import Tree

# For each CPU thread. A smaller table on the host is fitted there: each depth costs a GPU some tens
# of launches and copies. `python -m bench cuda_crossover` shows where a machine breaks even.
CELLS_WORTH_A_GPU = 1_000_000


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


def host_threads(n_jobs: int | None) -> int:
    from gputree.cpu_fallback.threads import thread_count

    return thread_count(n_jobs)


def on_host(function: Callable) -> Callable:
    """Compile a piece of bookkeeping, as if it were a stage, to be called from Python.

    Small arrays take NumPy longer to start on than such a function takes to finish.
    """

    @cache
    def load() -> Callable:
        from gputree.cpu_fallback.compiler import compiled

        return compiled(function, nogil=False)

    return wraps(function)(lambda *arguments: load()(*arguments))


def cuda_problem() -> str | None:
    """Why no GPU can be used, or None if one can."""
    from gputree.kernels.availability import problem

    return problem()


def cuda_device(columns: Columns) -> Device:
    if problem := cuda_problem():
        raise RuntimeError(f"backend='cuda' cannot run: {problem} Use backend='cpu' or 'auto'.")
    from gputree.kernels.device import open_device

    return open_device(columns)


def open_backend(
    columns: Columns, targets: Targets, placement: Placement, peers: Peers = ALONE
) -> Backend:
    """Peers must all be given the same backend, by name."""
    if peers.size > 1 and placement.backend not in ("cpu", "cuda"):
        raise ValueError(f"backend={placement.backend!r} cannot run on a cluster.")
    if placement.backend == "reference":
        from gputree.cpu_fallback.reference.backend import ReferenceBackend

        return ReferenceBackend(columns, targets)
    from gputree.engine.backend import DeviceBackend

    def on(device: Device) -> Backend:
        return DeviceBackend(device, columns, targets, placement.memory_limit, peers)

    if placement.backend == "cuda":
        return on(cuda_device(columns))
    cells = columns.n_rows * columns.n_features * targets.values.shape[1]
    worth_it = columns.on_gpu or cells >= CELLS_WORTH_A_GPU * host_threads(placement.n_jobs)
    if placement.backend == "auto" and worth_it and not cuda_problem():
        with suppress(MemoryError):
            return on(cuda_device(columns))
    return on(host_device(placement.n_jobs))


def _fits_on_a_gpu(columns: Columns) -> bool:
    return not cuda_problem() and 2 * columns.nbytes < cuda_device(columns).free_memory()


def tree_predictor(device: Device | None, tree: Tree) -> Predictor:
    """No device means the reference backend."""
    if device is None:
        from gputree.cpu_fallback.reference.predict import ReferencePredictor

        return ReferencePredictor(tree)
    from gputree.engine.predict import DevicePredictor

    return DevicePredictor(device, tree)


class Predictors:
    """The predictors of a tree, or of whatever else `make` takes, each made when first needed.

    Rows on a GPU are predicted there. Rows on the host stay there, since copying them to a GPU
    would take longer than the prediction, unless the placement asks for CUDA and they fit.
    """

    def __init__(self, fitted: Any, make: Callable[..., Predictor] = tree_predictor) -> None:
        self._fitted, self._make = fitted, make
        self._made: dict[Any, Predictor] = {}

    def for_columns(self, columns: Columns, placement: Placement | None) -> Predictor:
        backend, n_jobs = (placement.backend, placement.n_jobs) if placement else ("auto", None)
        if backend == "reference" and not columns.on_gpu:
            return self._make(None, self._fitted)
        use_gpu = columns.on_gpu or (backend == "cuda" and _fits_on_a_gpu(columns))
        key = cuda_device(columns) if use_gpu else n_jobs
        if key not in self._made:
            device = cuda_device(columns) if use_gpu else host_device(n_jobs)
            self._made[key] = self._make(device, self._fitted)
        return self._made[key]

    def __reduce__(self) -> tuple:
        return Predictors, (self._fitted, self._make)
