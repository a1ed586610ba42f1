"""Why one row gets its prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gputree.core.inputs import UNSEEN_LEVEL, Columns, comparable, present_in, to_host
from gputree.core.splits import LEVELS, PRESENCE, SURROGATE, UNDECIDED
from gputree.models.fitted import FittedModel
from gputree.tables.encoding import encode_features
from gputree.tables.schema import Schema
from gputree.text.conditions import split_condition
from gputree.text.means import means_formatter, plain_means
from gputree.text.printed import Printed, aligned
from gputree.text.short_formulas import formula_lines, left_out
from gputree.text.values import mean_formatter, name_text, value_text

_MAX_LEVELS = 8


@dataclass(frozen=True)
class Step:
    """A node on the row's path. `mean` is a tuple for many targets; the root has no `feature`."""

    node: int
    feature: str | None
    reason: str
    n: int
    mean: float | tuple[float, ...]


@dataclass(frozen=True, repr=False)
class Explanation(Printed):
    """`steps` run from the root to the leaf."""

    steps: tuple[Step, ...]
    prediction: float | tuple[float, ...]
    text: str

    @property
    def leaf(self) -> int:
        return self.steps[-1].node

    def __str__(self) -> str:
        return self.text


def explain(model: FittedModel, row: Any) -> Explanation:
    """`row` is a dict, a pandas Series, a list or array of values, or a table of one row."""
    schema, tree = model.schema, model.tree
    X = _one_row_table(row, schema)
    columns = encode_features(X, schema)
    if columns.n_rows != 1:
        raise ValueError(f"explain takes one row, but was given {columns.n_rows:,}.")
    path = [int(to_host(model.apply(X))[0])]
    while path[-1]:
        path.append(int(tree.parent[path[-1]]))
    path.reverse()

    steps = [Step(0, None, "all rows", int(tree.n_rows[0]), plain_means(schema, tree.value[0]))]
    for node in path[1:]:
        feature = schema.features[tree.feature[tree.parent[node]]].name
        reason = _reason(model, node, columns)
        mean = plain_means(schema, tree.value[node])
        steps.append(Step(node, feature, reason, int(tree.n_rows[node]), mean))
    predicted = to_host(model.predict(X)).reshape(-1)
    outcome = means_formatter(schema, tree, max_targets=None)(predicted)
    lines = [f"{outcome}, from leaf {path[-1]}", *_path_lines(model, steps)]
    if committee := getattr(model, "committee", None):
        formula = " ".join(formula_lines(schema, committee.members[0], path[-1]))
        lines += [f"The leaf's formula, rounded: {formula}", *left_out(committee)]
    return Explanation(tuple(steps), plain_means(schema, predicted), "\n".join(lines))


def _one_row_table(row: Any, schema: Schema) -> Any:
    """A single row as a table. What is already a table stays as it is."""
    if getattr(row, "ndim", None) == 1 and hasattr(row, "to_dict"):
        row = row.to_dict()
    if isinstance(row, Mapping):
        cells = {str(name): value for name, value in row.items()}
        if not cells.keys() >= set(schema.names):  # encoding says what it lacks
            return np.array([tuple(cells.values())], [(name, object) for name in cells])
        row = [cells[name] for name in schema.names]
    if isinstance(row, list | tuple):
        return np.array(row, object, ndmin=2)
    if getattr(row, "ndim", None) == 1 and not getattr(row.dtype, "names", None):
        return row[None]
    return row


def _path_lines(model: FittedModel, steps: list[Step]) -> list[str]:
    tree = model.tree
    means = tree.value[[step.node for step in steps]]
    columns = {"node": [str(step.node) for step in steps], "n": [str(step.n) for step in steps]}
    if means.shape[1] == 1:
        as_text = mean_formatter(tree)
        columns["mean"] = list(map(as_text, means[:, 0]))
        changes = np.diff(means[:, 0])
        columns["change"] = ["", *("+" * bool(c >= 0) + as_text(c) for c in changes)]
    columns["because"] = [step.reason for step in steps]
    return aligned(columns, left=["because"])


def _reason(model: FittedModel, node: int, columns: Columns) -> str:
    """Tell what each split of the parent made of the row, up to the one that decided."""
    tree = model.tree
    parent = tree.parent[node]
    branch = int(node - tree.first_child[parent])
    own = tree.splits_of(parent)
    primary, surrogates = own[0], own[own["role"] == SURROGATE]
    text, decided = _verdict(model, primary, branch, columns)
    if decided:
        return text
    for surrogate in surrogates:
        other, decided = _verdict(model, surrogate, branch, columns)
        if decided:
            return f"{text}; surrogate {other}"
    return f"{text}; {'no surrogate decides, so ' * bool(len(surrogates))}takes the default branch"


def _verdict(model: FittedModel, split: np.void, branch: int, columns: Columns) -> tuple[str, bool]:
    """What the row holds, and whether that decides this split, given that it took `branch`."""
    feature = model.schema.features[split["feature"]]
    name = name_text(feature.name)
    cell = to_host(columns.column(split["feature"]))
    if not present_in(cell)[0]:
        return f"{name} is missing", split["missing"] != UNDECIDED
    value = comparable(cell)[0].item()
    if feature.levels and value == UNSEEN_LEVEL:
        return f"{name} has a label not seen at fit", split["kind"] == PRESENCE
    holds = f"{name} = {value_text(feature, value)}"
    condition = split_condition(model.schema, model.tree.splits, split, branch, also=value)
    if split["kind"] == LEVELS and value not in (condition.levels or ()):
        return f"{holds}, which no training row had here", False
    test = condition.text(_MAX_LEVELS)
    return (holds if test == holds else f"{holds}, so {test}"), True
