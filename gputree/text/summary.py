"""A whole model on a page or two."""

from collections.abc import Iterator, Sequence

import numpy as np

from gputree.arguments import check_whole
from gputree.core.splits import PRIMARY
from gputree.models.model import Model
from gputree.models.model_tree import ModelTreeModel
from gputree.text.conditions import branch_text
from gputree.text.formula_summary import formula_summary
from gputree.text.means import means_formatter
from gputree.text.nodes import is_weighted, splits
from gputree.text.outline import leaves_under, nodes_down_to, shown_depth
from gputree.text.overview import cp_text, current_row, heading, marked_rows, ranked_importances
from gputree.text.printed import Text, aligned
from gputree.text.values import counted, mean_formatter, name_text, number_text

_MAX_CP_ROWS = 20
_MAX_IMPORTANCES = 20
_MAX_LEVELS = 8
_MAX_INDENT = 24


def summary(
    model: Model | ModelTreeModel,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = 64,
    details: int | None = 15,
    digits: int = 4,
) -> Text:
    """The size and fit, the cp table, the importances, the tree, and the splits in detail.

    max_depth: the depth to which the tree is printed.
    max_leaves: without `max_depth`, print as deep as this many ends allow. None prints everything:
        every node, every level of a category and every row of the cp table.
    details: how many nodes, from the top, list their competitors and surrogates. None is all.
    digits: significant digits of means and errors.

    A model tree lists its rules instead, all of them if `max_leaves` is None.
    """
    check_whole("details", details, 0, optional=True)
    check_whole("digits", digits, 1)
    depth = shown_depth(model.tree, max_depth, max_leaves)
    brief = max_leaves is not None
    if isinstance(model, ModelTreeModel):
        return formula_summary(model, brief, digits)
    max_levels = _MAX_LEVELS if brief else None
    sections = [
        heading(model, digits),
        _cp_table_lines(model, digits, _MAX_CP_ROWS if brief else None),
        _importance_lines(model, _MAX_IMPORTANCES if brief else None),
        _tree_lines(model, depth, digits, max_levels),
        list(_detail_lines(model, depth, details, digits, max_levels)),
    ]
    return Text("\n\n".join("\n".join(lines) for lines in sections if lines))


def _cp_table_lines(model: Model, digits: int, max_rows: int | None) -> list[str]:
    """A long table keeps its first rows, its last, and those around the marked ones."""
    table = model.cp_table
    marks = {current_row(model): ["this tree"]}
    for mark, row in marked_rows(model).items():
        marks.setdefault(row, []).append(mark)
    rows: Sequence[int] = range(table.n_rows)
    if max_rows is not None and table.n_rows > max_rows:
        near = {row + step for row in marks for step in (-1, 0, 1)}
        rows = [row for row in sorted({*range(max_rows // 2), *near, rows[-1]}) if row in rows]
    columns = {name: _numbers(values[rows], digits) for name, values in table.items()}
    columns["cp"] = [cp_text(model, row, digits) for row in rows]
    columns[""] = ["<- " + ", ".join(marks[row]) if row in marks else "" for row in rows]
    header, *body = aligned(columns, left=[""])
    lines = ["Pruning (errors are relative to the root's)", header]
    for line, gap in zip(body, (np.diff(rows, prepend=-1) - 1).tolist(), strict=True):
        lines += [f"  ... {counted(gap, 'row')}", line] if gap else [line]
    return lines


def _tree_lines(model: Model, depth: int, digits: int, max_levels: int | None) -> list[str]:
    """One line per node down to `depth`, indented under its parent."""
    schema, tree = model.schema, model.tree
    shown, under = nodes_down_to(tree, depth), leaves_under(tree)

    def described(node: int) -> str:
        level = int(tree.depth[node])
        indent = "  " * min(level, _MAX_INDENT) + f"(depth {level}) " * (level > _MAX_INDENT)
        end = " *" if under[node] == 1 else f" ... {under[node]:,} leaves" * (level == depth)
        return indent + branch_text(schema, tree, node, max_levels) + end

    columns = {"node": [str(node) for node in shown], "n": _numbers(tree.n_rows[shown], digits)}
    if is_weighted(tree):
        columns["weight"] = _numbers(tree.weight[shown], digits)
    if len(schema.targets) == 1:
        columns["mean"] = list(map(mean_formatter(tree, digits), tree.value[shown, 0]))
    columns["sse"] = _numbers(tree.sse[shown], digits)
    columns["condition"] = list(map(described, shown))
    if len(schema.targets) > 1:
        columns["means"] = list(map(means_formatter(schema, tree, digits), tree.value[shown]))
    lines = ["Tree (* marks a leaf)", *aligned(columns, left=["condition", "means"])]
    if len(shown) < tree.n_nodes:
        lines.append(
            f"Cut at depth {depth} of {tree.depth[-1]}: {len(shown):,} of {tree.n_nodes:,} nodes. "
            "Raise max_depth to see more."
        )
    return lines


def _importance_lines(model: Model, limit: int | None) -> list[str]:
    names, shares = ranked_importances(model)
    if not names:
        return []
    columns = {
        "share": [f"{share:.1%}" for share in shares[:limit]],
        "feature": [name_text(name) for name in names[:limit]],
    }
    lines = ["Importance", *aligned(columns, left=["feature"])[1:]]
    if rest := len(names) - len(columns["feature"]):
        lines.append(f"  ... {counted(rest, 'more feature')}")
    return lines


def _detail_lines(
    model: Model, depth: int, limit: int | None, digits: int, max_levels: int | None
) -> Iterator[str]:
    tree = model.tree
    inner = np.flatnonzero(~tree.is_leaf & (tree.depth < depth))
    if not len(inner[:limit]):
        return
    tables = [splits(model, node, max_levels) for node in inner[:limit]]
    columns: dict[str, list[str]] = {"node": [], "split": []}
    for node, table in zip(inner, tables, strict=False):
        columns["node"] += [str(node)] + [""] * (table.n_rows - 1)
        columns["split"] += list(table["role"])
    for name in ("improve", "agree", "adj", "count"):
        values = np.concatenate([table[name] for table in tables])
        if not np.isnan(values).all():
            columns[name] = _numbers(values, digits)
    columns["to the first child"] = [text for table in tables for text in table["condition"]]
    if (tree.splits.table["role"] == PRIMARY).all():
        del columns["split"]
    yield "Splits"
    yield from aligned(columns, left=["split", "to the first child"])
    if rest := int((~tree.is_leaf).sum()) - len(tables):
        yield f"  ... {counted(rest, 'more node')}: see splits(node)"


def _numbers(values: np.ndarray, digits: int) -> list[str]:
    if values.dtype.kind != "f":
        return [str(value) for value in values]
    return ["" if np.isnan(value) else number_text(value, digits) for value in values]
