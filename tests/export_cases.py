"""Models whose exports are easy to get wrong, each with a table of awkward rows to score."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa

from gputree import ModelTree, RegressionTree
from gputree.core.splits import SPLIT, SURROGATE, UNDECIDED, Splits, exact_value
from gputree.core.tree import Tree
from gputree.linear.parts import Committee, Errors, Member, Terms
from gputree.models.model_tree import ModelTreeModel
from gputree.tables.encoding import encode_features
from gputree.tables.numbers import as_floats
from gputree.tables.schema import Feature

N = 240
DAY = 86_400 * 10**6
AWKWARD = [
    "it's",
    'a "b"',
    "back\\slash\\",
    "<b>&amp;",
    "=1+1",
    "`q`",
    "; --",
    "%s",
    "\\N",
    "né\n2",
]


def labelled(labels, ordered=False):
    def make(codes):
        numbers = pa.array(codes % len(labels), pa.int32())
        return pa.DictionaryArray.from_arrays(numbers, labels, ordered=ordered)

    return make


def counted(kind, step, start=0):
    return lambda codes: pa.array(start + step * codes).cast(kind)


# Each makes a column from whole numbers 0 to 39.
MAKERS = {
    "float64": lambda codes: pa.array((codes - 20) / 7),
    "float32": lambda codes: pa.array((codes / 10).astype("f4")),
    "extreme": lambda codes: pa.array(
        np.r_[-np.inf, np.geomspace(1e-320, 1e307, 38), np.inf][codes]
    ),
    "int": counted(pa.int32(), 3, -50),
    "wide": counted(pa.int64(), 1, 2**60 - 20),
    "wide_negative": counted(pa.int64(), 3, -(2**62) - 60),
    "unsigned": lambda codes: pa.array(np.uint64(2**63 - 20) + codes.astype("u8")),
    "flag": lambda codes: pa.array(codes > 15),
    "text": labelled(AWKWARD),
    "ordered": labelled(["none", "low", "mid", "high", "all"], ordered=True),
    "numbered": labelled([0, 0.1, 2, 7.25, -3]),
    "wide_labels": labelled([2**60 + k for k in range(5)]),
    "date": lambda codes: pa.array((codes * 3 - 40).astype("M8[D]")),
    "datetime": counted(pa.timestamp("us"), 333_333, -5_000_000),
    "zoned": counted(pa.timestamp("us", "America/New_York"), DAY // 48, 1_699_135_200 * 10**6),
    "nanoseconds": counted(pa.timestamp("ns"), 77, 1_700_000_000 * 10**9 - 1000),
    "time": counted(pa.time64("us"), DAY // 41),
    "duration": counted(pa.duration("us"), DAY // 7, -3 * DAY),
}
COMMON = [name for name in MAKERS if name not in ("unsigned", "nanoseconds", "duration")]


def with_nulls(column, rng, share):
    rows = pa.array(np.arange(len(column)), mask=rng.random(len(column)) < share)
    return column.take(rows)


def training_table(kinds, seed, gaps):
    """Columns that resemble each other, so that they make good surrogates, and a rough target."""
    rng = np.random.default_rng(seed)
    shared = rng.integers(40, size=N)
    columns = {}
    for kind in kinds:
        codes = np.where(rng.random(N) < 0.6, shared, rng.integers(40, size=N))
        columns[kind] = with_nulls(MAKERS[kind](codes), rng, gaps * (kind != "unsigned"))
    return pa.table(columns), rng.normal(size=40)[shared] + rng.normal(size=N)


def awkward_rows(model, table, n_rows=600):
    """Training values shuffled with nulls, unseen levels, and values on and beside thresholds."""
    rng = np.random.default_rng(0)
    splits, columns = model.tree.splits.table, {}
    for number, feature in enumerate(model.schema.features):
        column = table[feature.name].combine_chunks()
        cuts = [exact_value(s) for s in splits[splits["feature"] == number]]
        cuts = [cut for cut in cuts if math.isfinite(cut)]
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
            extra = pa.array(["new" if column.type == pa.string() else 99] * 20, column.type)
        elif pa.types.is_floating(column.type):
            with np.errstate(over="ignore"):
                on = np.array(cuts, f"f{column.type.byte_width}")
                beside = [np.nextafter(on, on.dtype.type(side)) for side in (-np.inf, np.inf)]
            special = np.array([np.nan, np.inf, -np.inf, -0.0] * 10, on.dtype)
            extra = pa.array(np.concatenate([on, *beside, special]))
        else:
            step = DAY if feature.kind == "date" else 1
            near = [math.floor(cut) // step + shift for cut in cuts for shift in (-1, 0, 1)]
            whole = f"{'u' * (feature.dtype == 'uint64')}int{max(column.type.bit_width, 8)}"
            extra = pa.array(near, whole).cast(column.type)
        pool = pa.concat_arrays([column, extra, extra])
        drawn = pool.take(rng.integers(len(pool), size=n_rows))
        columns[feature.name] = with_nulls(drawn, rng, 0.15 * (feature.dtype != "uint64"))
    return pa.table(columns)


def fitted(kinds, seed=0, gaps=0.15, n_targets=0, names=None, **options):
    table, y = training_table(kinds, seed, gaps)
    table = table.rename_columns(names or kinds)
    if n_targets:
        y = y[:, None] ** np.arange(1, n_targets + 1)
    options = {"cp": 0, "min_samples_split": 4, "min_samples_leaf": 2} | options
    model = RegressionTree(**options).fit(table, y).model_
    return model, awkward_rows(model, table)


def built(n_children, thresholds, values):
    """A model of the one feature "x", with any shape of tree."""
    n_children = np.array(n_children, np.int32)
    table = np.zeros(len(thresholds), SPLIT)
    table["node"], table["n_branches"], table["missing"] = np.flatnonzero(n_children), 2, UNDECIDED
    table["threshold"] = table["high"] = thresholds
    table["low"], table["default"] = np.nextafter(thresholds, -np.inf), 1
    ones = np.ones(len(n_children))
    tree = Tree(n_children, ones.astype(int), ones, values[:, None], ones, ones, Splits(table))
    rows = pa.table({"x": thresholds})
    model = replace(RegressionTree().fit(rows, ones[: len(rows)]).model_, grown=tree)
    return model, pa.concat_tables([rows, awkward_rows(model, rows, 200)])


def chain(depth):
    """Each split takes off the lowest or the highest value that is left, by turns."""
    turns = np.arange(depth)
    pairs = np.where(turns[:-1, None] % 2, [2, 0], [0, 2])
    thresholds = np.where(turns % 2, depth - turns // 2, turns // 2 + 1) / 10
    return built([2, *pairs.ravel(), 0, 0], thresholds, np.arange(2 * depth + 1) / 3)


def balanced(depth):
    """Thresholds and leaves of every size, which also tests how a database reads numbers."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=2 ** (depth + 1) - 1)
    numbers[::2] *= 10.0 ** rng.integers(-320, 308, 2**depth)
    cuts = np.sort(numbers[: 2**depth])
    order = [np.arange(2**d, 2**depth, 2 ** (d + 1)) for d in reversed(range(depth))]
    return built([2] * (2**depth - 1) + [0] * 2**depth, cuts[np.concatenate(order)], numbers)


