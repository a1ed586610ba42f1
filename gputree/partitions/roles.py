"""Arguments that name columns of X, in place of holding values."""

from typing import Any

from gputree.partitions.part import Part
from gputree.tables.sources import suggestion


def names_in(argument: str, value: Any) -> list[str]:
    """The columns that an argument names. Only y can name several."""
    if isinstance(value, str):
        return [value]
    listed = argument == "y" and isinstance(value, list | tuple)
    return list(value) if listed and all(isinstance(item, str) for item in value) else []


def features_among(columns: list[Any], arguments: dict[str, Any], label: str) -> list[Any]:
    """The columns that no argument names."""
    taken = set()
    for argument, value in arguments.items():
        for name in names_in(argument, value):
            if name not in columns:
                hint = suggestion(name, [str(column) for column in columns])
                raise ValueError(f"{label} has no column {name!r} (given as {argument}). {hint}")
            taken.add(name)
    return [name for name in columns if name not in taken]


def part_of_values(place: str, X: Any, values: dict[str, Any], first_row: int = 0) -> Part:
    """`values` has these rows' y, sample_weight, groups and cv, as far as the fit has them."""
    labels: dict[str, Any] = {name: values[name] for name in ("groups", "cv") if name in values}
    return Part(place, X, values.get("y"), values.get("sample_weight"), labels, first_row)
