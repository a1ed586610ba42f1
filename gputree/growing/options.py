"""From the public options to the grower's settings."""

from typing import Any

from gputree.arguments import check_choice, check_whole, checked_flag, checked_number
from gputree.core.inputs import MAX_ROWS
from gputree.core.protocol import SplitRules
from gputree.growing.grower import Growth


def split_rules(
    criterion: str, min_samples_leaf: int, missing: str, multiway: bool, exact: bool
) -> SplitRules:
    check_choice("criterion", criterion, ("squared_error", "sdr"))
    check_choice("missing", missing, ("learn", "surrogate"))
    check_whole("min_samples_leaf", min_samples_leaf, 1)
    return SplitRules(
        sdr=criterion == "sdr",
        min_leaf=min(int(min_samples_leaf), MAX_ROWS),
        learn_missing=missing == "learn",
        multiway=checked_flag("multiway", multiway),
        exact=checked_flag("exact", exact),
    )


def check_target_count(rules: SplitRules, n_targets: int) -> None:
    if rules.sdr and n_targets > 1:
        raise ValueError(f"criterion='sdr' takes one target, but y has {n_targets} columns.")


def growth_of(options: Any) -> Growth:
    """The settings in an object that has `RegressionTree`'s options as attributes."""
    rules = split_rules(
        options.criterion,
        options.min_samples_leaf,
        options.missing,
        options.multiway,
        options.exact,
    )
    check_whole("min_samples_split", options.min_samples_split, 1)
    check_whole("max_depth", options.max_depth, 0, optional=True)
    check_whole("max_leaf_nodes", options.max_leaf_nodes, 1, optional=True)
    check_whole("n_competitors", options.n_competitors, 0)
    check_whole("max_surrogates", options.max_surrogates, 0)
    return Growth(
        rules=rules,
        min_split=int(options.min_samples_split),
        max_depth=options.max_depth,
        max_leaves=options.max_leaf_nodes,
        min_relative_std=checked_number("min_relative_std", options.min_relative_std),
        n_competitors=int(options.n_competitors),
        max_surrogates=0 if rules.learn_missing else int(options.max_surrogates),
    )


def cp_of(cp: Any, growth: Growth) -> float:
    if not (isinstance(cp, str) and cp == "auto"):
        return checked_number("cp", cp)
    limited = growth.max_depth is not None or growth.max_leaves is not None
    return 0.0 if limited or growth.rules.sdr else 0.01
