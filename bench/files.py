"""Reading files, and how soon the command line answers."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from gputree.cli.datasets import read_training_data
from gputree.cli.options import ColumnOptions
from gputree.files.options import ReadOptions
from gputree.tables.encoding import learn_features
from gputree.tables.targets import encode_targets

CHECKOUT = Path(__file__).parent.parent

NUMBERS = [f"round(random() * 1000, 4) AS x{k}" for k in range(20)]
MIXED = [
    *NUMBERS[:8],
    *(f"CAST(random() * {10**k} AS INTEGER) AS n{k}" for k in range(1, 5)),
    "CASE WHEN random() < 0.9 THEN CAST(random() * 100 AS INTEGER) END AS gaps",
    *(f"'level ' || CAST(random() * {10**k} AS INTEGER) AS text{k}" for k in range(1, 4)),
    "random() < 0.5 AS flag",
    "DATE '2020-01-01' + CAST(random() * 1500 AS INTEGER) AS day",
    "make_timestamp(CAST(1.6e9 + random() * 1e8 AS BIGINT) * 1000000) AS moment",
]


def run(csv_bytes: int = 10**9) -> list[dict]:
    duckdb.execute("SET enable_progress_bar = false")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tables = {"numbers": NUMBERS, "mixed": MIXED}
        reading = [_reading(folder, name, columns, csv_bytes) for name, columns in tables.items()]
        return reading + _start_up(folder)


def _reading(folder: Path, name: str, columns: list[str], size: int) -> dict:
    """All that `gputree fit` does before it bins, beside DuckDB's own reading into Arrow."""
    path = folder / "table.csv"
    _write(path, columns, 10_000)
    _write(path, columns, 10_000 * size // path.stat().st_size)

    def ours() -> None:
        data = read_training_data(path, ColumnOptions(target=("y",)), ReadOptions())
        learn_features(data.X)
        encode_targets(data.y, None, data.X.num_rows)

    seconds = best_of(2, ours)
    peer = best_of(2, lambda: duckdb.read_csv(path).to_arrow_table())
    work = f"read {path.stat().st_size / 1e9:.2f} GB of CSV, {name}"
    return {"work": work, "seconds": seconds, "duckdb_seconds": peer, "ratio": seconds / peer}


def _start_up(folder: Path) -> list[dict]:
    small, large, model = folder / "small.csv", folder / "large.csv", folder / "model.gputree"
    _write(small, MIXED, 1000)
    _write(large, MIXED, 20_000)
    command("fit", large, "--target", "y", "--max-depth", "10", "--out", model)
    commands = {
        "--help": ["--help"],
        "fit --help": ["fit", "--help"],
        "predict 1,000 rows": ["predict", model, small],
        "predict 1,000 rows, --backend cpu": ["predict", model, small, "--backend", "cpu"],
        "predict 20,000 rows": ["predict", model, large],
    }
    return [
        {"work": work, "seconds": best_of(3, lambda arguments=arguments: command(*arguments))}
        for work, arguments in commands.items()
    ]


def _write(path: Path, columns: list[str], n_rows: int) -> None:
    features = f"SELECT {', '.join(columns)} FROM range({n_rows})"
    query = f"SELECT *, round(x0 + x1 * random(), 3) AS y FROM ({features})"
    duckdb.execute(f"COPY ({query}) TO ?", [str(path)])


def command(*arguments: object) -> None:
    python("-m", "gputree", *arguments)


def python(*arguments: object) -> None:
    words = [sys.executable, *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True, cwd=CHECKOUT)


def best_of(n_runs: int, work: Callable[..., object]) -> float:
    times = []
    for _ in range(n_runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
