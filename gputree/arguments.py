"""Checks on users' arguments, with messages that name them."""

from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_whole(name: str, value: Any, least: int, optional: bool = False) -> None:
    if optional and value is None:
        return
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        expected = f"{'None or ' if optional else ''}a whole number from {least} up"
        raise ValueError(f"{name} must be {expected}, not {value!r}.")


def checked_number(name: str, value: Any) -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) < inf:
        raise ValueError(f"{name} must be a number from 0 up, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def checked_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def plain_parameters(estimator: Any) -> dict[str, Any]:
    """An estimator's options as JSON can hold them. Folds, and random generators, become None."""
    given = estimator.get_params(deep=False)
    if not isinstance(given.get("cv", 0), Integral):
        given["cv"] = None
    return {name: json_ready(value) for name, value in given.items()}


def json_ready(value: Any) -> Any:
    """An argument as plain data. What has no plain form, such as a splitter, becomes None."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple | np.ndarray) and all(map(np.isscalar, value)):
        return [json_ready(item) for item in value]
    return None
