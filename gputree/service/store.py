"""The tables that a server holds."""

import sys
import time
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

from gputree.backends import Placement, cuda_problem, host_device, open_backend
from gputree.core.inputs import Targets
from gputree.engine.memory import resident_bytes
from gputree.growing.grower import Progress
from gputree.models.fitted import FittedModel, Notation
from gputree.models.stored_parts import schema_description
from gputree.search.prepared import Prepared
from gputree.service.errors import ServerError
from gputree.service.identity import gone, new_id
from gputree.service.ledger import Ledger
from gputree.service.payloads import Encoded, NamedTargets
from gputree.service.settings import Settings


@dataclass
class Resident:
    table: Prepared
    name: str | None
    notation: Notation
    id: str = field(default_factory=new_id)
    last_used: float = field(default_factory=time.monotonic)

    def fit(self, estimator: Any, progress: Progress, **extra: Any) -> FittedModel:
        model = estimator.fit_prepared(self.table, progress, **extra)
        return replace(model, notation=self.notation)

    def summary(self) -> dict[str, Any]:
        backend = self.table.backend
        return {
            "id": self.id,
            "name": self.name,
            "n_rows": backend.columns.n_rows,
            "n_features": backend.columns.n_features,
            "n_usable_rows": backend.targets.n_usable,
            "backend": backend.name,
        }

    def description(self) -> dict[str, Any]:
        return self.summary() | {"schema": schema_description(self.table.schema)}


class TableStore:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._limits, self._placement, self._ledger = settings.limits, settings.placement, ledger
        self._tables: dict[str, Resident] = {}
        self._lock = Lock()

    def all(self) -> list[Resident]:
        with self._lock:
            return list(self._tables.values())

    def find(self, key: str) -> Resident:
        """By id or by name."""
        found = self._tables.get(key) or next((t for t in self.all() if t.name == key), None)
        if found is None:
            causes = f"it was deleted, or left unused for {self._limits.idle_seconds:,} seconds"
            raise gone("table", key, causes, "Upload it again.")
        found.last_used = time.monotonic()
        return found

    def check_room(self, name: str | None) -> None:
        """Refuse, before anything is read, a table that could not be kept."""
        with self._lock:
            self._check_room(name)

    def add(
        self, table: Encoded, name: str | None, asked: Placement, notation: Notation
    ) -> Resident:
        schema, columns, targets = table
        placement = self._granted(asked)
        labels = sum(sys.getsizeof(label) + 8 for f in schema.features for label in f.levels)
        size = columns.nbytes + resident_bytes(host_device(), columns) + labels
        self._ledger.charge(columns, size, "The table")
        self._charge(targets)
        prepared = Prepared(schema, open_backend(columns, targets, placement))
        return self._keep(Resident(prepared, name, notation))

    def add_targets(self, source: Resident, y: NamedTargets, name: str | None) -> Resident:
        """A table that shares the features and the bins of `source`."""
        self._charge(y.targets)
        return self._keep(Resident(source.table.with_encoded_target(*y), name, source.notation))

    def delete(self, key: str) -> None:
        self._drop(self.find(key))

    def expire(self) -> None:
        """Unnamed tables are those of clients, which may vanish without a word."""
        oldest = time.monotonic() - self._limits.idle_seconds
        for resident in self.all():
            if resident.name is None and resident.last_used < oldest:
                self._drop(resident)

    def _drop(self, resident: Resident) -> None:
        with self._lock:
            self._tables.pop(resident.id, None)

    def _keep(self, resident: Resident) -> Resident:
        with self._lock:
            self._check_room(resident.name)
            self._tables[resident.id] = resident
        return resident

    def _check_room(self, name: str | None) -> None:
        if name is not None and any(table.name == name for table in self._tables.values()):
            raise ServerError(
                f"The server has a table named {name!r} already. Attach to it, delete it, or "
                "choose another name.",
                409,
            )
        if len(self._tables) >= self._limits.max_tables:
            raise ServerError(
                f"The server holds {len(self._tables):,} tables, which is its limit "
                "(--max-tables). Delete one first.",
                429,
            )

    def _charge(self, targets: Targets) -> None:
        arrays = (targets.values, targets.weights, targets.usable)
        self._ledger.charge(targets, sum(a.nbytes for a in arrays if a is not None), "The target")

    def _granted(self, asked: Placement) -> Placement:
        """A client may ask for less than the server offers, never for more."""
        offered = self._placement
        if asked.backend != "auto" and offered.backend not in ("auto", asked.backend):
            raise ValueError(f"The server runs only backend={offered.backend!r}.")
        if asked.backend == "cuda" and (problem := cuda_problem()):
            raise ValueError(f"backend='cuda' cannot run on the server: {problem}")
        return replace(
            offered if asked.backend == "auto" else asked,
            n_jobs=min(offered.n_jobs, asked.n_jobs, key=lambda n: host_device(n).parallel_items),
            memory_limit=min(
                filter(None, (asked.memory_limit, offered.memory_limit)), default=None
            ),
        )
