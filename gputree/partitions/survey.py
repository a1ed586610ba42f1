"""The first reading of a table's pieces: its schema, and the room that its rows need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gputree.partitions.findings import Findings
from gputree.partitions.part import Part, Piece, each_column, located
from gputree.tables.conversion import learn_column
from gputree.tables.encoding import learn_features
from gputree.tables.schema import Feature, Schema
from gputree.tables.targets import no_usable_row, read_targets


@dataclass(frozen=True)
class Layout:
    """How the whole table is encoded. `dtypes` has each feature's storage."""

    schema: Schema
    dtypes: tuple[np.dtype, ...]
    labels: dict[str, tuple[Feature, np.dtype]]
    weighted: bool
    row_major: bool
    n_missing: int

    @property
    def row_bytes(self) -> int:
        stored = [*self.dtypes, *(dtype for _, dtype in self.labels.values())]
        return sum(d.itemsize for d in stored) + 8 * (len(self.schema.targets) + self.weighted)


@dataclass(frozen=True)
class Heading:
    """What all parts of a table share."""

    features: tuple[str, ...]
    named: bool
    targets: tuple[str, ...]
    flat_target: bool
    weighted: bool


@dataclass
class Survey:
    """Of some rows. `place` is where the first of them is."""

    n_rows: int = 0
    n_usable: int = 0
    n_missing: int = 0
    row_major: bool = True
    place: str = ""
    heading: Heading | None = None
    features: list[Findings] = field(default_factory=list)
    labels: dict[str, Findings] = field(default_factory=dict)

    def add(self, later: "Survey") -> None:
        if later.heading is None:
            return
        self._expect(later.heading, later.place)
        for findings, more in zip(self.features, later.features, strict=True):
            findings.add(more)
        for name, more in later.labels.items():
            self.labels.setdefault(name, Findings()).add(more)
        self.n_rows += later.n_rows
        self.n_usable += later.n_usable
        self.n_missing += later.n_missing
        self.row_major &= later.row_major

    def layout(self) -> Layout:
        heading = self.heading
        if heading is None:
            raise ValueError("X has no rows: every partition is empty.")
        if not self.n_usable:
            raise no_usable_row(self.n_rows, self.n_missing)
        features, dtypes = zip(*(findings.resolved() for findings in self.features), strict=True)
        schema = Schema(features, heading.named, heading.targets, heading.flat_target)
        labels = {name: findings.resolved() for name, findings in self.labels.items()}
        return Layout(schema, dtypes, labels, heading.weighted, self.row_major, self.n_missing)

    def _expect(self, heading: Heading, place: str) -> None:
        if self.heading is None:
            self.heading, self.place = heading, place
            self.features = [Findings() for _ in heading.features]
        elif heading != self.heading:
            first, other = ({*h.features, *h.targets} for h in (self.heading, heading))
            cause = f"Only one of them has {min(first ^ other)!r}." if first != other else ""
            raise ValueError(
                f"The columns of {place} differ from those of {self.place}. "
                + (cause or "Give them the same order and shape everywhere.")
            )


def survey_of(
    pieces: Iterable[Piece], categorical_features: Any, pause: Callable[[], None]
) -> Survey:
    """`pause` is called between parts, and may raise to stop the reading."""
    survey = Survey()
    for piece in pieces:
        for part in piece.parts(outline=True):
            pause()
            survey.add(_survey_of_part(part, categorical_features))
    return survey


def _survey_of_part(part: Part, categorical_features: Any) -> Survey:
    with located(part.place, part.first_row):
        columns, features, named = learn_features(part.X, categorical_features)
        targets, names, flat = read_targets(part.y, part.sample_weight, columns.n_rows)
        labels = {k: learn_column(part.label_column(k), k, False) for k in part.labels}
    weighted = targets.weights is not None
    each = zip(features, each_column(columns), strict=True)
    return Survey(
        n_rows=columns.n_rows,
        n_usable=targets.n_usable,
        n_missing=targets.n_missing,
        row_major=len(columns.blocks) == 1 and columns.blocks[0].flags.c_contiguous,
        place=part.place,
        heading=Heading(tuple(f.name for f in features), named, names, flat, weighted),
        features=[Findings.of(*column, part.place) for column in each],
        labels={name: Findings.of(*column, part.place) for name, column in labels.items()},
    )
