"""Guards and limits, and a server that goes on working after each refusal."""

import gzip
import time

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from gputree import RegressionTreeCV, SplitSearch
from gputree.cli import main
from gputree.service.errors import ServerError
from gputree.service.server import hosts_to_answer
from tests.service_cases import arrow_stream, plain_table, written
from tests.service_fixtures import MAX_UPLOAD, TOKEN
from tests.service_fixtures import strict_server as strict_server
from tests.service_fixtures import usual_server as usual_server
from tests.service_process import wait_until

X, Y = plain_table()
ENDLESS = {"estimator": "RegressionTreeCV", "parameters": {"n_repeats": 10**6}}
ZEROS = pa.table({"x": np.zeros(200_000), "y": np.zeros(200_000)})
TEXT = pa.table({"x": ["long " * 2000] * 300, "y": range(300)})


def state_of(server, job, wait=0):
    return server.ask("GET", f"/jobs/{job}?wait={wait}")["state"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_foreign_hosts_and_pages_are_refused(server, headers, status):
    assert server.url.startswith("http://127.0.0.1:")
    assert server.send("GET", "/health", headers=headers)[0] == status


def test_only_loopback_goes_without_a_token(capsys, monkeypatch):
    for address in ("0.0.0.0", "::"):
        with pytest.raises(ValueError, match="needs a token"):
            hosts_to_answer(address, (), None)
        assert hosts_to_answer(address, (), TOKEN) is None
    with pytest.raises(ValueError, match="at least 16"):
        hosts_to_answer("127.0.0.1", (), "")
    monkeypatch.delenv("GPUTREE_TOKEN", raising=False)
    assert main(["serve", "--port", "0", "--allow-host", "trees.example"]) == 1
    assert "needs a token" in capsys.readouterr().err


def test_a_token_guards_everything_but_the_description(strict):
    nothing = {"Authorization": ""}
    for path in ("/health", "/tables", "/jobs", "/unknown"):
        assert strict.send("GET", path, headers=nothing)[0] == 401
    assert strict.send("GET", "/docs", headers=nothing)[0] == 200
    assert strict.send("GET", "/openapi.json", headers=nothing)[1]["security"]
    assert strict.send("GET", "/health", headers={"Host": "trees.example"})[0] == 200
    with pytest.raises(ServerError, match="token is wrong"):
        SplitSearch(X, Y, server=strict.url, token=TOKEN + "x")


@pytest.mark.parametrize(
    "file",
    [
        [b"1,2\n" * 100_000] * 6,
        gzip.compress(b"x,y\n" + b"1,2\n" * MAX_UPLOAD),
        b"x,y" + b"," * 1000 + b"\n" + b"1,2\n" * 1000,
        written(pq.write_table, ZEROS),
        written(pq.write_table, TEXT),
        arrow_stream(ZEROS, "zstd"),
        written(pyarrow.feather.write_feather, TEXT),
        arrow_stream(pa.table({"x": pa.nulls(10**6), "y": pa.nulls(10**6)}), None),
    ],
    ids=["chunked", "gzip", "short rows", "parquet", "parquet text", "zstd", "feather", "nulls"],
)
def test_the_upload_limit_holds_after_decompression(strict, file):
    status, problem = strict.send("POST", "/tables?target=y", file)
    assert status == 413
    assert "limit is 2,097,152 (--max-upload)" in problem["message"]


def test_a_large_upload_is_refused_before_it_is_sent(strict):
    with strict.start_upload("/tables", MAX_UPLOAD + 1) as upload:
        assert upload.recv(12) == b"HTTP/1.1 413"
    with pytest.raises(ServerError, match="--max-upload"):
        SplitSearch(*plain_table(100_000), server=strict.url)


def test_a_dropped_or_stalled_upload_leaves_nothing(strict):
    search = SplitSearch(X, Y, server=strict.url)
    for stalls in (False, True):
        with strict.start_upload("/tables?target=y", 10_000) as upload:
            upload.sendall(b"x,y\n1,2\n")
            wait_until(lambda: list(strict.scratch.glob("gputree-upload-*")), 10)
            assert not stalls or upload.recv(12) == b"HTTP/1.1 408"
        wait_until(lambda: not list(strict.scratch.glob("gputree-upload-*")), 10)
    assert strict.health()["tables"] == 1
    assert search.best() == SplitSearch(X, Y).best()


def test_running_out_of_memory_frees_what_was_taken(strict):
    large = plain_table(40_000)
    kept = [SplitSearch(*large, server=strict.url) for _ in range(2)]
    held = strict.health()["resident_bytes"]
    with pytest.raises(MemoryError, match="--max-memory"):
        SplitSearch(*large, server=strict.url)
    with pytest.raises(MemoryError, match="memory_limit is"):
        SplitSearch(X, Y, server=strict.url, memory_limit=1000)
    assert strict.health()["resident_bytes"] == held
    kept.pop().close()
    assert SplitSearch(*large, server=strict.url).best() == kept[0].best()


def test_the_number_of_tables_is_limited(strict):
    kept = [SplitSearch(X, Y, server=strict.url) for _ in range(4)]
    with pytest.raises(ServerError, match="--max-tables"):
        kept[0].with_target(-Y)


def test_a_long_fit_blocks_nothing_but_other_fits(strict):
    search, expected = SplitSearch(X, Y, server=strict.url, name="t"), SplitSearch(X, Y).best()
    assert search.best() == expected
    running = strict.ask("POST", "/tables/t/fit", ENDLESS)["id"]
    wait_until(lambda: strict.ask("GET", f"/jobs/{running}")["progress"] > 0)
    waiting, last = (strict.ask("POST", "/tables/t/fit")["id"] for _ in range(2))
    status, problem = strict.send("POST", "/tables/t/fit")
    assert status == 429
    assert "--max-queued-jobs" in problem["message"]

    started = time.monotonic()
    for _ in range(10):
        assert search.best() == expected
        assert strict.health()["running_jobs"] == 1
    assert time.monotonic() - started < 10
    assert strict.send("GET", f"/jobs/{running}/model")[0] == 409

    strict.ask("DELETE", "/tables/t")
    assert strict.health()["resident_bytes"] > X.nbytes
    assert strict.ask("POST", f"/jobs/{waiting}/cancel")["state"] == "cancelled"
    strict.ask("POST", f"/jobs/{running}/cancel")
    assert state_of(strict, running, wait=30) == "cancelled"
    assert state_of(strict, last, wait=30) == "done"
    strict.ask("DELETE", f"/jobs/{last}")
    wait_until(lambda: strict.health()["resident_bytes"] == 0, 10)


def test_interrupting_a_client_cancels_its_fit(server):
    def interrupt(share):
        if share > 0:
            raise KeyboardInterrupt

    search = SplitSearch(X, Y, server=server.url)
    with pytest.raises(KeyboardInterrupt):
        RegressionTreeCV(n_repeats=10**6).fit(search, progress=interrupt)
    assert RegressionTreeCV(cv=2).fit(search).get_n_leaves() > 1


def test_a_failed_job_says_why_and_holds_nothing(server):
    SplitSearch(X, Y * 1e200, server=server.url, name="t")
    job = server.ask("POST", "/tables/t/fit")["id"]
    assert state_of(server, job, wait=60) == "failed"
    assert "too large for float64" in server.ask("GET", f"/jobs/{job}")["problem"]["message"]
    server.ask("DELETE", "/tables/t")
    assert server.health()["resident_bytes"] == 0
