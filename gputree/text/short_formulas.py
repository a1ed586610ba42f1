"""A model tree's formulas, rounded for pictures and the report."""

from gputree.linear.parts import Committee, Member, printed_ticks
from gputree.tables.schema import Schema
from gputree.text.formula_rules import ranked_terms, term_text
from gputree.text.values import counted, mean_formatter, number_text


def formula_lines(
    schema: Schema, member: Member, leaf: int, max_terms: int | None = None
) -> list[str]:
    """The intercept, then a line for each term. Those that vary most in the leaf come first."""
    slopes = member.coefficients[leaf]
    used = ranked_terms(member, leaf)
    lines = [mean_formatter(member.tree)(member.intercept[leaf])]
    for j in used[:max_terms]:
        sign = "-" if slopes[j] < 0 else "+"
        size = number_text(abs(slopes[j]) * printed_ticks(schema.features[j]))
        lines.append(f"{sign} {size} * {term_text(schema.features[j])}")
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
