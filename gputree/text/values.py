"""Names, labels, numbers and times as text."""

import datetime as dt
import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np

from gputree.core.tree import Tree
from gputree.tables.schema import Feature, Label

TICKS_PER_SECOND = {"us": 10**6, "ns": 10**9}
SECONDS_PER_DAY = 86_400

_CONFUSING_IN_A_LABEL = re.compile(r"""^['"]|[,;(){}]| (and|or) """)
_FIXED_OFFSET = re.compile(r"(?:UTC)?([+-])(\d\d):?(\d\d)")


def name_text(name: str) -> str:
    """As it is, unless it would be invisible or could move a terminal's cursor."""
    return name if name and name.isprintable() and name == name.strip() else repr(name)


def label_text(label: Label) -> str:
    """In Python's quotes wherever it could be taken for part of the condition around it."""
    if not isinstance(label, str):
        return str(label)
    return repr(label) if _CONFUSING_IN_A_LABEL.search(label) else name_text(label)


def listed(items: Sequence[str], total: int) -> str:
    """The first few of `total` items."""
    rest = total - len(items)
    return ", ".join([*items, f"... {rest:,} more"] if rest else items)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def decimal_text(value: Decimal) -> str:
    """Every digit, with an exponent only if the number is very large or very small."""
    digits = f"{value:f}" if -6 < value.adjusted() < 15 or not value else f"{value:e}"
    mantissa, mark, exponent = digits.partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + mark + exponent


def number_text(value: float, digits: int = 4) -> str:
    """Rounded to `digits` significant digits, but keeping every digit before the point."""
    if not math.isfinite(value):
        return str(value)
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:.0f}"
    return decimal_text(Decimal(f"{value + 0.0:.{digits}g}"))


def mean_digits(tree: Tree, digits: int = 4) -> int:
    """More than `digits` where the target is far from 0, so that 1e9 and 1e9 + 1 differ."""
    spread = math.sqrt(tree.sse[0] / tree.weight[0])
    size = float(np.abs(tree.value[0]).max())
    extra = int(math.log10(size) - math.log10(spread)) if 0 < spread < size else 0
    return min(digits + extra, 15)


def mean_formatter(tree: Tree, digits: int = 4) -> Callable[[float], str]:
    return partial(number_text, digits=mean_digits(tree, digits))


def value_text(feature: Feature, value: float | int) -> str:
    """A value that a feature can hold, with all its digits. It is not missing."""
    if feature.levels:
        return label_text(feature.levels[int(value)])
    if feature.unit:
        return time_text(feature, int(value), utc_offset(feature, int(value)))
    if isinstance(value, int) or not math.isfinite(value):
        return str(value)
    narrow = feature.dtype == "float32" and abs(value) < 1e38 and float(np.float32(value)) == value
    return decimal_text(Decimal(str(np.float32(value) if narrow else value)))


def utc_offset(feature: Feature, ticks: int) -> int:
    """The seconds by which the feature's clock is ahead of UTC then; 0 if that is not known."""
    if not (feature.time_zone and feature.unit):
        return 0
    if fixed := _FIXED_OFFSET.fullmatch(feature.time_zone):
        return int(f"{fixed[1]}1") * (int(fixed[2]) * 3600 + int(fixed[3]) * 60)
    try:
        seconds = ticks // TICKS_PER_SECOND[feature.unit]
        offset = dt.datetime.fromtimestamp(seconds, ZoneInfo(feature.time_zone)).utcoffset()
    except (KeyError, ValueError, OverflowError, OSError):
        return 0
    return round(offset.total_seconds() / 60) * 60 if offset else 0


def time_text(feature: Feature, ticks: int, offset: int) -> str:
    """A date, time or duration, without the trailing parts that are zero."""
    per_second = TICKS_PER_SECOND[feature.unit or "us"]
    is_duration = feature.kind == "duration"
    seconds, part = divmod(abs(ticks) if is_duration else ticks + offset * per_second, per_second)
    fraction = f".{part:0{len(str(per_second)) - 1}}".rstrip("0") if part else ""
    days, seconds = divmod(seconds, SECONDS_PER_DAY)
    hours, minutes, seconds = seconds // 3600, seconds // 60 % 60, seconds % 60
    if is_duration:
        parts = [f"{days} day{'s' * (days != 1)}", f"{hours} h", f"{minutes} min"]
        parts.append(f"{seconds}{fraction} s")
        return "-" * (ticks < 0) + (" ".join(p for p in parts if p[:2] != "0 ") or "0 s")
    clock = f"{hours:02}:{minutes:02}" + (f":{seconds:02}{fraction}" if seconds or part else "")
    if feature.kind == "time":
        return clock
    date = str(np.datetime64(days, "D"))
    if feature.time_zone:
        sign = "-" if offset < 0 else "+"
        return f"{date} {clock}{sign}{abs(offset) // 3600:02}:{abs(offset) // 60 % 60:02}"
    return date if clock == "00:00" else f"{date} {clock}"
