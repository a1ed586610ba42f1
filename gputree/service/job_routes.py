"""Requests about fits and their models."""

import asyncio
import time
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from gputree.service import answers
from gputree.service.estimators import checked_estimator
from gputree.service.jobs import Job
from gputree.service.messages import Fit, Reading
from gputree.service.routing import DecodingRoute, answer
from gputree.service.state import Shared
from gputree.service.uploads import FILE_BODY, Upload

router = APIRouter(route_class=DecodingRoute, tags=["jobs"], responses=answers.REFUSALS)
_FILE = "application/octet-stream"


@router.post("/tables/{table}/fit", status_code=202, response_model=answers.JobDescription)
async def start_fit(request: Request, service: Shared, table: str, asked: Fit) -> Response:
    resident = service.tables.find(table)
    extra: dict[str, Any] = {} if asked.groups is None else {"groups": asked.groups}
    estimator = checked_estimator(asked.estimator, asked.parameters, grouped=bool(extra))
    job = Job(resident.id, asked.estimator, partial(resident.fit, estimator, **extra))
    return answer(request, service.jobs.submit(job).description(), 202)


@router.get("/jobs", response_model=list[answers.JobDescription])
async def list_jobs(request: Request, service: Shared) -> Response:
    return answer(request, [job.description() for job in service.jobs.all()])


@router.get("/jobs/{job}", response_model=answers.JobDescription)
async def describe_job(
    request: Request,
    service: Shared,
    job: str,
    wait: Annotated[float, Query(ge=0, le=60, description="Seconds to wait for its end.")] = 0,
) -> Response:
    found, started = service.jobs.find(job), time.monotonic()
    while not found.ended and (waited := time.monotonic() - started) < wait:
        await asyncio.sleep(min(0.001 + waited / 10, 0.05))
    return answer(request, found.description())


@router.post("/jobs/{job}/cancel", response_model=answers.JobDescription)
async def cancel_job(request: Request, service: Shared, job: str) -> Response:
    """A running fit stops at its next step. A job that has ended is left as it is."""
    return answer(request, service.jobs.cancel(service.jobs.find(job)).description())


@router.delete("/jobs/{job}", status_code=204)
async def delete_job(service: Shared, job: str) -> None:
    """Cancel the job if need be, and forget it and its model."""
    service.jobs.delete(service.jobs.find(job))


@router.get("/jobs/{job}/model", response_class=Response, responses={200: {"content": {_FILE: {}}}})
async def download_model(service: Shared, job: str) -> Response:
    """The file that `gputree.load` and `gputree predict` read."""
    headers = {"Content-Disposition": 'attachment; filename="model.gputree"'}
    return Response(service.jobs.find(job).result().file, headers=headers, media_type=_FILE)


@router.post("/jobs/{job}/predict", response_model=answers.Predictions, openapi_extra=FILE_BODY)
async def predict(
    request: Request, service: Shared, job: str, asked: Annotated[Reading, Query()]
) -> Response:
    """A prediction for each row of a file that has the model's columns."""
    model = service.jobs.find(job).result().model

    def predictions(upload: Upload) -> Any:
        values = model.predict(upload.features(asked, model), service.settings.placement)
        return {"targets": model.schema.targets, "predictions": values}

    return await service.answer_upload(request, predictions)
