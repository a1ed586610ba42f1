"""gputree show"""

from pathlib import Path
from typing import Any

from gputree.cli import options as defaults
from gputree.cli.options import Out, PruningOptions
from gputree.cli.paths import check_paths


def show(
    model: Path,
    /,
    *,
    rules: bool = False,
    nodes: bool = False,
    splits: int | None = None,
    discriminants: bool = False,
    max_depth: int | None = None,
    full: bool = False,
    out: Out = None,
    pruning: PruningOptions = defaults.PRUNING,
) -> None:
    """Print a saved model, or prune it.

    Parameters
    ----------
    model
        A file from gputree fit --out.
    rules
        Print a rule for each leaf instead of the summary.
    nodes
        Print the table of nodes.
    splits
        Print this node's split, with its competitors and surrogates.
    discriminants
        Print each target's share of what each split explains.
    max_depth
        Print the tree down to this depth.
    full
        Shorten nothing in the summary.
    out
        Save the pruned model in this file.
    """
    check_paths([model], out=out)

    from gputree.cli.saved import open_model
    from gputree.ecology import discriminant_species
    from gputree.models.storage import save_model
    from gputree.text import nodes as node_tables
    from gputree.text.rules import rules as rules_of
    from gputree.text.summary import summary

    fitted = open_model(model, pruning)
    sections = []
    if rules:
        sections.append(str(rules_of(fitted)))
    if nodes:
        sections.append(node_tables.nodes(fitted).to_text())
    if splits is not None:
        sections.append(node_tables.splits(fitted, splits).to_text())
    if discriminants:
        sections.append(discriminant_species(fitted).to_text())
    if not sections:
        limits: dict[str, Any] = {"max_leaves": None, "details": None} if full else {}
        sections.append(summary(fitted, max_depth=max_depth, **limits))
    if out:
        save_model(fitted, out)
    print(*sections, sep="\n\n")
