"""The shapes of JSON answers, for the OpenAPI page."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from gputree.service.jobs import State
from gputree.service.messages import PathCondition
from gputree.service.settings import Limits
from gputree.tables.schema import Label, Schema

Mean = float | list[float]
Threshold = int | float | str | None


class Problem(BaseModel):
    error: Literal["ValueError", "TypeError", "MemoryError", "GoneError", "ServerError"]
    message: str


class Health(BaseModel):
    status: Literal["ok"]
    version: str
    gpu: bool = Field(description="Whether tables can be placed on a GPU.")
    tables: int
    running_jobs: int
    queued_jobs: int
    resident_bytes: int
    limits: Limits


class TableSummary(BaseModel):
    id: str
    name: str | None
    n_rows: int
    n_features: int
    n_usable_rows: int = Field(description="Rows with a target and a positive weight.")
    backend: str


class TableDescription(TableSummary):
    table_schema: Schema = Field(alias="schema")


class TargetValues(BaseModel):
    y: list[list[float | None]]
    weights: list[float] | None
    names: list[str]
    flat: bool


class Side(BaseModel):
    n: int
    mean: Mean
    levels: list[Label] | None
    condition: PathCondition = Field(description="Add it to `where` to search this side.")


class Split(BaseModel):
    feature: str | int
    threshold: Threshold
    gain: float
    sides: list[Side]
    missing: int | None = Field(description="The side that was learned for missing values.")


class SplitsByFeature(BaseModel):
    feature: list[str | int]
    threshold: list[Threshold]
    levels: list[list[Label] | None]
    gain: list[float]
    n_left: list[int]
    n_right: list[int]
    mean_left: list[Mean | None]
    mean_right: list[Mean | None]


class Curve(BaseModel):
    threshold: list[Threshold]
    sse: list[float]
    n_left: list[int]


class JobDescription(BaseModel):
    id: str
    table: str
    estimator: str
    state: State
    progress: float = Field(description="From 0 to 1.")
    problem: Problem | None


class Predictions(BaseModel):
    targets: list[str]
    predictions: list[Mean]


REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem, "description": "Refused"}}
