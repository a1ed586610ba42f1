"""Groups of options. Those of a model have its Python names, and None leaves its default."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from gputree.files.options import ReadOptions

_BYTES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def _group(title: str) -> Parameter:
    return Parameter(name="*", group=Group.create_ordered(title))


type Out = Annotated[Path | None, Parameter(alias="-o")]


@_group("Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Options that take column names can be repeated, or given a list with commas.

    Parameters
    ----------
    target
        The column to predict. Several make a multivariate tree.
    features
        The columns to split on. By default all that have no other job.
    drop
        Columns to leave out.
    categorical
        Columns to treat as categories although they hold numbers.
    ordered
        An ordered category with its levels, as in "size=S,M,L".
    weights
        The column of row weights.
    responses
        A second file that holds the targets: all of its columns, or those in --target.
    key
        The column that names each row, and matches it with a row of --responses.
    hellinger
        Apply the Hellinger transform to the targets.
    """

    target: Annotated[tuple[str, ...], Parameter(alias="-t")] = ()
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()
    weights: str | None = None
    responses: Path | None = None
    key: str | None = None
    hellinger: bool = False


@_group("Splits")
@dataclass(frozen=True, kw_only=True)
class SplitOptions:
    """
    Parameters
    ----------
    criterion
        What a split reduces: squared error (the default) or standard deviation.
    min_samples_leaf
        The fewest rows in a leaf. Default 7.
    missing
        Learn a side for missing values (the default), or use rpart's surrogate splits.
    multiway
        Give each level of a category its own branch.
    exact
        Try every threshold (the default), or only the edges of 255 bins.
    """

    criterion: Literal["squared_error", "sdr"] | None = None
    min_samples_leaf: int | None = None
    missing: Literal["learn", "surrogate"] | None = None
    multiway: bool | None = None
    exact: Annotated[bool | None, Parameter(negative="--no-exact")] = None


@_group("Growth")
@dataclass(frozen=True, kw_only=True)
class GrowthOptions:
    """
    Parameters
    ----------
    cp
        The share of the total SSE that a leaf must remove. Default 0.01, or 0.0001 with --cv.
    min_samples_split
        The fewest rows in a node that splits. Default 20.
    max_depth
        The deepest level; the root is at 0.
    max_leaf_nodes
        Grow best-first to this many leaves.
    min_relative_std
        Do not split a node whose sd / |mean| is below this.
    max_surrogates
        Surrogates kept per node, with --missing surrogate. Default 5.
    n_competitors
        Runners-up kept per node. Default 0.
    """

    cp: float | None = None
    min_samples_split: int | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_relative_std: float | None = None
    max_surrogates: int | None = None
    n_competitors: int | None = None


@_group("Cross-validation")
@dataclass(frozen=True, kw_only=True)
class FoldOptions:
    """
    Parameters
    ----------
    cv
        Choose the size of the tree with this many folds; "loo" leaves one row out at a time.
    n_repeats
        How many times to draw the folds. Default 1.
    selection
        The smallest tree within a standard error of the best (the default), or the best.
    groups
        A column whose equal values stay in one fold, and on one side of --holdout.
    folds
        A column that gives each row's fold, in place of --cv.
    """

    cv: int | Literal["loo"] | None = None
    n_repeats: int | None = None
    selection: Literal["1se", "min"] | None = None
    groups: str | None = None
    folds: str | None = None


@_group("Model trees")
@dataclass(frozen=True, kw_only=True)
class ModelTreeOptions:
    """
    Parameters
    ----------
    n_committees
        How many model trees to average. Default 1.
    n_neighbors
        Correct each prediction with this many training rows, which the model then stores.
    max_rules
        The most leaves in a tree. Default 100.
    max_terms
        The most features that formulas draw on. Default 128.
    extrapolation
        How far a prediction may pass its leaf's range of targets, as a share. Default 0.05.
    """

    n_committees: int | None = None
    n_neighbors: int | None = None
    max_rules: int | None = None
    max_terms: int | None = None
    extrapolation: float | None = None


def byte_count(_: type, tokens: Any) -> int:
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)i?b?", tokens[0].value.lower())
    if not match:
        raise ValueError("Give a size such as 500MB or 8GB.")
    return int(float(match[1]) * _BYTES[match[2]])


@_group("Machine")
@dataclass(frozen=True, kw_only=True)
class MachineOptions:
    """
    Parameters
    ----------
    backend
        Where to work. By default on a GPU, if there is one and the table is large enough.
    n_jobs
        CPU threads. By default one per core.
    memory_limit
        The memory to use, such as 8GB; larger Parquet is read in batches. By default what is free.
    """

    backend: Literal["auto", "cuda", "cpu", "reference"] | None = None
    n_jobs: int | None = None
    memory_limit: Annotated[int | None, Parameter(converter=byte_count)] = None


@_group("Pruning")
@dataclass(frozen=True, kw_only=True)
class PruningOptions:
    """
    Parameters
    ----------
    cp
        Prune the saved tree at this cp first.
    n_leaves
        Prune it to the largest subtree with at most this many leaves.
    """

    cp: float | None = None
    n_leaves: int | None = None


type FileOptions = Annotated[ReadOptions, _group("Reading files")]

# Each group with nothing set.
COLUMNS = ColumnOptions()
SPLITTING = SplitOptions()
GROWTH = GrowthOptions()
FOLDING = FoldOptions()
LINEAR = ModelTreeOptions()
MACHINE = MachineOptions()
PRUNING = PruningOptions()
READING = ReadOptions()


def given(*groups: Any) -> dict[str, Any]:
    """The options that the user set, by their Python names."""
    return {k: value for group in groups for k, value in asdict(group).items() if value is not None}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
