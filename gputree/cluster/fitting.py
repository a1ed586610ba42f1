"""The client's side of a fit on a cluster."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from distributed import Client, Future

from gputree.cluster.placing import Placed, place
from gputree.cluster.tasks import Holding, Job, fit_task, survey_task
from gputree.cluster.watching import results_of, wait_for
from gputree.core.ranges import starts_of
from gputree.estimators.regression_tree import RegressionTree
from gputree.growing.grower import Progress
from gputree.partitions.fitting import changed, is_labels
from gputree.partitions.survey import Survey

# Above other work, since all peers wait for the last one to start.
_PRIORITY = 1000


def fit_on_cluster(
    client: Client, estimator: Any, pieces: Sequence[Any], progress: Progress | None
) -> Any:
    """The model, from Dask or Parquet pieces."""
    _check(client, estimator)
    name = f"gputree-fit-{uuid.uuid4().hex}"
    relay = _Relay(client, name, progress)
    placed = place(client, pieces, relay.look)
    categorical = estimator.categorical_features
    calls = [(p.worker, (p.make, p.inputs, categorical)) for p in placed]
    surveys: list[Survey] = _run(client, survey_task, calls, relay.look)
    whole = Survey()
    for survey in surveys:
        whole.add(survey)
    layout = whole.layout()
    holdings = _holdings(placed, surveys)
    job = Job(name, list(holdings), _for_workers(estimator), layout, progress is not None)
    fits = [(worker, (job, *holding)) for worker, holding in holdings.items()]
    model = _run(client, fit_task, fits, relay.look)[0]
    relay.look()
    return model


def _check(client: Client, estimator: Any) -> None:
    if not isinstance(estimator, RegressionTree):
        raise ValueError(
            f"{type(estimator).__name__} cannot be fitted on a cluster; RegressionTree and "
            "RegressionTreeCV can. To fit it in this process, pass X.compute()."
        )
    if estimator.backend == "reference":
        raise ValueError(
            "backend='reference' cannot run on a cluster. Use 'cpu', 'cuda' or 'auto'."
        )
    if client.asynchronous:
        raise ValueError("fit waits for its result, so it cannot use an asynchronous Dask client.")


def _for_workers(estimator: Any) -> Any:
    """Without an earlier model, and with a `cv` that can be sent. Labels travel with the rows."""
    cv = getattr(estimator, "cv", None)
    if is_labels(cv):
        return changed(estimator, cv=None)
    return changed(estimator, cv=list(cv)) if isinstance(cv, Iterator) else changed(estimator)


def _holdings(
    placed: list[Placed], surveys: list[Survey]
) -> dict[str, tuple[Holding, list[list[Future]]]]:
    """For each worker that has a row: its pieces, and their inputs."""
    lengths = np.array([survey.n_rows for survey in surveys], np.int64)
    stretches = np.column_stack([starts_of(lengths), lengths])
    numbers = defaultdict(list)
    for number in np.flatnonzero(lengths).tolist():
        numbers[placed[number].worker].append(number)

    def holding(own: list[int]) -> Holding:
        n_usable = sum(surveys[i].n_usable for i in own)
        return Holding([placed[i].make for i in own], stretches[own], n_usable)

    return {w: (holding(own), [placed[i].inputs for i in own]) for w, own in numbers.items()}


def _run(
    client: Client, task: Callable, calls: list[tuple[str, tuple]], look: Callable[[], None]
) -> list[Any]:
    """Run each call on its worker. However this ends, none is left running."""
    futures: list[Future] = []
    workers = {worker for worker, _ in calls}
    options = {"pure": False, "priority": _PRIORITY, "retries": 0}
    try:
        for worker, arguments in calls:
            futures.append(client.submit(task, *arguments, workers=[worker], **options))
        wait_for(client, futures, workers, look)
        return results_of(client, futures, workers)
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel(futures)


class _Relay:
    """Passes the workers' progress to the user's function, in the user's thread."""

    def __init__(self, client: Client, topic: str, progress: Progress | None) -> None:
        self._client, self._topic, self._progress = client, topic, progress
        self._n_told = 0

    def look(self) -> None:
        if self._progress is None:
            return
        shares = [event["share"] for _, event in self._client.get_events(self._topic)]
        for share in shares[self._n_told :] or shares[-1:] or [0.0]:
            self._progress(share)
        self._n_told = len(shares)
