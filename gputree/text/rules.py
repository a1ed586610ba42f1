"""One rule per leaf."""

from collections.abc import Iterable
from dataclasses import dataclass

from gputree.models.model import Model
from gputree.models.model_tree import ModelTreeModel
from gputree.text.conditions import Condition
from gputree.text.formula_rules import FormulaRule, formula_rules
from gputree.text.formula_summary import terms_text
from gputree.text.means import means_formatter, plain_means
from gputree.text.paths import leaf_conditions
from gputree.text.printed import Printed
from gputree.text.values import counted

_SHOWN_RULES = 40


@dataclass(frozen=True, repr=False)
class Rule(Printed):
    """The training rows of leaf `node` meet all of `conditions`, and no other training row does.

    value: the prediction, a tuple for many targets. `outcome` is the same in words.
    """

    node: int
    conditions: tuple[Condition, ...]
    n: int
    value: float | tuple[float, ...]
    outcome: str

    def __str__(self) -> str:
        lines = [f"Leaf {self.node}, {counted(self.n, 'row')}: {self.outcome}"]
        lines += [f"  {'and' if i else ' if'} {each}" for i, each in enumerate(self.conditions)]
        return "\n".join(lines)


class Rules(Printed, list[Rule | FormulaRule]):
    """A list of rules. `print` shows them all, and a prompt only the first few of a long list."""

    notes: tuple[str, ...] = ()  # what it takes to apply them

    def __str__(self) -> str:
        return _joined([*self, *self.notes])

    def __repr__(self) -> str:
        if len(self) <= _SHOWN_RULES:
            return str(self)
        rest = counted(len(self) - _SHOWN_RULES, "more rule")
        return _joined([*self[:_SHOWN_RULES], f"... {rest}: print() shows them all"])


def rules(model: Model | ModelTreeModel) -> Rules:
    """From the leftmost leaf to the rightmost."""
    if isinstance(model, ModelTreeModel):
        found = Rules(formula_rules(model))
        found.notes = tuple(filter(None, [terms_text(model)]))
        return found
    schema, tree = model.schema, model.tree
    outcome = means_formatter(schema, tree, max_targets=None)
    found = Rules()
    for leaf, conditions in leaf_conditions(schema, tree):
        means = tree.value[leaf]
        value = plain_means(schema, means)
        found.append(Rule(leaf, conditions, int(tree.n_rows[leaf]), value, outcome(means)))
    return found


def _joined(paragraphs: Iterable[object]) -> str:
    return "\n\n".join(map(str, paragraphs))
