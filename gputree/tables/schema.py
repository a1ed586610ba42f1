"""What a model remembers of the table it was fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

type Kind = Literal["number", "category", "ordered", "date", "datetime", "time", "duration"]
type Label = str | bool | int | float
type Numbering = dict[Label | None, float]  # each level's position, and NaN for None


@dataclass(frozen=True)
class Feature:
    """One input column, and how its values become the numbers that a tree compares.

    A number is itself. A category or ordered category is its label's position in `levels`.
    The other kinds are whole counts of `unit`: a date or datetime since 1970-01-01 (in UTC if
    there is a `time_zone`), a time since midnight.
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Label, ...] = ()
    unit: Literal["us", "ns"] | None = None
    time_zone: str | None = None
    dtype: str = "float64"  # numbers: the NumPy name of the type at fit

    def numbering(self) -> Numbering:
        return dict(zip((*self.levels, None), (*range(len(self.levels)), np.nan), strict=True))


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    named: bool  # whether the names are the user's; otherwise they are x0, x1, ...
    targets: tuple[str, ...] = ("y",)
    flat_target: bool = True  # whether y had one dimension, as predictions then have

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def all_numbers(self) -> bool:
        return all(feature.kind == "number" for feature in self.features)

    @cached_property
    def numberings(self) -> list[Numbering]:
        return [feature.numbering() for feature in self.features]

    @cached_property
    def n_levels(self) -> np.ndarray:
        """Per feature, the levels of an unordered category, else 0."""
        return np.array([len(f.levels) * (f.kind == "category") for f in self.features], np.int32)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.array([feature.kind == "ordered" for feature in self.features])
