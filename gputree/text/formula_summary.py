"""A whole model tree: its rules, what their terms mean, its errors, and which features it uses."""

import numpy as np

from gputree.linear.parts import printed_ticks
from gputree.models.model_tree import ModelTreeModel
from gputree.text.formula_rules import exact_text, formula_rules, term_text, wrapped
from gputree.text.overview import data_text, size_text, title
from gputree.text.printed import Text, aligned
from gputree.text.values import counted, label_text, name_text, number_text

_BRIEF_RULES = 100
_BRIEF_LEVELS = 100


def formula_summary(model: ModelTreeModel, brief: bool, digits: int) -> Text:
    """A brief one cuts long lists of rules and levels short."""
    rules, errors = formula_rules(model), model.errors
    shown = [str(rule) for rule in rules[: _BRIEF_RULES if brief else None]]
    if rest := len(rules) - len(shown):
        shown.append(f"... {counted(rest, 'more rule')}: print(model.rules()) shows them all")
    fit = (
        f"Training RMSE {number_text(errors.rmse, digits)}, MAE {number_text(errors.mae, digits)}, "
        f"relative MAE {errors.relative_mae:.3f}, correlation {errors.correlation:.3f}"
    )
    if model.committee.neighbours:
        fit += ", before neighbours"
    terms = terms_text(model, _BRIEF_LEVELS if brief else None)
    return Text("\n\n".join(filter(None, [_heading(model), *shown, terms, fit, _usage(model)])))


def terms_text(model: ModelTreeModel, max_levels: int | None = None) -> str:
    """What to put into the formulas for each feature that they use."""
    terms, lines = model.committee.terms, []
    used = np.any([member.coefficients.any(axis=0) for member in model.committee.members], axis=0)
    for j in np.flatnonzero(used):
        feature = model.schema.features[j]
        fill, low, high = (
            exact_text(array[j] / printed_ticks(feature))
            for array in (terms.fill, terms.low, terms.high)
        )
        pairs = zip(feature.levels[:max_levels], terms.effects[j], strict=False)
        pieces = [f"{label_text(label)} = {exact_text(effect)};" for label, effect in pairs]
        if rest := len(feature.levels) - len(pieces):
            pieces.append(f"... {rest:,} more;")
        pieces.append("0 if unseen;" if pieces else f"kept within {low} to {high};")
        origin = {"date": " since 1970", "datetime": " since 1970", "time": " since midnight"}
        start = f"  {term_text(feature)}{origin.get(feature.kind, '')}:"
        lines += wrapped(start, [*pieces, f"{fill} if missing"], " " * 6)
    return "\n".join(["Terms", *lines]) if lines else ""


def _heading(model: ModelTreeModel) -> str:
    committee, size = model.committee, size_text(model)
    if len(committee.members) > 1:
        n_leaves = sum(member.tree.n_leaves for member in committee.members)
        size = f"the mean of {len(committee.members):,} members, with {n_leaves:,} leaves in all"
    lines = [f"{title(model)}: {size}", data_text(model)]
    if near := committee.neighbours:
        lines.append(
            f"Predictions add {near.strength:g} times the residual of the "
            f"{counted(near.count, 'nearest training row')}"
        )
    return "\n".join(lines)


def _usage(model: ModelTreeModel) -> str:
    members, names = model.committee.members, model.schema.names
    tested, used = np.zeros((2, len(names)))
    for member in members:
        tree = member.tree
        above = np.zeros(member.coefficients.shape, bool)
        for node, parent in enumerate(tree.parent[1:], 1):
            above[node] = above[parent]
            above[node, tree.feature[parent]] = True
        share = tree.n_rows * tree.is_leaf / tree.n_rows[0] / len(members)
        tested += share @ above
        used += share @ (member.coefficients != 0)
    order = [j for j in np.lexsort((-used, -tested)) if tested[j] or used[j]]
    columns = {
        "conditions": [f"{tested[j]:.0%}" if tested[j] else "" for j in order],
        "formulas": [f"{used[j]:.0%}" if used[j] else "" for j in order],
        "feature": [name_text(names[j]) for j in order],
    }
    lines = ["Attribute usage (share of training rows)", *aligned(columns, left=["feature"])]
    return "\n".join(lines) if order else ""
