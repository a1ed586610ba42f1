"""Reading a table of abundances, with a row per site and a column per species."""

from typing import Any

from gputree.core.inputs import Array
from gputree.tables.column import first_row
from gputree.tables.sources import open_source
from gputree.tables.targets import encode_targets


def read_abundances(Y: Any) -> tuple[Array, tuple[str, ...]]:
    """Y as float64, and its species under the names that a tree fitted to Y gives them."""
    source, _ = open_source(Y, "Y")
    if not all(source.shape):
        raise ValueError(f"Y needs at least one site and one species, not shape {source.shape}.")
    targets, species, _ = encode_targets(Y, None, source.shape[0])
    values = targets.values
    unfit = ~(values >= 0)
    if unfit.any():
        site, column = divmod(first_row(unfit.ravel()), len(species))
        value = float(values[site, column])
        raise ValueError(
            f"The abundance of {species[column]!r} at row index {site} is "
            + (
                f"{value:g}, but abundances cannot be negative."
                if value < 0
                else "missing. Write 0 if the species was absent, or drop the site."
            )
        )
    return values, species
