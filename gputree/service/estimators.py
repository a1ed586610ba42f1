"""The estimators that a server fits."""

from typing import Any

import gputree

ESTIMATORS = ("RegressionTree", "RegressionTreeCV", "ModelTree")

# These were settled when the table was made, or only matter where the model is used.
NOT_OF_A_FIT = ("backend", "n_jobs", "memory_limit", "categorical_features", "verbose")


def estimator_class(name: str) -> Any:
    if name not in ESTIMATORS:
        raise ValueError(f"A server fits {', '.join(ESTIMATORS)}, but not {name!r}.")
    return getattr(gputree, name)


def checked_estimator(name: str, parameters: dict[str, Any], grouped: bool) -> Any:
    estimator = estimator_class(name)()
    known = [key for key in estimator.get_params() if key not in NOT_OF_A_FIT]
    for key in parameters:
        if key not in known:
            raise ValueError(f"A fit of {name} takes {', '.join(known)}, but not {key!r}.")
    if grouped and "cv" not in known:
        raise ValueError(f"groups are for cross-validation, which {name} does not do.")
    estimator.set_params(**parameters).check_options()
    return estimator