def bushy_times():
    """The most deeply nested SQL: a bushy tree of times, each split with a surrogate."""
    model, _ = balanced(9)
    table = model.tree.splits.table.repeat(2)
    ranks = model.tree.splits.table["threshold"].argsort().argsort().repeat(2)
    table["threshold"] = table["high"] = (ranks + 1) * 100_000_001
    table["low"] = table["high"] - 1
    table["role"][1::2], table["feature"][1::2] = SURROGATE, 1
    features = tuple(Feature(name, "time", unit="us") for name in ("start", "end"))
    schema, tree = (
        replace(model.schema, features=features),
        replace(model.tree, splits=Splits(table)),
    )
    model = replace(model, schema=schema, grown=tree)
    times = MAKERS["time"](np.arange(40))
    return model, awkward_rows(model, pa.table({"start": times, "end": times}))


def with_formulas(model, rows, n_members=1):
    """A model tree on a regression tree's splits, with every feature in random formulas."""
    rng, columns = np.random.default_rng(0), encode_features(rows, model.schema)
    numbers = np.array([as_floats(columns.column(j)) for j in range(columns.n_features)])
    finite = np.where(np.isfinite(numbers), numbers, np.nan)
    low, fill, high = np.nanquantile(finite, [0.1, 0.4, 0.9], axis=1)
    effects = tuple(rng.normal(size=len(feature.levels)) for feature in model.schema.features)
    size = np.maximum(np.maximum(abs(low), abs(high)), 1)

    def member(tree):
        slopes = rng.normal(size=(tree.n_nodes, len(size))) / size
        slopes[rng.random(slopes.shape) < 0.3] = 0
        means, limit = tree.value[:, 0], 2 * np.sqrt(len(size))
        return Member(tree, means, slopes, means - limit, means + limit, *[means] * 3, slopes)

    trees = [model.tree.subtree(model.tree.depth < 9 - 3 * k) for k in range(n_members)]
    limit = 3.0 if n_members > 1 else 1e308
    committee = Committee(Terms(fill, low, high, effects), tuple(map(member, trees)), -limit, limit)
    return ModelTreeModel(schema=model.schema, committee=committee, errors=Errors(0, 0, 0, 0)), rows


