"""From an uploaded file or packet to a table, new targets, or rows to predict."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from fastapi import Request

from gputree.cli.new_rows import options_for, read_features
from gputree.cli.options import ColumnOptions
from gputree.cli.roles import Roles, choose_roles, columns_named
from gputree.files.options import ReadOptions
from gputree.files.table_file import TableFile
from gputree.models.fitted import FittedModel, Notation
from gputree.service import payloads
from gputree.service.messages import NewTable, NewTargets, Reading
from gputree.service.packets import read_packet
from gputree.service.payloads import Encoded, NamedTargets
from gputree.service.routing import sends_packet
from gputree.service.unpacking import open_upload
from gputree.tables.encoding import learn_features
from gputree.tables.sources import listing
from gputree.tables.targets import encode_targets

_BINARY = {"schema": {"type": "string", "format": "binary"}}
FILE_BODY = {
    "requestBody": {
        "required": True,
        "description": "An Arrow, Parquet or CSV file, which may be gzipped.",
        "content": {"application/octet-stream": _BINARY},
    }
}


@dataclass(frozen=True)
class Upload:
    path: Path
    is_packet: bool
    limit: int

    def table(self, asked: NewTable) -> tuple[Encoded, Notation]:
        if self.is_packet:
            return payloads.table_from(self._packet()), Notation(tuple(asked.na), asked.decimal)
        chosen = ColumnOptions(
            target=tuple(asked.target),
            features=tuple(asked.features),
            drop=tuple(asked.drop),
            categorical=tuple(asked.categorical),
            weights=asked.weights,
        )
        with self._file(asked.options()) as file:
            roles = choose_roles(file, chosen, None, None)
            table = file.read(roles.wanted())
        y = _targets_in(table, roles, table.num_rows)
        features = learn_features(table.select(roles.features), roles.categorical)
        notation = Notation(tuple(asked.na), asked.decimal or file.unusual_decimal)
        return payloads.encoded(*features, y), notation

    def targets(self, asked: NewTargets, n_rows: int) -> NamedTargets:
        if self.is_packet:
            return payloads.targets_from(self._packet(), n_rows)
        with self._file(asked.options()) as file:
            if not asked.target:
                raise ValueError(f"Say which column is the target. {listing(file.names)}")
            roles = Roles([], columns_named(file, asked.target, "target"))
            if asked.weights is not None:
                roles.weights = file.require(asked.weights, "given as --weights")
            return _targets_in(file.read(roles.wanted()), roles, n_rows)

    def features(self, asked: Reading, model: FittedModel) -> pa.Table:
        options = options_for(model, asked.options())
        with self._file(options) as file:
            return read_features(file, model, options)

    def _packet(self) -> Any:
        with self.path.open("rb") as file:
            return read_packet(file, self.path.stat().st_size)

    @contextmanager
    def _file(self, options: ReadOptions) -> Iterator[TableFile]:
        try:
            with open_upload(self.path, options, self.limit) as file:
                yield file
        except pa.ArrowNotImplementedError as error:
            raise ValueError(f"The upload has a column that cannot be read: {error}") from None


@asynccontextmanager
async def received(request: Request, limit: int) -> AsyncIterator[Upload]:
    """The request's body, in a private file that is removed whatever happens."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise ValueError("Send the file itself as the body, not a form: curl --data-binary @file.")
    with TemporaryDirectory(prefix="gputree-upload-") as folder:
        path = Path(folder, "body")
        with path.open("wb") as file:
            async for piece in request.stream():
                file.write(piece)
        yield Upload(path, sends_packet(request), limit)


def _targets_in(table: pa.Table, roles: Roles, n_rows: int) -> NamedTargets:
    weights = table.select([roles.weights]) if roles.weights else None
    targets, names, _ = encode_targets(table.select(roles.targets), weights, n_rows)
    return NamedTargets(targets, names, flat=len(names) == 1)
