"""Tables and splits as plain data, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gputree.core.inputs import MAX_ROWS, NULLABLE_INT64, STORAGE_DTYPES, Columns, Targets
from gputree.models.stored_parts import read_schema, schema_description, stored_value
from gputree.models.validation import InvalidModelError, require
from gputree.partitions.part import each_column
from gputree.search.conditions import Condition
from gputree.search.results import Side, Split
from gputree.service.packets import tupled
from gputree.tables.column import LABELLED
from gputree.tables.schema import Feature, Schema
from gputree.tables.sources import refuse_repeats
from gputree.tables.targets import encode_targets


class NamedTargets(NamedTuple):
    """What `encode_targets` returns."""

    targets: Targets
    names: tuple[str, ...]
    flat: bool


class Encoded(NamedTuple):
    """A table that is ready for a backend."""

    schema: Schema
    columns: Columns
    targets: Targets


def encoded(
    columns: Columns, features: tuple[Feature, ...], named: bool, y: NamedTargets
) -> Encoded:
    return Encoded(Schema(features, named, y.names, y.flat), columns, y.targets)


def targets_payload(y: NamedTargets) -> dict[str, Any]:
    return {"y": y.targets.values, "weights": y.targets.weights, "names": y.names, "flat": y.flat}


def targets_from(payload: Any, n_rows: int) -> NamedTargets:
    with _checking():
        values, names = stored_value(payload, "y", np.ndarray), stored_value(payload, "names", list)
        weights = stored_value(payload, "weights", np.ndarray | None)
        flat = stored_value(payload, "flat", bool)
        require(
            values.shape[1:] == (len(names),)
            and all(isinstance(name, str) for name in names)
            and (len(names) == 1 or not flat),
            "its targets do not match their names",
        )
    refuse_repeats(names, "y")
    return NamedTargets(encode_targets(values, weights, n_rows)[0], tuple(names), flat)


def table_payload(table: Encoded) -> dict[str, Any]:
    schema = table.schema
    y = NamedTargets(table.targets, schema.targets, schema.flat_target)
    features = {"schema": schema_description(schema), "blocks": table.columns.blocks}
    return features | targets_payload(y)


def table_from(payload: Any) -> Encoded:
    """Compiled code reads these arrays without looking, so everything it assumes is checked."""
    with _checking():
        schema = read_schema(stored_value(payload, "schema", dict))
        blocks = stored_value(payload, "blocks", list)
        require(
            all(isinstance(b, np.ndarray) and b.ndim == 2 and b.size for b in blocks)
            and all(b.dtype in STORAGE_DTYPES and len(b) == len(blocks[0]) for b in blocks)
            and sum(b.shape[1] for b in blocks) == len(schema.features)
            and len(blocks[0]) <= MAX_ROWS,
            "its blocks do not form a table of its features",
        )
        columns = Columns(tuple(blocks), schema.n_levels, schema.ordered)
        for feature, column in zip(schema.features, each_column(columns), strict=True):
            require(_suits(feature, column), f"the values of {feature.name!r} do not suit its kind")
    refuse_repeats(schema.names, "X")
    return encoded(columns, schema.features, schema.named, targets_from(payload, columns.n_rows))


def split_payload(split: Split) -> dict[str, Any]:
    sides = [vars(side) | {"condition": side.condition._asdict()} for side in split.sides]
    return vars(split) | {"sides": sides}


def split_from(payload: dict[str, Any]) -> Split:
    sides = []
    for side in payload["sides"]:
        condition = Condition(**{k: tupled(v) for k, v in side["condition"].items()})
        sides.append(Side(side["n"], tupled(side["mean"]), tupled(side["levels"]), condition))
    feature, threshold, gain = payload["feature"], payload["threshold"], payload["gain"]
    return Split(feature, threshold, gain, tuple(sides), payload["missing"])


def _suits(feature: Feature, column: np.ndarray) -> bool:
    if feature.kind not in LABELLED:
        return not feature.levels and (not feature.unit or column.dtype == NULLABLE_INT64)
    if column.dtype.kind != "f":
        return False
    codes = column[column == column]
    in_range = (codes >= 0) & (codes < np.float64(len(feature.levels)))
    return bool((in_range & (codes == np.floor(codes))).all())


@contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except InvalidModelError as error:
        raise ValueError(f"The packet does not hold a table: {error}.") from None
