"""A reader of printed conditions that knows only what the manual says of them."""

import ast
import datetime as dt
import re

import pandas as pd

_LABEL = r"""(?:'[^']*'|"[^"]*"|[^,{}]+)"""


def passes(text, row, X):
    """Whether a row of X, as a dict, meets one printed condition."""
    text, *fallbacks = text.split(" (if missing: ")
    or_missing = text.endswith((" or missing", " is missing", " is anything"))
    name, holds = _test(text.removesuffix(" or missing"), X)
    if not pd.isna(row[name]):
        return holds(row[name])
    if fallbacks:
        return all(_falls_back(steps[:-1].split(", then "), row, X) for steps in fallbacks)
    return or_missing


def _falls_back(steps, row, X):
    for step in steps:
        if step == "yes":
            return True
        step, _, failing = step.partition(" rather than ")
        name, holds = _test(step, X)
        if pd.isna(row[name]):
            continue
        if holds(row[name]) or not failing or str(row[name]) in _labels(failing):
            return holds(row[name])
    return False


def _test(text, X):
    if match := re.fullmatch(r"(\w+) is (missing|not missing|anything)", text):
        return match[1], lambda _: match[2] != "missing"
    if match := re.fullmatch(r"(\w+) (?:in|=) (.*)", text):
        labels = _labels(match[2])
        return match[1], lambda value: str(value) in labels
    if match := re.fullmatch(r"(\w+) <= (\w+) <= (\w+)", text):
        rank = list(X[match[2]].cat.categories).index
        return match[2], lambda value: rank(match[1]) <= rank(value) <= rank(match[3])
    if match := re.fullmatch(r"(\w+) >= (.*)", text):
        return match[1], lambda value: value >= _like(value, match[2])
    low, name, high = re.fullmatch(r"(?:(.*) <= )?(\w+) < (.*)", text).groups()
    return (
        name,
        lambda value: (not low or _like(value, low) <= value) and value < _like(value, high),
    )


def _labels(text):
    found = re.findall(rf"({_LABEL})(?:, |$)", text.removeprefix("{").removesuffix("}"))
    return [ast.literal_eval(label) if label[0] in "'\"" else label for label in found]


def _like(value, text):
    readers = [
        (pd.Timestamp, pd.Timestamp),
        (dt.date, dt.date.fromisoformat),
        (dt.time, dt.time.fromisoformat),
        (pd.Timedelta, pd.Timedelta),
        (int, int),
    ]
    return next((read for kind, read in readers if isinstance(value, kind)), float)(text)
