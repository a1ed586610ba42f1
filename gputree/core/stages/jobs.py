"""Starting the search of every feature in some nodes, and choosing among what it finds.

A *grid* holds a FIND for each question and feature.
"""

import numpy as np

from gputree.core.compiling import stage
from gputree.core.gains import copy_find, gain, scope_of, sides
from gputree.core.keys import HIGHEST, LOWEST
from gputree.core.primitives import Worker, prefetch_row, team_largest, unsigned
from gputree.core.protocol import TIE
from gputree.core.stages.histogram import WHOLE_FEATURE, stretch_of
from gputree.core.sums import COUNT, Batch
from gputree.core.teams import SHEET_LANES

# A node to search.
QUESTION = np.dtype(
    [
        ("node", "i8"),
        ("begin", "i8"),
        ("end", "i8"),
        ("place", "i8"),  # of its histogram in the pool, if it has one
        ("skipped", "i8"),  # a feature to leave out, or NO_FEATURE
        ("least", "f8"),  # the gain that a split must exceed
    ]
)
NO_FEATURE = -1


def cap_of(questions: np.ndarray, caps: np.ndarray, at: int, feature: int) -> float:
    """`Scope.cap`, or 0 if the feature is not searched. `caps` is like the grid, or empty."""
    if len(caps):
        return caps[at, feature]
    return 0.0 if questions[at]["skipped"] == feature else np.inf


@stage("jobs", "grid", team=True, lanes=SHEET_LANES)
def open_jobs(
    item: int,
    worker: Worker,
    batch: Batch,
    questions: np.ndarray,
    caps: np.ndarray,
    n_levels: np.ndarray,
    first_feature: int,
    sheets_per_place: int,
    sheets: np.ndarray,
    jobs: np.ndarray,
    grid: np.ndarray,
) -> None:
    """An item is a cell of `jobs`, (questions, features from the first). Categories get cap 0.

    Its floor, and its gain in the grid, become the best gain at the end of a stretch.
    """
    at, offset = item // jobs.shape[1], item % jobs.shape[1]
    question, feature = questions[at], first_feature + offset
    cap = 0.0 if n_levels[feature] else cap_of(questions, caps, at, feature)
    index, best = question["place"] * sheets_per_place + offset, 0.0
    if cap:
        sheet, last = sheets[index], batch.n_bins[feature] - 1
        scope, step = scope_of(batch, question["node"], sheet[0], cap), stretch_of(last)
        following = sheets[min(index + 1, len(sheets) - 1)]
        for way in range(scope.ways):
            for end in range((worker.lane + 1) * step, last + step, worker.lanes * step):
                prefetch_row(following, end)
                upto = sheet[unsigned(min(end, last))]
                n_left, n_right = sides(scope, upto, way, COUNT)
                best = max(best, gain(scope, upto, way) * (min(n_left, n_right) >= scope.min_leaf))
        best = team_largest(worker, best)
    if worker.lane == 0:
        job = jobs[at, offset]
        job["node"], job["feature"], job["cap"], job["floor"] = question["node"], feature, cap, best
        job["origin"], job["sheet"] = at * grid.shape[1] + feature, index
        job["lowest"], job["highest"], job["shift"] = LOWEST, HIGHEST, WHOLE_FEATURE
        job["context"] = index
        if cap:
            grid[at, feature]["gain"] = best


def largest_below(worker: Worker, finds: np.ndarray, limit: float) -> float:
    largest = 0.0
    for feature in range(worker.lane, len(finds), worker.lanes):
        value = finds[unsigned(feature)]["gain"]
        largest = max(largest, value * (value < limit))
    return team_largest(worker, largest)


@stage("jobs", team=True, lanes=SHEET_LANES)
def raise_floors(
    item: int,
    worker: Worker,
    questions: np.ndarray,
    n_best: int,
    grid: np.ndarray,
    jobs: np.ndarray,
) -> None:
    """An item is a question. A cut matters only if its feature can be among the n best."""
    last_kept = np.inf
    for _ in range(n_best):
        last_kept = largest_below(worker, grid[item], last_kept)
    floor = max(last_kept, questions[item]["least"])
    for offset in range(worker.lane, jobs.shape[1], worker.lanes):
        job = jobs[item, unsigned(offset)]
        job["floor"] = job["cap"] if job["cap"] < np.inf else max(job["floor"], floor)


@stage("grid", "picks", team=True, lanes=SHEET_LANES)
def pick_features(
    item: int, worker: Worker, questions: np.ndarray, grid: np.ndarray, picks: np.ndarray
) -> None:
    """An item is a question. Pick the lowest feature that ties with the best, again and again.

    picks: PICK (questions, ranks), with NO_FEATURE once nothing gains enough.
    """
    finds, least = grid[item], questions[item]["least"]
    for rank in range(picks.shape[1]):
        enough, pick = largest_below(worker, finds, np.inf) * (1 - TIE), picks[item, rank]
        own = worker.lane
        while own < len(finds) and (finds[own]["gain"] < enough or finds[own]["gain"] <= least):
            own += worker.lanes
        if -team_largest(worker, -float(own)) == own:
            pick["node"], pick["rank"], pick["enough"] = questions[item]["node"], rank, enough
            pick["feature"] = own if own < len(finds) else NO_FEATURE
            if own < len(finds):
                copy_find(pick, finds[own])
                finds[own]["gain"] = 0.0
