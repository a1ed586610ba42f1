"""The headline facts about a model, which the summary, the pictures and the report share."""

import math
from decimal import ROUND_CEILING, Context

import numpy as np

from gputree.growing.cross_validation import chosen_row
from gputree.models.fitted import FittedModel
from gputree.models.model import Model
from gputree.text.means import NAMED_TARGETS
from gputree.text.values import counted, decimal_text, listed, name_text, number_text


def title(model: FittedModel) -> str:
    targets = model.schema.targets
    names = listed([name_text(name) for name in targets[:NAMED_TARGETS]], len(targets))
    return f"{model.estimator} for {names}"


def size_text(model: FittedModel) -> str:
    return f"{counted(model.tree.n_leaves, 'leaf', 'leaves')}, depth {model.tree.depth[-1]}"


def data_text(model: FittedModel) -> str:
    rows = counted(int(model.tree.n_rows[0]), "row")
    text = f"Fitted on {rows} and {counted(len(model.schema.features), 'feature')}"
    if model.n_missing_targets:
        text += f"; {counted(model.n_missing_targets, 'row')} dropped for a missing target"
    return text


def heading(model: Model, digits: int) -> list[str]:
    table, row = model.cp_table, current_row(model)
    lines = [f"{title(model)}: {size_text(model)}, cp {cp_text(model, row, digits)}"]
    lines.append(data_text(model))
    for name, column in (("Training", "rel_error"), ("Cross-validated", "cv_error")):
        if column in table:
            error = table[column][row]
            rmse = number_text(math.sqrt(error * root_mse(model)), digits)
            lines.append(f"{name} RMSE {rmse}, R2 {1 - error:.{min(digits, 15)}f}")
    return lines


def root_mse(model: FittedModel) -> float:
    """The mean squared error, per row and target, for which a relative error is 1."""
    return float(model.tree.sse[0] / model.tree.weight[0] / len(model.schema.targets))


def current_row(model: Model) -> int:
    """The row of the cp table that describes `model.tree`."""
    return int((model.cp_table["cp"] <= model.cp).argmax())


def cp_text(model: Model, row: int, digits: int = 4) -> str:
    """The cp of a row of the table, rounded up so that pruning at it gives that row's tree."""
    cps = model.cp_table["cp"]
    for precision in range(digits, 17):
        rounded = Context(precision, ROUND_CEILING).create_decimal(str(cps[row]))
        if not row or float(rounded) < cps[row - 1]:
            return decimal_text(rounded)
    return str(cps[row])


def marked_rows(model: Model) -> dict[str, int]:
    """The rows of the cp table that cross-validation can choose, by name."""
    if "cv_error" not in model.cp_table:
        return {}
    return {"1 SE": chosen_row(model.cp_table, "1se"), "minimum": chosen_row(model.cp_table, "min")}


def ranked_importances(model: FittedModel) -> tuple[list[str], np.ndarray]:
    """The features that count, most important first, and their shares of the whole."""
    importances = model.importances()
    order = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)]
    names = model.schema.names
    return [names[feature] for feature in order], importances[order] / (importances.sum() or 1.0)
