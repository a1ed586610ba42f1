"""What the parts of a table show of one column, and the feature that the whole column is."""

from dataclasses import dataclass, field, replace

import numpy as np

from gputree.core.inputs import NULLABLE_INT64, Array, present_in
from gputree.tables.column import LABELLED
from gputree.tables.conversion import described, place_of
from gputree.tables.levels import level_dtype, sorted_levels
from gputree.tables.numbers import number_column
from gputree.tables.schema import Feature, Label


@dataclass
class Findings:
    """Findings add up to the same whatever the parts.

    forms: the features that the column was in parts where it had a value, each with the first
        such place. An unordered category's levels are pooled in `labels`.
    blank_forms: the same for parts without a value, whose type counts only if there is no other.
    gaps: whether an integer column needs room for missing values.
    """

    forms: dict[Feature, str] = field(default_factory=dict)
    blank_forms: dict[Feature, str] = field(default_factory=dict)
    labels: set[Label] = field(default_factory=set)
    gaps: bool = False

    @staticmethod
    def of(feature: Feature, values: Array, place: str) -> "Findings":
        """What one part shows."""
        if not (present_in(values[:1]).any() or present_in(values).any()):
            return Findings(blank_forms={feature: place}, gaps=True)
        if feature.kind == "category":
            return Findings({replace(feature, levels=()): place}, labels=set(feature.levels))
        gaps = values.dtype.kind in "fm" and np.dtype(feature.dtype).kind != "f"
        return Findings({feature: place}, gaps=gaps)

    def add(self, later: "Findings") -> None:
        for own, others in ((self.forms, later.forms), (self.blank_forms, later.blank_forms)):
            for form, place in others.items():
                own.setdefault(form, place)
        self.labels |= later.labels
        self.gaps |= later.gaps

    def resolved(self) -> tuple[Feature, np.dtype]:
        """The whole column's feature, and the dtype that stores it."""
        feature = self._common_form() if self.forms else next(iter(self.blank_forms))
        if feature.kind in LABELLED:
            return feature, level_dtype(feature.levels)
        if feature.kind != "number":
            return feature, NULLABLE_INT64
        sample = number_column(np.zeros(1, feature.dtype), feature.name, np.array([self.gaps]))
        return feature, sample.values.dtype

    def _common_form(self) -> Feature:
        forms = list(self.forms)
        first = max(forms, key=lambda form: len(form.levels))
        for form in forms:
            self._check_alike(first, form)
        if first.kind == "category":
            return replace(first, levels=sorted_levels(self.labels))
        if first.kind == "ordered":
            return first
        if first.kind == "number":
            return replace(first, dtype=_common_dtype([np.dtype(form.dtype) for form in forms]))
        return replace(
            first,
            kind=first.kind if len({form.kind for form in forms}) == 1 else "datetime",
            unit="ns" if any(form.unit == "ns" for form in forms) else "us",
            time_zone=first.time_zone if len({form.time_zone for form in forms}) == 1 else "UTC",
        )

    def _check_alike(self, first: Feature, other: Feature) -> None:
        same_kind = first.kind == other.kind or {first.kind, other.kind} == {"date", "datetime"}
        if not same_kind or (first.time_zone is None) != (other.time_zone is None):
            raise TypeError(
                f"{place_of(first.name)} holds {_contents(first)} in {self.forms[first]}, but "
                f"{_contents(other)} in {self.forms[other]}. Give the column one type."
            )
        remaining = iter(first.levels)
        if not all(level in remaining for level in other.levels):
            raise ValueError(
                f"{place_of(first.name)} has other ordered levels in {self.forms[first]} than in "
                f"{self.forms[other]}. Declare the same levels in the same order everywhere."
            )


def _contents(form: Feature) -> str:
    return {"category": "labels", "ordered": "ordered labels"}.get(form.kind) or described(form)


def _common_dtype(dtypes: list[np.dtype]) -> str:
    common = np.result_type(*dtypes)
    # NumPy would join signed integers with uint64 as floats, which rounds them.
    all_whole = all(dtype.kind != "f" for dtype in dtypes)
    return "uint64" if all_whole and common.kind == "f" else common.name
