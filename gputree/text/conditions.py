"""The wording of a condition on one feature. Every printout, picture and graph uses it.

`branch_text` labels one edge of a tree. `gputree.text.paths` merges the edges of a path.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gputree.core.splits import LEVELS, PRESENCE, RANK, SURROGATE, UNDECIDED, Splits
from gputree.core.tree import Tree
from gputree.tables.schema import Feature, Schema
from gputree.text.thresholds import Bound, printed_threshold
from gputree.text.values import label_text, listed, name_text

# More ranks of an ordered category than this are written as a range.
_LISTED_RANKS = 4


@dataclass(frozen=True)
class Condition:
    """The values of one feature that pass.

    A value that is present passes if `present` is set, lower <= value < upper, and its level
    number is among `levels`, where None is no limit. A missing value passes if `missing` is set
    and the row passes each of `fallbacks`.
    """

    feature: Feature
    present: bool = True
    lower: Bound | None = None
    upper: Bound | None = None
    levels: tuple[int, ...] | None = None
    missing: bool = False
    fallbacks: tuple["Fallback", ...] = ()

    def __and__(self, other: "Condition") -> "Condition":
        """The one condition that means both. They are on the same feature."""
        levels = self.levels if other.levels is None else other.levels
        if self.levels is not None and other.levels is not None:
            levels = tuple(sorted(set(self.levels) & set(other.levels)))
        missing = self.missing and other.missing
        return Condition(
            self.feature,
            self.present and other.present and levels != (),
            max(filter(None, (self.lower, other.lower)), default=None),
            min(filter(None, (self.upper, other.upper)), default=None),
            levels,
            missing,
            tuple(dict.fromkeys(self.fallbacks + other.fallbacks)) if missing else (),
        )

    def __str__(self) -> str:
        return self._full_text

    @cached_property
    def _full_text(self) -> str:
        return self.text()

    def text(self, max_levels: int | None = None) -> str:
        """With `max_levels`, longer lists of levels are cut short."""
        name = name_text(self.feature.name)
        notes = "".join(f" (if missing: {each.text(max_levels)})" for each in self.fallbacks)
        if not self.present:
            return f"{name} is missing{notes}"
        test = self._test(name, max_levels)
        if test is None:
            return f"{name} is anything{notes}" if self.missing else f"{name} is not missing"
        return test + (notes or (" or missing" if self.missing else ""))

    def short_text(self, max_levels: int | None = None) -> str:
        """One branch's test for a picture that already names its feature, such as "< 2.5"."""
        if not self.present:
            return "missing"
        if self.lower or self.upper:
            bounds = (("≥", self.lower), ("<", self.upper))
            test = ", ".join(f"{sign} {bound.text}" for sign, bound in bounds if bound)
        elif self.levels is None or len(self.levels) == len(self.feature.levels) > 1:
            return "anything" if self.missing else "not missing"
        elif self._is_range(self.levels):
            test = " to ".join(self._ends(self.levels))
        else:
            test = levels_text(self.feature, self.levels, max_levels)[1:-1]
        return test + " or missing" * self.missing

    def _ends(self, levels: tuple[int, ...]) -> list[str]:
        return [label_text(self.feature.levels[levels[end]]) for end in (0, -1)]

    def _is_range(self, levels: tuple[int, ...]) -> bool:
        return self.feature.kind == "ordered" and len(levels) > _LISTED_RANKS

    def _test(self, name: str, max_levels: int | None) -> str | None:
        if self.lower and self.upper:
            return f"{self.lower.text} <= {name} < {self.upper.text}"
        if self.lower:
            return f"{name} >= {self.lower.text}"
        if self.upper:
            return f"{name} < {self.upper.text}"
        if self.levels is None or len(self.levels) == len(self.feature.levels) > 1:
            return None
        first, last = self._ends(self.levels)
        if len(self.levels) == 1:
            return f"{name} = {first}"
        if self._is_range(self.levels):
            return f"{first} <= {name} <= {last}"
        return f"{name} in {levels_text(self.feature, self.levels, max_levels)}"


