"""Fitting on a server: the request, and the wait for its job."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from gputree.arguments import plain_parameters
from gputree.core.inputs import Targets, to_host
from gputree.core.peers import ALONE
from gputree.core.protocol import listed
from gputree.growing.folds import make_folds
from gputree.growing.grower import Progress
from gputree.growing.share import Share
from gputree.models.storage import model_from_bytes
from gputree.service.connection import CONNECT_SECONDS, Connection
from gputree.service.errors import ServerError, error_of
from gputree.service.estimators import NOT_OF_A_FIT, estimator_class

_SECONDS_BETWEEN_REPORTS = 0.25


def fit_request(
    estimator: Any, fetch_targets: Callable[[], Targets], groups: Any = None
) -> dict[str, Any]:
    name = type(estimator).__name__
    if type(estimator) is not estimator_class(name):
        raise ValueError(f"A server runs gputree's own {name}, not a class of that name.")
    parameters = {k: v for k, v in estimator.get_params().items() if k not in NOT_OF_A_FIT}
    if "cv" in parameters:
        groups = _make_folds_plain(parameters, groups, fetch_targets)
    return {"estimator": name, "parameters": parameters, "groups": groups}


def run_job(
    server: Connection,
    path: str,
    request: dict[str, Any],
    estimator: Any,
    progress: Progress | None,
) -> Any:
    """The fitted model. Whatever ends the wait, an interrupt included, ends the job."""
    job = server.call("POST", path, request)
    path = f"/jobs/{job['id']}"
    try:
        while job["state"] in ("queued", "running"):
            if progress:
                progress(job["progress"])
            job = server.call("GET", f"{path}?wait={_SECONDS_BETWEEN_REPORTS}")
        if job["problem"]:
            raise error_of(500, job["problem"])
        model = model_from_bytes(server.call("GET", f"{path}/model"), "The server's model")
    finally:
        with suppress(ConnectionError, ServerError):
            server.call("DELETE", path, timeout=CONNECT_SECONDS)
    return replace(model, parameters=plain_parameters(estimator))


def _make_folds_plain(
    parameters: dict[str, Any], groups: Any, fetch_targets: Callable[[], Targets]
) -> np.ndarray | None:
    """Put the folds in `parameters` as data, and return the groups to send with them.

    Code never travels, so a splitter or a random generator is run here.
    """
    cv, seed = 10 if parameters["cv"] is None else parameters["cv"], parameters["random_state"]
    numbered = None if groups is None else _numbered(groups)
    if isinstance(seed, Integral | None) and (groups is None or numbered is not None):
        if isinstance(cv, Integral):
            return numbered
        are_labels = isinstance(cv, Sequence | np.ndarray) and len(cv) and np.isscalar(cv[0])
        if are_labels and (labels := _numbered(cv)) is not None:
            parameters["cv"] = labels
            return None
    targets = fetch_targets()
    folds = make_folds(cv, parameters["n_repeats"], seed, groups, Share(targets, ALONE, None))
    pairs = [(listed(fold.train, targets), listed(fold.test, targets)) for fold in folds.each]
    parameters.update(cv=pairs, n_repeats=1, random_state=0)
    return None


def _numbered(labels: Any) -> np.ndarray | None:
    """Each label's rank, or None if the labels have no order."""
    labels = np.asarray(to_host(labels))
    with suppress(TypeError):
        distinct, ranks = np.unique(labels, return_inverse=True)
        if labels.ndim == 1 and (distinct == distinct).all():
            return ranks.astype(np.int32)
    return None
