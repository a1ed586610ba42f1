"""A model as a Graphviz graph."""

from collections.abc import Callable, Iterator
from typing import Any

from gputree.core.tree import Tree
from gputree.tables.schema import Schema
from gputree.text.conditions import branch_text
from gputree.text.values import mean_formatter, name_text

# A box or an edge lists no more than this, so that the graph stays legible.
MAX_TARGETS = 6
MAX_LEVELS = 12


def to_dot(model: Any) -> str:
    """DOT text with a box for each node and a condition on each edge."""
    lines = _tree_lines(model.schema, model.tree, _means_of(model.schema, model.tree))
    style = ['node [shape=box, fontname="Helvetica"];', 'edge [fontname="Helvetica"];']
    body = "".join(f"  {line}\n" for line in ["ordering=out;", *style, *lines])
    return f"digraph gputree {{\n{body}}}\n"


def _tree_lines(
    schema: Schema, tree: Tree, described: Callable[[int], list[str]], prefix: str = "n"
) -> Iterator[str]:
    for node in tree.depth_first():
        label = _quoted([f"node {node}, n = {tree.n_rows[node]:,}", *described(node)])
        style = ', style="rounded,filled", fillcolor="#e8f0fa"' if tree.is_leaf[node] else ""
        yield f"{prefix}{node} [label={label}{style}];"
        if node:
            label = _quoted([branch_text(schema, tree, node, MAX_LEVELS)])
            yield f"{prefix}{tree.parent[node]} -> {prefix}{node} [label={label}];"


def _means_of(schema: Schema, tree: Tree) -> Callable[[int], list[str]]:
    text = mean_formatter(tree)
    names = [name_text(name) for name in schema.targets[:MAX_TARGETS]]
    rest = len(schema.targets) - len(names)

    def means(node: int) -> list[str]:
        pairs = zip(names, tree.value[node].tolist(), strict=False)
        return [f"{name} = {text(mean)}" for name, mean in pairs] + [f"... {rest:,} more"] * (
            rest > 0
        )

    return means


def _quoted(lines: list[str]) -> str:
    """Graphviz reads backslash escapes and HTML entities even in a plain string."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in lines) + '"'
