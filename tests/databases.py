"""Evaluating an SQL expression over an Arrow table in real databases."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def cells(column):
    """Python values, with times as ISO 8601 text."""
    if pa.types.is_duration(column.type):
        ticks = column.cast(pa.duration("us")).cast(pa.int64()).to_pylist()
        return [None if count is None else f"{count} microseconds" for count in ticks]
    is_time = pa.types.is_temporal(column.type)
    return [str(v) if is_time and v is not None else v for v in column.to_pylist()]


def rows_of(table):
    return zip(*map(cells, table.columns), strict=True)


def in_duckdb(expression, table):
    with duckdb.connect() as connection:
        connection.execute("SET threads = 1")
        connection.register("t", table)
        return np.array(connection.execute(f"SELECT {expression} FROM t").fetchall())[:, 0]


def in_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(map(quoted, table.column_names))})")
        marks = ", ".join("?" * table.num_columns)
        connection.executemany(f"INSERT INTO t VALUES ({marks})", rows_of(table))
        query = f"SELECT score FROM (SELECT {expression} AS score FROM t ORDER BY rowid)"
        return np.array(connection.execute(query).fetchall())[:, 0]


def postgres_type(kind):
    if pa.types.is_dictionary(kind):
        return postgres_type(kind.value_type)
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    names = {"double": "float8", "float": "real", "uint64": "numeric", "bool": "bool"}
    names |= {"date32": "date", "time64": "time", "duration": "interval"}
    return names.get(str(kind).partition("[")[0], "bigint" if pa.types.is_integer(kind) else "text")


@contextmanager
def postgres_server():
    """A throwaway server that listens only on a socket in a private folder."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments, script=""):
            done = subprocess.run(
                [programs / program, *arguments],
                input=script.encode(),
                capture_output=True,
                user=user,
                cwd=folder,
                env={"PGDATA": "data", "PGHOST": folder, "PGUSER": "test", "PGTZ": "Asia/Tokyo"},
            )
            assert not done.returncode, done.stderr.decode()[:2000]
            return done.stdout.decode()

        def in_postgres(expression, table):
            columns = ", ".join(f"{quoted(f.name)} {postgres_type(f.type)}" for f in table.schema)
            lines = [
                ",".join("" if cell is None else quoted(str(cell)) for cell in (number, *row))
                for number, row in enumerate(rows_of(table))
            ]
            script = [
                f"CREATE TEMP TABLE t (id int, {columns});",
                "COPY t FROM STDIN (FORMAT csv);",
            ]
            script += [*lines, "\\.", f"SELECT {expression} FROM t ORDER BY id;"]
            printed = run(
                "psql", "-XAtq", "-vON_ERROR_STOP=1", "postgres", script="\n".join(script)
            )
            return np.array(printed.split(), float)

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8")
        settings = f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={settings}")
        try:
            yield in_postgres
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
