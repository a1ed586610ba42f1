"""Requests about tables, and split searches. A table is called by its id or its name."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from gputree.backends import Placement
from gputree.growing.options import split_rules
from gputree.search.local import LocalSearch
from gputree.service import answers
from gputree.service.messages import CurveQuestion, NewTable, NewTargets, Question
from gputree.service.payloads import NamedTargets, split_payload, targets_payload
from gputree.service.routing import DecodingRoute, answer
from gputree.service.state import Service, Shared
from gputree.service.uploads import FILE_BODY, Upload

router = APIRouter(route_class=DecodingRoute, tags=["tables"], responses=answers.REFUSALS)
_CREATES: dict[str, Any] = {
    "status_code": 201,
    "response_model": answers.TableDescription,
    "openapi_extra": FILE_BODY,
}


@router.post("/tables", **_CREATES)
async def upload_table(
    request: Request, service: Shared, asked: Annotated[NewTable, Query()]
) -> Response:
    """Bin a table and keep it."""
    placement = Placement(asked.backend, asked.n_jobs, asked.memory_limit)
    service.tables.check_room(asked.name)

    def add(upload: Upload) -> Any:
        table, notation = upload.table(asked)
        return service.tables.add(table, asked.name, placement, notation).description()

    return await service.answer_upload(request, add, 201)


@router.get("/tables", response_model=list[answers.TableSummary])
async def list_tables(request: Request, service: Shared) -> Response:
    return answer(request, [resident.summary() for resident in service.tables.all()])


@router.get("/tables/{table}", response_model=answers.TableDescription)
async def describe_table(request: Request, service: Shared, table: str) -> Response:
    return await service.answer_search(request, service.tables.find(table).description)


@router.delete("/tables/{table}", status_code=204)
async def delete_table(service: Shared, table: str) -> None:
    """Its memory is freed once no fit, and no table with other targets, uses it."""
    service.tables.delete(table)


@router.post("/tables/{table}/targets", **_CREATES)
async def add_targets(
    request: Request, service: Shared, table: str, asked: Annotated[NewTargets, Query()]
) -> Response:
    """Make a table with the same binned features and other targets, given in the same row order."""
    source = service.tables.find(table)
    service.tables.check_room(asked.name)

    def add(upload: Upload) -> Any:
        y = upload.targets(asked, source.table.backend.columns.n_rows)
        return service.tables.add_targets(source, y, asked.name).description()

    return await service.answer_upload(request, add, 201)


@router.get("/tables/{table}/targets", response_model=answers.TargetValues)
async def read_targets(request: Request, service: Shared, table: str) -> Response:
    """The targets and weights, from which a client can draw folds of its own."""
    prepared = service.tables.find(table).table
    y = NamedTargets(prepared.backend.targets, prepared.schema.targets, prepared.schema.flat_target)
    return await service.answer_search(request, lambda: targets_payload(y))


@router.post("/tables/{table}/best", response_model=answers.Split | None)
async def best_split(request: Request, service: Shared, table: str, asked: Question) -> Response:
    """The split that a tree would make of the rows, or null if no allowed split gains."""

    def best() -> Any:
        split = _search(service, table, asked).best(asked.rows, asked.path())
        return split and split_payload(split)

    return await service.answer_search(request, best)


@router.post("/tables/{table}/by-feature", response_model=answers.SplitsByFeature)
async def splits_by_feature(
    request: Request, service: Shared, table: str, asked: Question
) -> Response:
    """Every feature's best split, best first."""
    return await service.answer_search(
        request, lambda: _search(service, table, asked).by_feature(asked.rows, asked.path())
    )


@router.post("/tables/{table}/curve", response_model=answers.Curve)
async def curve(request: Request, service: Shared, table: str, asked: CurveQuestion) -> Response:
    """The SSE left by every allowed threshold of one feature."""
    return await service.answer_search(
        request,
        lambda: _search(service, table, asked).curve(asked.feature, asked.rows, asked.path()),
    )


def _search(service: Service, table: str, asked: Question) -> LocalSearch:
    return LocalSearch(service.tables.find(table).table, split_rules(*asked.options()))
