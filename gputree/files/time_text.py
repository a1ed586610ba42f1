"""Dates, times and durations as people write them."""

import datetime as dt
import re
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBER = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_SECOND = 10**9  # nanoseconds
_DAY = 86_400 * _SECOND
_EPOCH = dt.date(1970, 1, 1).toordinal()

# Two-digit years need slashes or a month's name: 1.2.10 is more likely a version.
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    r"|(?:\d\d?\.?[- ][A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d\d?),?[- ](?:\d{4}|\d\d)"
)
_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d)(?:[.,](\d{1,9}))?)?(?:\s?([AaPp])[Mm])?"
_ZONE = r"Z|UTC|GMT|[-+]\d\d(?::?\d\d)?"

# Both Python and Arrow run these.
MOMENT = rf"^({_DATE})(?:(?:T|,? +){_CLOCK} ?({_ZONE})?)?$"
SPAN = rf"^(-)?(?:(\d{{1,7}}) days?,? \+?)?{_CLOCK}$"
_MOMENT, _SPAN = re.compile(MOMENT, re.ASCII), re.compile(SPAN, re.ASCII)


class Moment(NamedTuple):
    nanoseconds: int  # since 1970, in UTC if zoned
    zoned: bool


def parse_moment(word: str, order: str) -> Moment | None:
    """A date with or without a time. `order` settles dates such as 01/02/2024."""
    if not (match := _MOMENT.match(word)):
        return None
    date, *clock, zone = match.groups()
    days = _days(date, order)
    since_midnight = _clock(*clock) if clock[0] else 0
    if days is None or since_midnight is None or since_midnight > _DAY:
        return None
    return Moment(days * _DAY + since_midnight - _offset(zone), zone is not None)


def parse_span(word: str) -> int | None:
    """A time of day or a duration, in nanoseconds."""
    if not (match := _SPAN.match(word)):
        return None
    minus, days, *clock = match.groups()
    rest, sign = _clock(*clock), -1 if minus else 1
    if rest is None:
        return None
    # Python and pandas write minus one hour as "-1 days +23:00:00".
    return sign * int(days) * _DAY + rest if days else sign * rest


def moment_array(moments: list[Moment]) -> pa.Array:
    counts = [moment.nanoseconds for moment in moments]
    zone = "UTC" if moments[0].zoned else None
    if not zone and not any(count % _DAY for count in counts):
        return pa.array([count // _DAY for count in counts], pa.date32())
    unit, counts = _in_unit(counts)
    return pa.array(counts, pa.timestamp(unit, zone))


def span_array(counts: list[int], durations: bool) -> pa.Array:
    durations = durations or not all(0 <= count < _DAY for count in counts)
    unit, counts = _in_unit(counts)
    return pa.array(counts, pa.duration(unit) if durations else pa.time64(unit))


def iso_timestamp_type(sample: pa.Array) -> pa.DataType | None:
    """What to cast to if these are ISO timestamps. That is quicker than parsing distinct words."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            kind = pa.timestamp("us", zone)
            counts = sample.cast(kind).cast(pa.int64()).to_pylist()
            if any(count and count * 1000 % _DAY for count in counts):  # or they may be dates
                return kind
    return None


def _in_unit(nanoseconds: list[int]) -> tuple[str, list[int]]:
    if any(count % 1000 for count in nanoseconds) and max(map(abs, nanoseconds)) < 2**63:
        return "ns", nanoseconds
    return "us", [count // 1000 for count in nanoseconds]


def _days(date: str, order: str) -> int | None:
    first, second, third = re.split(r"[-/., ]+", date.lower())
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (order == "mdy" and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as in strptime
    try:
        month_number = _MONTH_NUMBER.get(month) or int(month)
        return dt.date(century + int(year), month_number, int(day)).toordinal() - _EPOCH
    except ValueError:
        return None


def _clock(hour: str, minute: str, second: str, fraction: str, half: str) -> int | None:
    hours = int(hour)
    if hours > (12 if half else 10**9):
        return None
    if half:
        hours = hours % 12 + 12 * (half in "Pp")
    seconds = hours * 3600 + int(minute) * 60 + int(second or 0)
    return seconds * _SECOND + int((fraction or "").ljust(9, "0"))


def _offset(zone: str | None) -> int:
    if zone is None or zone.isalpha():
        return 0
    minutes = int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0)
    return (-1 if zone[0] == "-" else 1) * minutes * 60 * _SECOND
