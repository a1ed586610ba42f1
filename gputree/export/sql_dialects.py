"""How each database spells columns and constants, so that it compares what `predict` does."""

import datetime as dt
import math
from decimal import Decimal

from gputree.export.questions import has_text_labels, has_wide_labels
from gputree.tables.schema import Feature, Label
from gputree.text.values import TICKS_PER_SECOND

_EPOCH = dt.datetime(1970, 1, 1)
_NO_DURATIONS = ("it holds durations", "Convert them to seconds")


class Dialect:
    """Standard SQL as DuckDB reads it. sqlglot translates this for the other databases."""

    double, least, greatest = "DOUBLE", "LEAST", "GREATEST"

    def __init__(self, title: str) -> None:
        self.title = title

    def refusal(self, feature: Feature, cause: str, remedy: str) -> ValueError:
        return ValueError(
            f"{self.title} cannot express column {feature.name!r}: {cause}. {remedy}."
        )

    def name_key(self, name: str) -> bytes:
        """Names with the same key are one column to the database."""
        return name.encode().lower()

    def column(self, feature: Feature) -> str:
        return '"' + feature.name.replace('"', '""') + '"'

    def number(self, value: float) -> str:
        """With an exponent, since otherwise it is read as a decimal, and rounded twice."""
        if math.isinf(value):
            return self.cast("'-Infinity'" if value < 0 else "'Infinity'")
        digits = repr(float(value))
        return digits if "e" in digits else f"{digits}e0"

    def cast(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"

    def clipped(self, value: str, low: float, high: float) -> str:
        return f"{self.least}({self.greatest}({value}, {self.number(low)}), {self.number(high)})"

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def as_double(self, feature: Feature) -> str:
        """A column of numbers, NULL where it is missing."""
        column = self.column(feature)
        if feature.dtype == "bool":
            column = f"CAST({column} AS INTEGER)"
        return self.without_nan(self.cast(column))

    def without_nan(self, value: str) -> str:
        return value

    def as_text(self, column: str) -> str:
        return column

    def value(self, feature: Feature) -> str:
        """A column in the type of its labels or numbers, NULL where it is missing."""
        if has_text_labels(feature, "SQL"):
            return self.as_text(self.column(feature))
        is_flag = feature.levels and all(type(label) is bool for label in feature.levels)
        if feature.unit or is_flag or has_wide_labels(feature):
            return self.column(feature)
        return self.as_double(feature)

    def label(self, feature: Feature, label: Label) -> str:
        if isinstance(label, str):
            if "\0" in label:
                raise self.refusal(feature, f"the label {label!r} holds a NUL", "Replace it")
            return self.text(label)
        if isinstance(label, bool):
            return str(label).upper()
        return self.integer(feature, label) if isinstance(label, int) else self.number(label)

    def integer(self, feature: Feature, value: int) -> str:
        return str(value)

    def operands(self, feature: Feature, threshold: float | int) -> tuple[str, str]:
        """The two sides of `value < threshold`."""
        if feature.unit:
            return self.time_operands(feature, int(threshold))
        if isinstance(threshold, int):
            return self.column(feature), self.integer(feature, threshold)
        return self.as_double(feature), self.number(threshold)

    def time_operands(self, feature: Feature, ticks: int) -> tuple[str, str]:
        self.refuse_nanoseconds(feature)
        if feature.kind == "duration":
            return self.column(feature), self.interval(feature, ticks)
        try:
            moment = _EPOCH + dt.timedelta(microseconds=ticks)
        except OverflowError:
            cause = "a threshold lies outside the years 1 to 9999"
            raise self.refusal(feature, cause, "Convert it to numbers") from None
        if feature.kind == "time":
            return self.column(feature), f"CAST('{moment.time()}' AS TIME)"
        if feature.time_zone:
            return self.column(feature), f"CAST('{moment}+00:00' AS TIMESTAMPTZ)"
        return self.column(feature), f"CAST('{moment}' AS TIMESTAMP)"

    def interval(self, feature: Feature, microseconds: int) -> str:
        raise self.refusal(feature, *_NO_DURATIONS)

    def ticks(self, feature: Feature) -> str:
        """A time as a count of its unit."""
        raise self.refusal(feature, "a formula uses its times as numbers", "Convert it to numbers")

    def refuse_nanoseconds(self, feature: Feature) -> None:
        if feature.unit == "ns":
            raise self.refusal(feature, "it counts nanoseconds", "Round it to microseconds")


class PostgresLike(Dialect):
    """What PostgreSQL and DuckDB share."""

    def without_nan(self, value: str) -> str:
        """NaN would sort above every number."""
        return f"NULLIF({value}, 'NaN')"

    def as_text(self, column: str) -> str:
        """An enum cannot be compared with a label that it lacks."""
        return f"CAST({column} AS TEXT)"

    def interval(self, feature: Feature, microseconds: int) -> str:
        seconds, part = divmod(abs(microseconds), 10**6)
        clock = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{part:06}"
        return f"CAST('{'-' * (microseconds < 0)}{clock}' AS INTERVAL)"


class Postgres(PostgresLike):
    double = "DOUBLE PRECISION"

    def name_key(self, name: str) -> bytes:
        return name.encode()[:63]

    def text(self, value: str) -> str:
        """A backslash in a plain string means what a server setting says."""
        return "E" * ("\\" in value) + super().text(value.replace("\\", "\\\\"))

    def ticks(self, feature: Feature) -> str:
        self.refuse_nanoseconds(feature)
        return f"EXTRACT(EPOCH FROM {self.column(feature)}) * 1000000"


class DuckDB(PostgresLike):
    def time_operands(self, feature: Feature, ticks: int) -> tuple[str, str]:
        if feature.unit == "ns":
            return self.ticks(feature), str(ticks)
        return super().time_operands(feature, ticks)

    def ticks(self, feature: Feature) -> str:
        if feature.kind != "datetime" or feature.time_zone:
            self.refuse_nanoseconds(feature)
        return f"epoch_{feature.unit}({self.column(feature)})"


class SQLite(Dialect):
    """It stores NaN as NULL, and has no types for times: they are ISO 8601 text."""

    double, least, greatest = "REAL", "min", "max"

    def column(self, feature: Feature) -> str:
        """A name in double quotes that matches no column would silently become a string."""
        return "`" + feature.name.replace("`", "``") + "`"

    def number(self, value: float) -> str:
        """SQLite can misread the shortest digits by one bit, and tiny numbers by more."""
        if math.isinf(value):
            return "-9e999" if value < 0 else "9e999"
        if 0 < abs(value) < 2.0**-300:
            return f"({self.number(value * 2.0**300)} / {self.number(2.0**300)})"
        if abs(value) > 2.0**300:
            return f"({self.number(value / 2.0**300)} * {self.number(2.0**300)})"
        digits = repr(float(value))
        return digits if Decimal(digits) == Decimal(float(value)) else f"{value:#.19g}"

    def integer(self, feature: Feature, value: int) -> str:
        if not -(2**63) <= value < 2**63:
            raise self.refusal(feature, f"{value} is beyond its integers", "Subtract an offset")
        return str(value)

    def time_operands(self, feature: Feature, ticks: int) -> tuple[str, str]:
        seconds, part = divmod(ticks, TICKS_PER_SECOND[feature.unit or "us"])
        if part:
            return self.ticks(feature), str(ticks)
        return self._seconds_and_nanoseconds(feature)[0], str(seconds)

    def ticks(self, feature: Feature) -> str:
        seconds, nanoseconds = self._seconds_and_nanoseconds(feature)
        per_second = TICKS_PER_SECOND[feature.unit or "us"]
        return f"{seconds} * {per_second} + {nanoseconds} / {10**9 // per_second}"

    def _seconds_and_nanoseconds(self, feature: Feature) -> tuple[str, str]:
        """Its date functions round to milliseconds, so the fraction is read apart."""
        if feature.kind == "duration":
            raise self.refusal(feature, *_NO_DURATIONS)
        text = "'1970-01-01 ' || " * (feature.kind == "time") + self.column(feature)
        whole = f"substr({text}, 1, 19) || ltrim(substr({text}, 20), '.0123456789')"
        return (
            f"CAST(strftime('%s', {whole}) AS INTEGER)",
            f"CAST(round(('0' || substr({text}, 20)) * 1e9) AS INTEGER)",
        )


_POSTGRES = Postgres("PostgreSQL")
NATIVE = {
    "sqlite": SQLite("SQLite"),
    "duckdb": DuckDB("DuckDB"),
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
}
