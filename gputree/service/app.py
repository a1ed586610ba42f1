"""The web application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from gputree import __version__
from gputree.backends import cuda_problem
from gputree.service import answers, job_routes, table_routes
from gputree.service.errors import ServerError
from gputree.service.guard import Guard, error_response
from gputree.service.routing import answer
from gputree.service.settings import Settings
from gputree.service.state import Service, Shared

_FAULTS_SHOWN = 3


def create_app(settings: Settings) -> FastAPI:
    app = FastAPI(
        title="gputree",
        summary="Exact split searches and fits on tables that stay binned.",
        version=__version__,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_lifespan,
        exception_handlers={RequestValidationError: _invalid, HTTPException: _unrouted},
    )
    app.state.service = Service(settings)
    app.add_middleware(Guard, settings=settings)
    app.include_router(table_routes.router)
    app.include_router(job_routes.router)
    app.get("/health", response_model=answers.Health, responses=answers.REFUSALS)(health)
    if settings.token:  # gives the OpenAPI page its field for the token
        described = app.openapi()
        described["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        described["security"] = [{"token": []}]
    return app


async def health(request: Request, service: Shared) -> Response:
    states = [job.state for job in service.jobs.all()]
    report = {
        "status": "ok",
        "version": __version__,
        "gpu": offers_gpu(service.settings),
        "tables": len(service.tables.all()),
        "running_jobs": states.count("running"),
        "queued_jobs": states.count("queued"),
        "resident_bytes": service.ledger.used,
        "limits": vars(service.settings.limits),
    }
    return answer(request, report)


def offers_gpu(settings: Settings) -> bool:
    return settings.placement.backend in ("auto", "cuda") and not cuda_problem()


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service

    async def expire() -> None:
        while True:
            await asyncio.sleep(min(60, service.settings.limits.idle_seconds / 4))
            service.tables.expire()

    expiring = asyncio.create_task(expire())
    yield
    expiring.cancel()
    for job in service.jobs.all():
        service.jobs.cancel(job)


async def _invalid(_: Request, error: Any) -> Response:
    faults = (
        f"{'.'.join(map(str, f['loc']))}: {f['msg']}." for f in error.errors()[:_FAULTS_SHOWN]
    )
    return error_response(ValueError(" ".join(faults)))


async def _unrouted(request: Request, error: Any) -> Response:
    message = f"{error.detail}: {request.method} {request.scope['path']}. /docs lists the requests."
    return error_response(ServerError(message, error.status_code), error.headers)
