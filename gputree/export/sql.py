"""A model as one SQL expression."""

from gputree.export.committees import committee_of
from gputree.export.sql_dialects import NATIVE, Dialect
from gputree.export.sql_formulas import committee_expression
from gputree.export.sql_tree import case_expression
from gputree.models.fitted import FittedModel
from gputree.tables.schema import Schema
from gputree.tables.sources import suggestion

# Levels of CASE for a tree. Its conditions, and the query around it, need a few more.
MAX_NESTING = 7


def to_sql(model: FittedModel, dialect: str, target: str | None = None) -> str:
    """An expression over the feature columns that equals `predict`.

    `dialect` is "sqlite", "duckdb" or "postgres", or another that sqlglot can translate to.
    A model with many targets needs the name of one.
    """
    name = str(dialect).lower()
    writer = NATIVE.get(name) or Dialect(name)
    column = _target_position(model.schema, target)
    _check_names(model.schema, writer)
    if committee := committee_of(model, "SQL"):
        expression = committee_expression(model.schema, committee, writer)
    else:
        means = model.tree.value[:, column]
        expression = writer.cast(
            case_expression(
                model.schema,
                model.tree,
                writer,
                lambda leaf: writer.number(means[leaf]),
                MAX_NESTING,
            )
        )
    return expression if name in NATIVE else _translated(expression, name)


def _target_position(schema: Schema, target: str | None) -> int:
    targets = list(schema.targets)
    if target is None and len(targets) > 1:
        raise ValueError(
            f"One SQL expression gives one number, but the model has {len(targets):,} targets. "
            f"Name the target to export, such as {targets[0]!r}."
        )
    if target is not None and target not in targets:
        raise ValueError(f"The model has no target {target!r}. {suggestion(str(target), targets)}")
    return 0 if target is None else targets.index(target)


def _check_names(schema: Schema, dialect: Dialect) -> None:
    first_with: dict[bytes, str] = {}
    for feature in schema.features:
        if not feature.name or "\0" in feature.name:
            raise dialect.refusal(feature, "its name is empty or holds a NUL", "Rename it")
        other = first_with.setdefault(dialect.name_key(feature.name), feature.name)
        if other != feature.name:
            raise dialect.refusal(feature, f"it cannot tell that name from {other!r}", "Rename one")


def _translated(expression: str, dialect: str) -> str:
    import sqlglot

    others = sorted(known.value for known in sqlglot.Dialects if known.value not in ("", *NATIVE))
    if dialect not in others:
        raise ValueError(
            f"dialect must be sqlite, duckdb, postgres or one of {', '.join(others)}; "
            f"not {dialect!r}."
        )
    strictly = sqlglot.ErrorLevel.RAISE
    try:
        return sqlglot.transpile(expression, "duckdb", dialect, unsupported_level=strictly)[0]
    except sqlglot.UnsupportedError as error:
        raise ValueError(f"{dialect} cannot express this model: {error}") from None
