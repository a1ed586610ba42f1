"""The parts that models share, to and from what a file holds. Reading checks each one."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from gputree.core.splits import SPLIT, Splits
from gputree.core.tree import Tree
from gputree.models.fitted import USUAL_NOTATION, FittedModel, Notation
from gputree.models.validation import check_tree, require
from gputree.tables.schema import Feature, Kind, Schema

# The file's names and types are fixed here, so that they outlive changes to `Tree` and `SPLIT`.
NODE_ARRAYS = {
    "n_children": "int32",
    "n_rows": "int64",
    "weight": "float64",
    "sse": "float64",
    "complexity": "float64",
}
SPLIT_ARRAYS = {
    **dict.fromkeys(("threshold", "low", "high", "gain", "agreement", "adjusted"), "float64"),
    **dict.fromkeys(("residual", "low_residual", "high_residual", "level_start"), "int64"),
    **dict.fromkeys(("node", "feature", "n_branches", "missing", "default"), "int32"),
    "level_count": "int32",
    "count": "int64",
    **dict.fromkeys(("role", "kind"), "int8"),
    "flipped": "bool",
}
# Every kind of model has these fields, which say what made it.
_ORIGIN = {"estimator": str, "parameters": dict, "backend": str, "n_missing_targets": int}


def stored_array(
    arrays: Mapping[str, np.ndarray], name: str, dtype: str, *shape: int | None
) -> np.ndarray:
    """An aligned array of this type and shape, where None is any length."""
    require(name in arrays, f"it lacks the array {name!r}")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits and array.dtype == dtype, f"the array {name!r} has the wrong type or shape")
    return np.require(array, requirements=["ALIGNED", "WRITEABLE"])


def stored_value(description: Mapping[str, Any], name: str, kind: Any) -> Any:
    require(
        isinstance(description, dict) and isinstance(description.get(name, ...), kind),
        f"its {name!r} is absent or has the wrong type",
    )
    return description[name]


def tree_arrays(tree: Tree, prefix: str = "tree") -> dict[str, np.ndarray]:
    arrays = {"value": tree.value, "levels": tree.splits.levels.astype(np.int32)}
    for name, dtype in NODE_ARRAYS.items():
        arrays[name] = getattr(tree, name).astype(dtype, copy=False)
    for name, dtype in SPLIT_ARRAYS.items():
        arrays[f"splits.{name}"] = tree.splits.table[name].astype(dtype)
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def read_tree(arrays: Mapping[str, np.ndarray], schema: Schema, prefix: str = "tree") -> Tree:
    def read(name: str, dtype: str, *shape: int | None) -> np.ndarray:
        return stored_array(arrays, f"{prefix}.{name}", dtype, *shape)

    table = np.zeros(len(read("splits.node", "int32", None)), SPLIT)
    for name, dtype in SPLIT_ARRAYS.items():
        table[name] = read(f"splits.{name}", dtype, len(table))
    value = read("value", "float64", None, len(schema.targets))
    tree = Tree(
        value=value,
        splits=Splits(table, read("levels", "int32", None, 2)),
        **{name: read(name, dtype, len(value)) for name, dtype in NODE_ARRAYS.items()},
    )
    check_tree(tree, schema)
    return tree


def origin_description(model: FittedModel) -> dict[str, Any]:
    origin = {name: getattr(model, name) for name in _ORIGIN}
    if model.notation != USUAL_NOTATION:
        origin["notation"] = model.notation._asdict()
    return {"schema": schema_description(model.schema)} | origin


def read_origin(description: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `FittedModel`, as keyword arguments for a model."""
    origin = {name: stored_value(description, name, kind) for name, kind in _ORIGIN.items()}
    if "notation" in description:
        origin["notation"] = _read_notation(stored_value(description, "notation", dict))
    return origin | {"schema": read_schema(stored_value(description, "schema", dict))}


def schema_description(schema: Schema) -> dict[str, Any]:
    return {
        "features": [vars(feature) for feature in schema.features],
        "named": schema.named,
        "targets": schema.targets,
        "flat_target": schema.flat_target,
    }


def read_schema(description: Mapping[str, Any]) -> Schema:
    features = tuple(map(_read_feature, stored_value(description, "features", list)))
    targets = tuple(stored_value(description, "targets", list))
    require(features and targets, "it has no features or no targets")
    require(all(isinstance(name, str) for name in targets), "a target's name is not text")
    named, flat = (stored_value(description, name, bool) for name in ("named", "flat_target"))
    return Schema(features, named, targets, flat)


def _read_notation(description: Mapping[str, Any]) -> Notation:
    na = tuple(stored_value(description, "na", list))
    decimal = stored_value(description, "decimal", str | None)
    require(
        all(isinstance(word, str) for word in na) and decimal in (None, ".", ","),
        "its notation has an unknown missing value or decimal mark",
    )
    return Notation(na, decimal)


def _read_feature(description: Mapping[str, Any]) -> Feature:
    feature = Feature(
        name=stored_value(description, "name", str),
        kind=stored_value(description, "kind", str),
        levels=tuple(stored_value(description, "levels", list)),
        unit=stored_value(description, "unit", str | None),
        time_zone=stored_value(description, "time_zone", str | None),
        dtype=stored_value(description, "dtype", str),
    )
    units = (None,) if feature.kind in ("number", "category", "ordered") else ("us", "ns")
    require(
        feature.kind in get_args(Kind.__value__)
        and feature.unit in units
        and all(isinstance(label, str | int | float) for label in feature.levels),
        f"the feature {feature.name!r} has an unknown kind, unit or type of label",
    )
    return feature
