"""A model tree in SQL, adding and clipping in the order that `predict` does."""

from functools import cache

import numpy as np

from gputree.export.sql_dialects import Dialect
from gputree.export.sql_tree import case_expression
from gputree.linear.parts import Committee, Member, Terms
from gputree.tables.schema import Schema

# Formulas nest deeper than constants, which leaves their trees fewer levels.
MAX_NESTING = 4

# A sum is as deep as it is long, and SQLite and DuckDB stop at a depth of 1,000.
MAX_ADDENDS = 250


def committee_expression(schema: Schema, committee: Committee, dialect: Dialect) -> str:
    term = cache(lambda feature: _term(schema, committee.terms, feature, dialect))

    def member_expression(member: Member) -> str:
        def formula(leaf: int) -> str:
            slopes = member.coefficients[leaf]
            addends = [dialect.number(member.intercept[leaf])]
            addends += [f"{dialect.number(slopes[j])} * {term(j)}" for j in np.flatnonzero(slopes)]
            return dialect.clipped(_sum(addends), member.low[leaf], member.high[leaf])

        return dialect.cast(case_expression(schema, member.tree, dialect, formula, MAX_NESTING))

    members = [member_expression(member) for member in committee.members]
    if len(members) == 1:
        return members[0]
    return dialect.clipped(f"({_sum(members)}) / {len(members)}", committee.low, committee.high)


def _term(schema: Schema, terms: Terms, number: int, dialect: Dialect) -> str:
    feature, fill = schema.features[number], dialect.number(terms.fill[number])
    if not feature.levels:
        value = dialect.cast(dialect.ticks(feature)) if feature.unit else dialect.as_double(feature)
        return dialect.clipped(f"COALESCE({value}, {fill})", terms.low[number], terms.high[number])
    value = dialect.value(feature)
    effects = "".join(
        f" WHEN {dialect.label(feature, label)} THEN {dialect.number(effect)}"
        for label, effect in zip(feature.levels, terms.effects[number], strict=True)
    )
    return dialect.cast(
        f"CASE WHEN {value} IS NULL THEN {fill} ELSE CASE {value}{effects} ELSE 0 END END"
    )


def _sum(addends: list[str]) -> str:
    while len(addends) > MAX_ADDENDS:
        starts = range(0, len(addends), MAX_ADDENDS)
        addends = [f"({' + '.join(addends[start : start + MAX_ADDENDS])})" for start in starts]
    return " + ".join(addends)
