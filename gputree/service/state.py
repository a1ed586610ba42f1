"""What the handlers of one server share."""

from collections.abc import Callable
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request, Response

from gputree.service.jobs import JobQueue
from gputree.service.ledger import Ledger
from gputree.service.routing import answer
from gputree.service.settings import FILES_AT_ONCE, SEARCHES_AT_ONCE, Settings
from gputree.service.store import TableStore
from gputree.service.uploads import Upload, received


class Service:
    """Searches, uploads and fits have separate threads, so that none waits behind another kind."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.ledger = Ledger(settings.limits.max_memory)
        self.tables = TableStore(settings, self.ledger)
        self.jobs = JobQueue(settings.limits.max_queued_jobs, self.ledger)
        self._searches = CapacityLimiter(SEARCHES_AT_ONCE)
        self._files = CapacityLimiter(FILES_AT_ONCE)

    async def answer_search(self, request: Request, work: Callable[[], Any]) -> Response:
        return await to_thread.run_sync(lambda: answer(request, work()), limiter=self._searches)

    async def answer_upload(
        self, request: Request, work: Callable[[Upload], Any], status: int = 200
    ) -> Response:
        async with received(request, self.settings.limits.max_upload) as upload:
            return await to_thread.run_sync(
                lambda: answer(request, work(upload), status), limiter=self._files
            )


async def _service_of(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service_of)]