def model_tree(**options):
    """A fit in which the slopes change with the flag, so that it has both splits and terms."""
    table, noise = training_table(["flag", "float32", "int", "text", "date"], seed=3, gaps=0.05)
    flag, x, k = (table[name].cast("f8").fill_null(0).to_numpy() for name in table.column_names[:3])
    y = np.where(flag, 20 * x, 50 - k) + noise
    model = ModelTree(**options).fit(table, y).model_
    assert model.tree.n_leaves > 1 and model.committee.members[0].coefficients.any()
    return model, awkward_rows(model, table)


CASES = {
    **{kind: lambda kind=kind: fitted([kind]) for kind in MAKERS},
    "mixed": lambda: fitted(COMMON),
    "no_gaps_at_fit": lambda: fitted(COMMON, seed=1, gaps=0),
    "surrogates": lambda: fitted(COMMON, seed=2, missing="surrogate", n_competitors=2),
    "multiway": lambda: fitted(["text", "numbered", "flag", "float64"], multiway=True),
    "multiway_surrogates": lambda: fitted(COMMON, multiway=True, missing="surrogate"),
    "many_targets": lambda: fitted(["text", "float64", "ordered"], n_targets=3),
    "awkward_names": lambda: fitted(COMMON[:12], names=[*AWKWARD, "prediction", "_1"], max_depth=7),
    "root_only": lambda: fitted(["text", "int"], max_depth=0),
    "50_deep": lambda: chain(50),
    "1499_deep": lambda: chain(1499),
    "bushy": lambda: balanced(10),
    "bushy_times": bushy_times,
    "model_tree": model_tree,
    "model_trees": lambda: model_tree(n_committees=3),
    "formulas": lambda: with_formulas(*fitted([k for k in COMMON if k != "extreme"], max_depth=4)),
    "committee": lambda: with_formulas(*fitted(["text", "float32", "date", "flag"]), n_members=4),
    "bushy_committee": lambda: with_formulas(*bushy_times(), n_members=2),
    **{
        f"formulas_{kind}": lambda kind=kind: with_formulas(*fitted([kind], max_depth=1))
        for kind in ("unsigned", "nanoseconds", "duration")
    },
}


@cache
def case(name):
    """The model, the rows, and the model's predictions as (rows, targets)."""
    model, rows = CASES[name]()
    return model, rows, model.predict(rows).reshape(len(rows), -1)
