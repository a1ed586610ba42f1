"""Weakest-link pruning of every tree in a batch, in one pass from the leaves up."""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.primitives import Worker

# Splits that are pruned together form a group, named after its top node.
GROUP = np.dtype([("fall", "f8"), ("leaves", "f8"), ("left", "i8"), ("right", "i8")], align=True)
NONE = -1


def meld(groups: np.ndarray, ratio: np.ndarray, a: int, b: int) -> int:
    """Join two skew heaps of groups, highest ratio on top."""
    top = last = NONE
    while a != NONE or b != NONE:
        if a == NONE or (b != NONE and ratio[b] > ratio[a]):
            a, b = b, a
        if last == NONE:
            top = a
        else:
            groups[last]["left"] = a
        if b == NONE:
            break
        last, a = a, groups[a]["right"]
        groups[last]["right"] = groups[last]["left"]
    return top


@stage("groups", "ratio")
def find_complexities(
    item: int,
    worker: Worker,
    n_children: np.ndarray,
    first_child: np.ndarray,
    groups: np.ndarray,
    ratio: np.ndarray,
) -> None:
    """The one item writes into the zeroed `ratio` the price per leaf at which each split goes.

    `groups` arrives holding each split's own fall in SSE. A split absorbs the best groups below
    it for as long as they raise its fall per added leaf.
    """
    for node in range(len(n_children) - 1, -1, -1):
        if n_children[node]:
            below = NONE
            for child in range(first_child[node], first_child[node] + n_children[node]):
                if n_children[child]:
                    below = meld(groups, ratio, below, child)
            fall, leaves = groups[node]["fall"], n_children[node] - 1.0
            while below != NONE and ratio[below] > fall / leaves:
                fall += groups[below]["fall"]
                leaves += groups[below]["leaves"]
                below = meld(groups, ratio, groups[below]["left"], groups[below]["right"])
            groups[node]["fall"], groups[node]["leaves"] = fall, leaves
            groups[node]["left"], groups[node]["right"] = below, NONE
            ratio[node] = fall / leaves
    for node in range(len(n_children)):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            ratio[child] = min(ratio[child], ratio[node])
