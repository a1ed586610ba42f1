"""Fits, run one at a time on a thread of their own."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Condition, Thread
from typing import Any, Literal

from gputree.growing.grower import Progress
from gputree.models.fitted import FittedModel
from gputree.models.storage import model_to_bytes
from gputree.service.errors import ServerError, problem_of
from gputree.service.identity import gone, new_id
from gputree.service.ledger import Ledger
from gputree.service.settings import FINISHED_JOBS_KEPT

type State = Literal["queued", "running", "done", "failed", "cancelled"]


class _CancelledError(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Fitted:
    model: FittedModel
    file: bytes


@dataclass(eq=False)
class Job:
    """`fit` holds the job's table, so it is dropped as soon as the job starts or is cancelled."""

    table: str
    estimator: str
    fit: Callable[[Progress], Any] | None
    id: str = field(default_factory=new_id)
    state: State = "queued"
    progress: float = 0.0
    stop: bool = False
    problem: dict[str, str] | None = None
    fitted: Fitted | None = None

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")

    def description(self) -> dict[str, Any]:
        names = ("id", "table", "estimator", "state", "progress", "problem")
        return {name: getattr(self, name) for name in names}

    def result(self) -> Fitted:
        if self.fitted is None:
            raise ServerError(f"The job has no model, since its state is {self.state!r}.", 409)
        return self.fitted

    def report(self, share: float) -> None:
        if self.stop:
            raise _CancelledError
        self.progress = max(self.progress, float(share))


class JobQueue:
    def __init__(self, max_queued: int, ledger: Ledger) -> None:
        self._max_queued, self._ledger = max_queued, ledger
        self._jobs: dict[str, Job] = {}  # oldest first
        self._changed = Condition()
        Thread(target=self._work, name="gputree-fits", daemon=True).start()

    def all(self) -> list[Job]:
        with self._changed:
            return list(self._jobs.values())

    def find(self, key: str) -> Job:
        if (job := self._jobs.get(key)) is None:
            causes = f"it was deleted, or {FINISHED_JOBS_KEPT} newer jobs have ended"
            raise gone("job", key, causes, "Start the fit again.")
        return job

    def submit(self, job: Job) -> Job:
        with self._changed:
            if len(self._queued()) >= self._max_queued:
                raise ServerError(
                    f"The queue of fits is full: its limit is {self._max_queued:,} "
                    "(--max-queued-jobs). Try again later, or cancel a job.",
                    429,
                )
            self._jobs[job.id] = job
            self._changed.notify()
        return job

    def cancel(self, job: Job) -> Job:
        """A running fit stops when it next reports its progress."""
        with self._changed:
            job.stop = True
            if job.state == "queued":
                job.fit = None
                self._end(job, "cancelled")
        return job

    def delete(self, job: Job) -> None:
        with self._changed:
            self._jobs.pop(self.cancel(job).id, None)

    def _queued(self) -> list[Job]:
        return [job for job in self._jobs.values() if job.state == "queued"]

    def _work(self) -> None:
        while True:
            self._run(self._next())

    def _next(self) -> Job:
        with self._changed:
            job = self._changed.wait_for(self._queued)[0]
            job.state = "running"
            return job

    def _run(self, job: Job) -> None:
        state: State = "done"
        try:
            job.fitted = self._fitted(job)
            job.progress = 1.0
        except _CancelledError:
            state = "cancelled"
        except Exception as error:
            state, (status, job.problem) = "failed", problem_of(error)
            if status >= 500:
                logging.getLogger(__name__).exception("A fit failed.")
        self._end(job, state)

    def _fitted(self, job: Job) -> Fitted:
        fit, job.fit = job.fit, None
        assert fit is not None
        model = fit(job.report)
        if job.stop:
            raise _CancelledError
        fitted = Fitted(model, model_to_bytes(model))
        self._ledger.charge(fitted, 2 * len(fitted.file), "The model")
        return fitted

    def _end(self, job: Job, state: State) -> None:
        with self._changed:
            job.state = state
            ended = [other for other in self._jobs.values() if other.ended and other is not job]
            for old in ended[: 1 - FINISHED_JOBS_KEPT]:
                del self._jobs[old.id]
