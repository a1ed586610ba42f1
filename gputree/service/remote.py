"""Split searches on a server. Input is encoded here, by the code that a local search uses."""

import os
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import quote, urlencode
from weakref import finalize

import numpy as np

from gputree.backends import Placement
from gputree.core.inputs import Targets, to_host
from gputree.growing.folds import row_numbers
from gputree.growing.grower import Progress
from gputree.growing.options import check_target_count, split_rules
from gputree.models.stored_parts import read_schema
from gputree.search.conditions import conditions_of
from gputree.search.options import SplitOptions
from gputree.search.results import Split
from gputree.search.selection import feature_position
from gputree.service import payloads
from gputree.service.connection import CONNECT_SECONDS, Connection
from gputree.service.errors import GoneError, ServerError
from gputree.service.payloads import NamedTargets
from gputree.service.remote_fits import fit_request, run_job
from gputree.tables.encoding import learn_features
from gputree.tables.results import Table
from gputree.tables.sources import is_partitioned
from gputree.tables.targets import encode_targets


class RemoteSearch:
    """`about` is the server's description of the table. An `owned` one goes when this does."""

    def __init__(
        self, server: Connection, about: dict[str, Any], options: SplitOptions, owned: bool
    ) -> None:
        self._server, self._options, self._n_rows = server, options, about["n_rows"]
        self._path = f"/tables/{about['id']}"
        self._discard = finalize(self, _discard, server, self._path, os.getpid()) if owned else None
        self.schema = read_schema(about["schema"])
        check_target_count(split_rules(*options), len(self.schema.targets))

    def best(self, rows: Any, where: Any) -> Split | None:
        found = self._ask("best", rows, where)
        return found and payloads.split_from(found)

    def by_feature(self, rows: Any, where: Any) -> Table:
        return Table(self._ask("by-feature", rows, where))

    def curve(self, feature: str | int, rows: Any, where: Any) -> Table:
        position = feature_position(self.schema, feature)
        return Table(self._ask("curve", rows, where, feature=position))

    def with_target(self, y: Any, sample_weight: Any) -> "RemoteSearch":
        named = NamedTargets(*encode_targets(y, sample_weight, self._n_rows))
        check_target_count(split_rules(*self._options), len(named.names))
        about = self._server.call("POST", f"{self._path}/targets", payloads.targets_payload(named))
        return RemoteSearch(self._server, about, self._options, owned=True)

    def fit_model(self, estimator: Any, progress: Progress | None, **extra: Any) -> Any:
        request = fit_request(estimator, self._targets, **extra)
        return run_job(self._server, f"{self._path}/fit", request, estimator, progress)

    def close(self, delete: bool) -> None:
        if self._discard:
            self._discard()
        elif delete:
            with suppress(GoneError):
                self._server.call("DELETE", self._path)

    def _ask(self, question: str, rows: Any, where: Any, **more: Any) -> Any:
        path = [condition._asdict() for condition in conditions_of(where)]
        if rows is not None:
            rows = np.asarray(to_host(rows))
            if rows.dtype != bool or rows.shape != (self._n_rows,):
                rows = row_numbers(rows, self._n_rows, "rows")
        request = {"rows": rows, "where": path, **self._options._asdict(), **more}
        return self._server.call("POST", f"{self._path}/{question}", request)

    def _targets(self) -> Targets:
        answer = self._server.call("GET", f"{self._path}/targets")
        return payloads.targets_from(answer, self._n_rows).targets


def upload(
    url: str,
    token: str | None,
    name: str | None,
    given: tuple[Any, Any, Any, Any],
    options: SplitOptions,
    placement: Placement,
) -> RemoteSearch:
    """`given` is X, y, sample_weight and categorical_features."""
    server = Connection(url, token)
    X, y, sample_weight, categorical_features = given
    if is_partitioned(X):
        raise ValueError("A table for a server must be in memory, so read or compute X first.")
    columns, features, named = learn_features(X, categorical_features)
    targets = NamedTargets(*encode_targets(y, sample_weight, columns.n_rows))
    check_target_count(split_rules(*options), len(targets.names))
    table = payloads.table_payload(payloads.encoded(columns, features, named, targets))
    settings = {"name": name, **asdict(placement)}
    query = urlencode({key: value for key, value in settings.items() if value is not None})
    return RemoteSearch(server, server.call("POST", f"/tables?{query}", table), options, not name)


def attach(url: str, token: str | None, name: str, options: SplitOptions) -> RemoteSearch:
    if not isinstance(name, str) or not name:
        raise ValueError(f"name must be the name of a table on the server, not {name!r}.")
    server = Connection(url, token)
    about = server.call("GET", f"/tables/{quote(name, safe='')}")
    return RemoteSearch(server, about, options, owned=False)


def _discard(server: Connection, path: str, process: int) -> None:
    """If this fails, the server has lost the table already or will let it expire."""
    if process == os.getpid():
        with suppress(ConnectionError, ServerError):
            server.call("DELETE", path, timeout=CONNECT_SECONDS)