@dataclass(frozen=True)
class Surrogate:
    """A stand-in test. `failing` lists the levels that fail, if some levels decide nothing."""

    passing: Condition
    failing: tuple[int, ...] = ()

    def text(self, max_levels: int | None) -> str:
        text = self.passing.text(max_levels)
        if not self.failing:
            return text
        return f"{text} rather than {levels_text(self.passing.feature, self.failing, max_levels)}"


@dataclass(frozen=True)
class Fallback:
    """The first surrogate that can decide a row does. If none can, it passes if `otherwise`."""

    surrogates: tuple[Surrogate, ...]
    otherwise: bool

    def text(self, max_levels: int | None) -> str:
        steps = [surrogate.text(max_levels) for surrogate in self.surrogates]
        return ", then ".join([*steps, "yes"] if self.otherwise else steps)


def levels_text(feature: Feature, levels: tuple[int, ...], max_levels: int | None) -> str:
    if max_levels is not None and len(levels) == max_levels + 1:
        max_levels = None  # "1 more" would save nothing
    labels = [label_text(feature.levels[level]) for level in levels[:max_levels]]
    return "{" + listed(labels, len(levels)) + "}"


def split_condition(
    schema: Schema, splits: Splits, split: np.void, branch: int, also: float | None = None
) -> Condition:
    """What one split, of any role, sends to `branch`. `also` is as in `printed_threshold`."""
    feature = schema.features[split["feature"]]
    missing = bool(split["missing"] == branch)
    below = branch == int(split["flipped"])
    if split["kind"] == PRESENCE:
        return Condition(feature, present=branch == 0, missing=missing)
    if split["kind"] == LEVELS:
        pairs = splits.levels_of(split)
        levels = tuple(pairs[pairs[:, 1] == branch, 0].tolist())
    elif split["kind"] == RANK:
        ranks = np.arange(len(feature.levels))
        levels = tuple(ranks[(ranks < split["threshold"]) == below].tolist())
    else:
        bound = printed_threshold(feature, split, also)
        lower, upper = (None, bound) if below else (bound, None)
        return Condition(feature, lower=lower, upper=upper, missing=missing)
    return Condition(feature, present=bool(levels), levels=levels, missing=missing)


def branch_condition(schema: Schema, tree: Tree, node: int, surrogates: bool = True) -> Condition:
    """What takes a training row from the parent of `node` to `node`.

    Missing values are mentioned if the parent had some. Without `surrogates`, the missing values
    that surrogates placed are not.
    """
    parent = tree.parent[node]
    branch = int(node - tree.first_child[parent])
    own = tree.splits_of(parent)
    primary = own[0]
    condition = split_condition(schema, tree.splits, primary, branch)
    undecided = tree.n_rows[parent] - primary["count"]
    if primary["missing"] != UNDECIDED or not undecided:
        return condition
    is_default = bool(primary["default"] == branch)
    used = own[(own["role"] == SURROGATE) & (own["count"] > 0)] if len(own) > 1 else own[:0]
    if not len(used):
        return replace(condition, missing=is_default)
    if not surrogates:
        return condition
    fallback = Fallback(
        tuple(_surrogate(schema, tree.splits, split, branch) for split in used),
        otherwise=is_default and bool(used["count"].sum() < undecided),
    )
    return replace(condition, missing=True, fallbacks=(fallback,))


def branch_text(schema: Schema, tree: Tree, node: int, max_levels: int | None = None) -> str:
    """The label of the edge into `node`, such as "x < 2.5 or missing". Surrogates are left out."""
    if tree.parent[node] < 0:
        return "all rows"
    return branch_condition(schema, tree, node, surrogates=False).text(max_levels)


def _surrogate(schema: Schema, splits: Splits, split: np.void, branch: int) -> Surrogate:
    passing = split_condition(schema, splits, split, branch)
    if split["kind"] != LEVELS or split["level_count"] == len(passing.feature.levels):
        return Surrogate(passing)
    return Surrogate(passing, split_condition(schema, splits, split, 1 - branch).levels or ())
