"""A model tree's formulas, rounded for pictures and the report."""

import numpy as np

from gputree.linear.parts import Committee, Member
from gputree.tables.schema import Feature, Schema
from gputree.text.values import counted, mean_formatter, name_text, number_text


def formula_lines(
    schema: Schema, member: Member, leaf: int, max_terms: int | None = None
) -> list[str]:
    """The intercept, then a line for each term. Those that vary most in the leaf come first."""
    slopes = member.coefficients[leaf]
    used = np.flatnonzero(slopes)
    used = used[np.argsort(-np.abs(slopes * member.spread[leaf])[used], kind="stable")]
    lines = [mean_formatter(member.tree)(member.intercept[leaf])]
    for j in used[:max_terms]:
        sign = "-" if slopes[j] < 0 else "+"
        lines.append(f"{sign} {number_text(abs(slopes[j]))} * {_term(schema.features[j])}")
    if rest := len(used[len(lines) - 1 :]):
        lines.append(f"+ {counted(rest, 'more term')}")
    return lines


def left_out(committee: Committee) -> list[str]:
    """Sentences on what goes into a prediction beside the first tree."""
    notes = []
    if len(committee.members) > 1:
        notes.append(f"This is the first of a committee of {len(committee.members):,} trees")
    if committee.neighbours:
        notes.append(
            f"Predictions are corrected by {counted(committee.neighbours.count, 'neighbour')}"
        )
    return notes


def _term(feature: Feature) -> str:
    name = name_text(feature.name)
    if feature.levels:
        return f"effect({name})"
    return f"{feature.unit}({name})" if feature.unit else name
