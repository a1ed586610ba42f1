"""What requests may hold. These models validate them, and describe them on the OpenAPI page."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, WrapValidator

from gputree.files.options import ReadOptions
from gputree.search.conditions import Operator
from gputree.search.options import SplitOptions
from gputree.service.estimators import ESTIMATORS
from gputree.service.identity import NAME_PATTERN
from gputree.service.packets import tupled
from gputree.service.settings import MAX_CONDITIONS

_DEFAULTS = SplitOptions()
_OR_ARRAY = WrapValidator(lambda v, check: v if isinstance(v, np.ndarray) else check(v))
_ROWS = {"type": ["array", "null"], "items": {"type": ["integer", "boolean"]}}
_LABELS = {"type": ["array", "null"], "items": {"type": ["number", "string"]}}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PathCondition(Body):
    feature: str | int = Field(description="A name or a position.")
    op: Operator
    value: Any = Field(None, description="A number, an ISO date, a level or a list of levels.")
    or_missing: bool = Field(False, description="Let rows that lack the feature pass too.")


class Question(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"min_samples_leaf": 7}]})

    rows: Annotated[list | None, _OR_ARRAY, WithJsonSchema(_ROWS)] = Field(
        None, description="Row numbers from 0, or a mask. By default all rows."
    )
    where: list[PathCondition] = Field([], max_length=MAX_CONDITIONS)
    criterion: Literal["squared_error", "sdr"] = "squared_error"
    min_samples_leaf: int = Field(_DEFAULTS.min_samples_leaf, ge=1)
    missing: Literal["learn", "surrogate"] = "learn"
    multiway: bool = _DEFAULTS.multiway
    exact: bool = _DEFAULTS.exact

    def options(self) -> SplitOptions:
        return SplitOptions(*(getattr(self, name) for name in SplitOptions._fields))

    def path(self) -> list[dict[str, Any]]:
        return [dict(condition) for condition in self.where]


class CurveQuestion(Question):
    model_config = ConfigDict(json_schema_extra={"examples": [{"feature": 0}]})

    feature: str | int = Field(description="A name or a position.")


class Fit(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"parameters": {"max_depth": 3}}]})

    estimator: Annotated[str, WithJsonSchema({"enum": list(ESTIMATORS)})] = ESTIMATORS[0]
    parameters: dict[str, Any] = Field({}, description="The estimator's arguments, by name.")
    groups: Annotated[list | None, _OR_ARRAY, WithJsonSchema(_LABELS)] = Field(
        None, description="A label for each row. Rows with the same label share a fold."
    )


class Reading(BaseModel):
    """How to read a CSV file that does not say so itself."""

    model_config = ConfigDict(extra="forbid")

    na: list[str] = Field([], description="More spellings of a missing value.")
    na_as_text: bool = Field(False, description="Read NA, NaN and NULL as text.")
    encoding: Literal["utf-8", "utf-16", "cp1252", "latin-1"] = "utf-8"
    separator: Literal[",", ";", "|", "tab"] | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    header_row: int | None = Field(None, ge=0, le=1000, description="0 if there are no names.")

    def options(self) -> ReadOptions:
        return ReadOptions(**{name: tupled(getattr(self, name)) for name in Reading.model_fields})


class NewTargets(Reading):
    target: list[str] = Field([], description="The column to predict. Repeat it for several.")
    weights: str | None = Field(None, description="The column of row weights.")
    name: str | None = Field(
        None, pattern=NAME_PATTERN, description="A table with a name stays until it is deleted."
    )


class NewTable(NewTargets):
    features: list[str] = Field([], description="By default all columns that have no other job.")
    drop: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Columns of numbers to treat as categories.")
    backend: Literal["auto", "cuda", "cpu", "reference"] = "auto"
    n_jobs: int | None = Field(None, description="Use fewer CPU threads than the server offers.")
    memory_limit: int | None = Field(None, ge=1, description="Bytes that a fit may use.")
