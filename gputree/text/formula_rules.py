"""A model tree's rules, with every digit that `predict` uses."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from gputree.linear.parts import Member, printed_ticks
from gputree.models.model_tree import ModelTreeModel
from gputree.tables.schema import Feature
from gputree.text.conditions import Condition
from gputree.text.paths import leaf_conditions
from gputree.text.printed import Printed
from gputree.text.values import counted, decimal_text, mean_formatter, name_text, number_text

_WIDTH = 100


@dataclass(frozen=True, repr=False)
class FormulaRule(Printed):
    """Leaf `node` of a member. A row that meets all of `conditions` gets the formula's value.

    mean, range: of the target in the leaf's `n` training rows.
    error: the estimated standard deviation of the formula's errors.
    coefficients: by feature name, in the units printed; the most influential first.
    limits: what the formula's value is clipped to.
    """

    member: int
    node: int
    conditions: tuple[Condition, ...]
    n: int
    mean: float
    range: tuple[float, float]
    error: float
    intercept: float
    coefficients: dict[str, float]
    limits: tuple[float, float]
    text: str

    def __str__(self) -> str:
        return self.text


def formula_rules(model: ModelTreeModel) -> list[FormulaRule]:
    """Member by member, and from the leftmost leaf to the rightmost."""
    return [
        _rule(model, number, leaf, conditions)
        for number, member in enumerate(model.committee.members)
        for leaf, conditions in leaf_conditions(model.schema, member.tree)
    ]


def exact_text(value: float) -> str:
    """The 15 digits that float64 is sure of, without trailing zeros."""
    return decimal_text(Decimal(f"{value + 0.0:.15g}"))


def term_text(feature: Feature) -> str:
    name = name_text(feature.name)
    if feature.levels:
        return f"effect({name})"
    if not feature.unit:
        return name
    return f"{'days' if feature.kind in ('date', 'datetime') else 'seconds'}({name})"


def ranked_terms(member: Member, leaf: int) -> np.ndarray:
    """The features in a leaf's formula. Those whose terms vary most there come first."""
    slopes = member.coefficients[leaf]
    used = np.flatnonzero(slopes)
    return used[np.argsort(-np.abs(slopes * member.spread[leaf])[used], kind="stable")]


def wrapped(start: str, pieces: list[str], indent: str) -> list[str]:
    """Lines that break only between pieces."""
    lines = [start]
    for piece in pieces:
        if len(lines[-1]) + len(piece) < _WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(indent + piece)
    return lines


def _rule(
    model: ModelTreeModel, number: int, leaf: int, conditions: tuple[Condition, ...]
) -> FormulaRule:
    member, features = model.committee.members[number], model.schema.features
    n, mean, as_text = (
        member.tree.n_rows[leaf],
        member.tree.value[leaf, 0],
        mean_formatter(member.tree),
    )
    slopes = {
        features[j]: float(member.coefficients[leaf, j] * printed_ticks(features[j]))
        for j in ranked_terms(member, leaf)
    }
    extent = float(member.smallest[leaf]), float(member.largest[leaf])
    limits = float(member.low[leaf]), float(member.high[leaf])
    error, intercept = float(member.error[leaf]), float(member.intercept[leaf])

    name = f"Member {number + 1}, leaf" if len(model.committee.members) > 1 else "Leaf"
    lines = [
        f"{name} {leaf}, {counted(n, 'row')}: mean {as_text(mean)}, range {as_text(extent[0])} "
        f"to {as_text(extent[1])}, estimated error {number_text(error, 3)}"
    ]
    lines += [f"  {' and' if i else '  if'} {each}" for i, each in enumerate(conditions)]
    pieces = [
        f"{'-' if slope < 0 else '+'} {exact_text(abs(slope))} * {term_text(feature)}"
        for feature, slope in slopes.items()
    ]
    start = f"  then {name_text(model.schema.targets[0])} = {exact_text(intercept)}"
    lines += wrapped(start, pieces, " " * 9)
    lines.append(f"       kept within {exact_text(limits[0])} to {exact_text(limits[1])}")
    by_name = {feature.name: slope for feature, slope in slopes.items()}
    facts = int(n), float(mean), extent, error, intercept, by_name, limits
    return FormulaRule(number, leaf, conditions, *facts, "\n".join(lines))
