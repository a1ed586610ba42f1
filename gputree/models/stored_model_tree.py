"""A model tree, to and from what a file holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gputree.linear.parts import Axes, Committee, Errors, Member, Neighbours, Terms
from gputree.models.model_tree import ModelTreeModel
from gputree.models.stored_parts import (
    origin_description,
    read_origin,
    read_tree,
    stored_array,
    stored_value,
    tree_arrays,
)
from gputree.models.validation import require, within
from gputree.tables.schema import Schema

_PER_FEATURE = ("fill", "low", "high")
_PER_NODE = ("intercept", "low", "high", "smallest", "largest", "error")
_PER_NODE_AND_FEATURE = ("coefficients", "spread")


def pack(model: ModelTreeModel) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    committee = model.committee
    arrays = {f"terms.{name}": getattr(committee.terms, name) for name in _PER_FEATURE}
    arrays["terms.effects"] = np.concatenate(committee.terms.effects)
    arrays["limits"] = np.array([committee.low, committee.high], float)
    arrays["errors"] = np.array(model.errors, float)
    for number, member in enumerate(committee.members):
        arrays |= tree_arrays(member.tree, f"members.{number}.tree")
        for name in _PER_NODE + _PER_NODE_AND_FEATURE:
            arrays[f"members.{number}.{name}"] = getattr(member, name)
    description = origin_description(model) | {"n_members": len(committee.members)}
    if near := committee.neighbours:
        description["neighbours"] = {"count": near.count, "strength": float(near.strength)}
        rows = {"points": near.points, "residuals": near.residuals, "weights": near.weights}
        arrays |= {f"neighbours.{name}": a for name, a in (near.axes._asdict() | rows).items()}
    return description, arrays


def unpack(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> ModelTreeModel:
    origin = read_origin(description)
    schema, n_members = origin["schema"], stored_value(description, "n_members", int)
    require(n_members > 0 and len(schema.targets) == 1, "it needs a member, and just one target")
    sizes = np.array([len(feature.levels) for feature in schema.features])
    effects = np.split(_finite(arrays, "terms.effects", sizes.sum()), sizes.cumsum()[:-1])
    fill, low, high = (_finite(arrays, f"terms.{name}", len(sizes)) for name in _PER_FEATURE)
    members = tuple(_member(arrays, schema, f"members.{number}") for number in range(n_members))
    neighbours = None
    if "neighbours" in description:
        neighbours = _neighbours(stored_value(description, "neighbours", dict), arrays, len(sizes))
    lowest, highest = _finite(arrays, "limits", 2).tolist()
    committee = Committee(
        Terms(fill, low, high, tuple(effects)), members, lowest, highest, neighbours
    )
    errors = Errors(*_finite(arrays, "errors", len(Errors._fields)).tolist())
    return ModelTreeModel(committee=committee, errors=errors, **origin)


def _finite(
    arrays: Mapping[str, np.ndarray], name: str, *shape: int | None, dtype: str = "float64"
) -> np.ndarray:
    array = stored_array(arrays, name, dtype, *shape)
    require(np.isfinite(array), f"the array {name!r} is not finite")
    return array


def _member(arrays: Mapping[str, np.ndarray], schema: Schema, prefix: str) -> Member:
    tree = read_tree(arrays, schema, f"{prefix}.tree")
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_PER_NODE, (tree.n_nodes,))
    shapes |= dict.fromkeys(_PER_NODE_AND_FEATURE, (tree.n_nodes, len(schema.features)))
    return Member(tree, **{n: _finite(arrays, f"{prefix}.{n}", *s) for n, s in shapes.items()})


def _neighbours(
    description: Mapping[str, Any], arrays: Mapping[str, np.ndarray], n_features: int
) -> Neighbours:
    features = stored_array(arrays, "neighbours.features", "int64", None)
    require(within(features, 0, n_features), "its neighbours use an unknown feature")
    centre, scale = (_finite(arrays, f"neighbours.{n}", len(features)) for n in ("centre", "scale"))
    points = stored_array(arrays, "neighbours.points", "float32", None, len(features))
    residuals, weights = (
        _finite(arrays, f"neighbours.{name}", len(points)) for name in ("residuals", "weights")
    )
    count = stored_value(description, "count", int)
    strength = stored_value(description, "strength", float)
    require(0 < count <= len(points) and 0 <= strength <= 1, "its neighbours' settings are wrong")
    return Neighbours(count, strength, Axes(features, centre, scale), points, residuals, weights)
