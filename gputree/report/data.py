"""What the report's script reads: the unpruned tree and its cp table, as columns."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gputree.core.inputs import to_host
from gputree.evaluation import evaluate
from gputree.models.fitted import FittedModel
from gputree.models.model import Model
from gputree.models.model_tree import ModelTreeModel
from gputree.models.observed import observed_targets
from gputree.text.conditions import branch_condition
from gputree.text.means import telling_targets
from gputree.text.nodes import is_weighted, split_table
from gputree.text.overview import cp_text, current_row, data_text, marked_rows, root_mse, title
from gputree.text.paths import merged_conditions
from gputree.text.short_formulas import formula_lines, left_out
from gputree.text.values import mean_digits, name_text, number_text

# A larger tree is pruned to this size, and the page says so.
MAX_LEAVES = 50_000
_MAX_TARGETS = 40
_LEVELS_ON_A_CARD = 12
_LEVELS_IN_A_RULE = 200


def report_data(model: FittedModel, X: Any, y: Any) -> dict[str, Any]:
    if (X is None) != (y is None):
        raise ValueError("Give the report both X and y, or neither.")
    if isinstance(model, Model):
        return _regression_tree(model, X, y)
    assert isinstance(model, ModelTreeModel)
    return _model_tree(model, X, y)


def _regression_tree(model: Model, X: Any, y: Any) -> dict[str, Any]:
    whole = model.prune(n_leaves=MAX_LEAVES)
    held, grown = whole.tree.n_leaves, model.grown.n_leaves
    notes = [f"This page holds {held:,} of {grown:,} leaves"] * (held < grown)
    return _shared(whole, notes) | {
        "rootMse": root_mse(model),
        "credits": _credits(whole),
        "pruning": _pruning(model, whole),
        "test": None if X is None else _test_errors(whole, X, y),
    }


def _model_tree(model: ModelTreeModel, X: Any, y: Any) -> dict[str, Any]:
    first = model.committee.members[0]
    errors = {"Training": model.errors._asdict()}
    if X is not None:
        errors["Test"] = evaluate(model, X, y)
    notes = [*left_out(model.committee), "Formulas are rounded here; rules() gives them in full"]
    return _shared(model, notes) | {
        "importances": _rounded(model.importances()),
        "formulas": [
            " ".join(formula_lines(model.schema, first, node)) if is_leaf else ""
            for node, is_leaf in enumerate(model.tree.is_leaf)
        ],
        "metrics": [
            (f"{rows} {name}", number_text(found[name.lower()]))
            for rows, found in errors.items()
            for name in ("RMSE", "MAE", "correlation")
        ],
    }


def _shared(model: FittedModel, notes: list[str]) -> dict[str, Any]:
    schema, tree = model.schema, model.tree
    targets = telling_targets(tree, _MAX_TARGETS)
    if len(targets) < len(schema.targets):
        notes = [*notes, f"Means are those of the {len(targets)} targets that differ most"]
    return {
        "title": title(model),
        "notes": [data_text(model), *notes],
        "features": [name_text(name) for name in schema.names],
        "targets": [name_text(schema.targets[target]) for target in targets],
        "digits": mean_digits(tree),
        "weighted": is_weighted(tree),
        "nodes": _nodes(model, targets),
        "splits": _splits(model),
    }


def _nodes(model: FittedModel, targets: np.ndarray) -> dict[str, Any]:
    """`merged` is all that the path to a node asks of the feature of its last split."""
    schema, tree = model.schema, model.tree
    labels, merged = [""] * tree.n_nodes, [""] * tree.n_nodes
    for node, conditions in merged_conditions(schema, tree):
        if node:
            feature = schema.features[tree.feature[tree.parent[node]]]
            last = next(condition for condition in conditions if condition.feature is feature)
            merged[node] = last.text(_LEVELS_IN_A_RULE)
            branch = branch_condition(schema, tree, node, surrogates=False)
            labels[node] = branch.short_text(_LEVELS_ON_A_CARD)
    return {
        "children": tree.n_children.tolist(),
        "feature": tree.feature.tolist(),
        "label": labels,
        "merged": merged,
        "n": tree.n_rows.tolist(),
        "weight": _rounded(tree.weight),
        "sse": _rounded(tree.sse),
        "means": _rounded(tree.value[:, targets].ravel(), mean_digits(tree) + 3),
    }


def _splits(model: FittedModel) -> dict[str, Any]:
    tree = model.tree
    table = split_table(model, tree.splits.table, _LEVELS_IN_A_RULE)
    return {
        "first": tree.first_split.tolist(),
        **{name: table[name].tolist() for name in ("role", "condition", "count")},
        **{name: _rounded(table[name], 4) for name in ("improve", "agree", "adj")},
    }


def _credits(model: Model) -> dict[str, Any]:
    """Each split's feature and what it earns: its importance, were it a feature of its own."""
    splits = model.tree.splits
    apart = splits.table.copy()
    apart["feature"] = np.arange(len(apart))
    earned = replace(model, grown=replace(model.tree, splits=replace(splits, table=apart)))
    return {"feature": splits.table["feature"].tolist(), "earned": _rounded(earned.importances())}


def _pruning(model: Model, whole: Model) -> dict[str, Any]:
    """`splitAt` is the first row of the cp table in whose tree each node is split."""
    last = current_row(whole)
    table = {name: values[: last + 1] for name, values in model.cp_table.items()}
    split_at = (-table["cp"]).searchsorted(-whole.tree.complexity, side="right")
    marks = marked_rows(model) | {"fitted": current_row(model)}
    return {
        "splitAt": split_at.tolist(),
        "start": min(current_row(model), last),
        "marks": {name: row for name, row in marks.items() if row <= last},
        "cp": [cp_text(model, row) for row in range(last + 1)],
        "leaves": table["n_leaves"].tolist(),
        "error": _rounded(table["rel_error"]),
        "cvError": _rounded(table["cv_error"]) if "cv_error" in table else None,
        "cvSe": _rounded(table["cv_se"]) if "cv_se" in table else None,
    }


def _test_errors(model: Model, X: Any, y: Any) -> dict[str, Any]:
    """`sse` is the error that each node would make, as a leaf, on the rows that reach it."""
    tree = model.tree
    leaves = to_host(model.apply(X))
    rows, observed = observed_targets(model.schema.targets, y, len(leaves))
    at, remaining = leaves[rows], observed
    sse = np.zeros(tree.n_nodes)
    while len(at):
        sse += np.bincount(at, ((remaining - tree.value[at]) ** 2).sum(axis=1), tree.n_nodes)
        at, remaining = tree.parent[at[at > 0]], remaining[at > 0]
    return {
        "rows": len(rows),
        "cells": observed.size,
        "total": float(((observed - observed.mean(axis=0)) ** 2).sum()),
        "sse": _rounded(sse),
    }


def _rounded(values: np.ndarray, digits: int = 8) -> list[float | None]:
    """Fewer digits make a smaller file. What JSON cannot hold becomes null."""
    return [float(f"{v:.{digits}g}") if math.isfinite(v) else None for v in values.tolist()]
