"""Which column of a file does which job."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gputree.cli.options import ColumnOptions
from gputree.files.table_file import TableFile, Wanted, tidy
from gputree.tables.schema import Feature, Schema
from gputree.tables.sources import listing


@dataclass
class Roles:
    """Column names as the file spells them."""

    features: list[str]
    targets: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    ordered: dict[str, list[str]] = field(default_factory=dict)
    key: str | None = None
    weights: str | None = None
    groups: str | None = None
    folds: str | None = None

    def wanted(self) -> dict[str, Wanted]:
        wanted: dict[str, Wanted] = dict.fromkeys(self.features, "any")
        for name in filter(None, (*self.categorical, self.key, self.groups, self.folds)):
            wanted[name] = "label"
        for name, levels in self.ordered.items():
            wanted[name] = Feature(name, "ordered", tuple(levels))
        for name in filter(None, (*self.targets, self.weights)):
            wanted[name] = "number"
        return wanted


def choose_roles(
    file: TableFile, columns: ColumnOptions, groups: str | None, folds: str | None
) -> Roles:
    def one(name: str | None, option: str) -> str | None:
        return None if name is None else file.require(name, f"given as --{option}")

    if columns.responses and not columns.key:
        raise ValueError("--responses needs --key, the column that both files have.")
    if not columns.responses and not columns.target:
        raise ValueError(f"Say which column to predict with --target. {listing(file.names)}")
    roles = Roles(
        features=[],
        targets=[] if columns.responses else columns_named(file, columns.target, "target"),
        key=one(columns.key, "key"),
        weights=one(columns.weights, "weights"),
        groups=one(groups, "groups"),
        folds=one(folds, "folds"),
    )
    chosen = columns_named(file, columns.features, "features")
    if both := [name for name in roles.targets if name in chosen]:
        raise ValueError(f"Column {both[0]!r} cannot be both a target and one of --features.")
    left_out = set(columns_named(file, columns.drop, "drop"))
    if not chosen:
        busy = {*roles.targets, roles.key, roles.weights, roles.groups, roles.folds}
        chosen = [name for name in dict.fromkeys(file.names) if name not in busy]
    roles.features = [name for name in chosen if name not in left_out]
    if not roles.features:
        raise ValueError(f"{file.label} has no column left to split on. {listing(file.names)}")
    roles.categorical = columns_named(file, columns.categorical, "categorical")
    roles.ordered = dict(_ordered_levels(file, text) for text in columns.ordered)
    for name in (*roles.categorical, *roles.ordered):
        if name not in roles.features:
            raise ValueError(f"Column {name!r} is called a category, but it is not a feature.")
    return roles


def columns_named(file: TableFile, values: Iterable[str], option: str) -> list[str]:
    """A value is one column's name, or else a list of names with commas."""
    names = [
        file.require(name, f"given as --{option}")
        for value in values
        for name in ([value] if file.find(value) else value.split(","))
    ]
    return list(dict.fromkeys(names))


def fitted_columns(file: TableFile, schema: Schema) -> dict[str, Feature]:
    """The file's column for each feature: by name, or by position if the model has no names."""
    if schema.named or all(map(file.find, schema.names)):
        names = [file.require(name, "the model was fitted on it") for name in schema.names]
    else:
        names = file.names
        if len(names) != len(schema.features):
            raise ValueError(
                f"The model was fitted on {len(schema.features)} columns without names, so they "
                f"are matched by position, but {file.label} has {len(names)}."
            )
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"Two of the model's features match {repeated!r} in {file.label}.")
    return dict(zip(names, schema.features, strict=True))


def _ordered_levels(file: TableFile, text: str) -> tuple[str, list[str]]:
    name, _, listed = text.partition("=")
    levels = [tidy(level) for level in listed.split(",")]
    if not all(levels) or len(set(levels)) < len(levels):
        raise ValueError(
            f"--ordered takes a column and each of its levels once, as in size=S,M,L, not {text!r}."
        )
    return file.require(name, "given as --ordered"), levels
