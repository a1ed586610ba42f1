"""A feature along an axis, in its own units."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from gputree.plots.style import LITERAL, shortened
from gputree.tables.schema import Feature
from gputree.text.values import (
    SECONDS_PER_DAY,
    TICKS_PER_SECOND,
    label_text,
    name_text,
    time_text,
    utc_offset,
)

_MAX_TICKS = 40
_DURATION_UNITS = {"days": SECONDS_PER_DAY, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(frozen=True)
class Scale:
    """Turns encoded values, which run to about `largest`, into places on an axis.

    order: a category's level numbers from left to right.
    """

    feature: Feature
    largest: float
    order: Sequence[int] = ()

    def place(self, values: Any) -> np.ndarray:
        """For numbers and times. A level's place is its position in `order`."""
        values = np.asarray(values, float)
        if not self.feature.unit:
            return values
        seconds = values / TICKS_PER_SECOND[self.feature.unit]
        if self.feature.kind.startswith("date"):
            return seconds / SECONDS_PER_DAY + dates.date2num(np.datetime64("1970-01-01"))
        return seconds / _DURATION_UNITS[self._unit]

    def label(self, axis: Axis) -> None:
        feature, name = self.feature, shortened(name_text(self.feature.name), 48)
        if feature.levels:
            self._label_levels(axis)
        elif feature.kind == "duration":
            name += f" ({self._unit})"
        elif feature.kind == "time":
            per_hour = 3600 * TICKS_PER_SECOND[feature.unit or "us"]
            axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 2.5, 5, 10]))
            axis.set_major_formatter(
                FuncFormatter(lambda hours, _: time_text(feature, round(hours * per_hour), 0))
            )
        elif feature.unit:
            offset = utc_offset(feature, int(self.largest))
            zone = timezone(timedelta(seconds=offset)) if offset else UTC
            locator = dates.AutoDateLocator(zone)
            axis.set_major_locator(locator)
            axis.set_major_formatter(dates.ConciseDateFormatter(locator, zone))
            name += f" ({zone})" * bool(feature.time_zone)
        axis.set_label_text(name, **LITERAL)

    @property
    def _unit(self) -> str:
        if self.feature.kind == "time":
            return "hours"
        seconds = abs(self.largest) / TICKS_PER_SECOND[self.feature.unit or "us"]
        return next(
            (name for name, size in _DURATION_UNITS.items() if seconds > 3 * size), "seconds"
        )

    def _label_levels(self, axis: Axis) -> None:
        places = range(0, len(self.order), -(-len(self.order) // _MAX_TICKS))
        labels = [shortened(label_text(self.feature.levels[self.order[at]]), 20) for at in places]
        crowded = isinstance(axis, XAxis) and len(labels) * max(map(len, labels)) > 60
        style: dict[str, Any] = {"rotation": 90 * crowded, "fontsize": 7 if len(labels) > 20 else 9}
        axis.set_ticks(places, labels, **style, **LITERAL)
