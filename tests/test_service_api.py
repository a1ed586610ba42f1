"""The HTTP API, as a client without gputree sees it."""

import gzip

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings

from gputree import RegressionTree, SplitSearch
from gputree.models.storage import model_from_bytes
from gputree.service.packets import MEDIA_TYPE, Packet
from tests.service_cases import arrow_stream, awkward_table, written
from tests.service_fixtures import usual_server as usual_server

X, Y, WEIGHTS = awkward_table()
SIMPLE = X[["plain", "wide", "flag", "code"]].assign(town=X["size"].astype(object).fillna("XL"))
TABLE = pa.Table.from_pandas(SIMPLE.assign(price=Y, w=WEIGHTS), preserve_index=False)
CSV = written(pa.csv.write_csv, TABLE)
UPLOAD = "/tables?name=t&target=price&weights=w&categorical=code"


def local(y=Y):
    return SplitSearch(SIMPLE, y, WEIGHTS, categorical_features=["code"])


@pytest.mark.parametrize(
    "file",
    [
        CSV,
        gzip.compress(CSV),
        [CSV[:100], CSV[100:]],
        written(pq.write_table, TABLE),
        arrow_stream(TABLE, None),
        arrow_stream(TABLE, "zstd"),
        written(pl.DataFrame.write_ipc, pl.from_arrow(TABLE)),
    ],
    ids=["csv", "gzip", "chunked", "parquet", "stream", "zstd", "arrow file"],
)
def test_every_format_gives_the_same_splits(server, file):
    assert server.ask("POST", UPLOAD, file)["n_rows"] == len(X)
    found, expected = server.ask("POST", "/tables/t/by-feature"), local().by_feature()
    for column in ("feature", "gain", "n_left", "mean_right"):
        assert found[column] == expected[column].tolist()


def test_a_session(server):
    server.ask("POST", UPLOAD, CSV)
    side = server.ask("POST", "/tables/t/best")["sides"][0]
    below = server.ask("POST", "/tables/t/best", {"where": [side["condition"]]})
    assert below["gain"] == local().best(where=[local().best().left.condition]).gain
    curve = server.ask("POST", "/tables/t/curve", {"feature": "wide", "rows": [*range(200)]})
    assert curve["threshold"] == local().curve("wide", range(200))["threshold"].tolist()

    server.ask("POST", "/tables/t/targets?name=u&target=code&weights=w", CSV)
    assert server.ask("POST", "/tables/u/best")["gain"] == local(X["code"]).best().gain
    assert [table["name"] for table in server.ask("GET", "/tables")] == ["t", "u"]

    job = "/jobs/" + server.ask("POST", "/tables/t/fit", {"parameters": {"max_depth": 3}})["id"]
    assert server.ask("GET", f"{job}?wait=60")["progress"] == 1
    expected = RegressionTree(max_depth=3).fit(local()).predict(SIMPLE).tolist()
    assert server.ask("POST", f"{job}/predict", CSV)["predictions"] == expected
    assert model_from_bytes(server.ask("GET", f"{job}/model")).predict(SIMPLE).tolist() == expected


def test_a_model_keeps_how_its_table_was_written(server):
    rows = "x\ty\n" + "900\t1\n1.200\t2\n-999\t2\n" * 10
    server.ask("POST", "/tables?name=t&target=y&na=-999&decimal=,", rows)
    server.ask("POST", "/tables/t/targets?name=other&target=y", rows)
    for table in ("t", "other"):
        job = "/jobs/" + server.ask("POST", f"/tables/{table}/fit", {})["id"]
        server.ask("GET", f"{job}?wait=60")
        assert server.ask("POST", f"{job}/predict?decimal=,", rows)["predictions"] == [1, 2, 2] * 10
        status, problem = server.send("POST", f"{job}/predict", rows)
        assert status == 422 and "could be 1.2 or 1200" in problem["message"]
        assert model_from_bytes(server.ask("GET", f"{job}/model")).notation == (("-999",), ",")


def test_json_spells_infinities_and_dates_and_reads_them_back(server):
    for x, spelled in (
        ([0.0, np.inf], "inf"),
        (np.array(["2024-01-01", "2024-01-03"], "M8[D]"), "2024-01-02T00:00:00.000000"),
    ):
        table = pa.table({"x": np.repeat(x, 20), "z": range(40), "y": np.repeat([0, 9], 20)})
        path = "/tables/" + server.ask("POST", "/tables?target=y", arrow_stream(table, None))["id"]
        split = server.ask("POST", f"{path}/best")
        assert split["threshold"] == spelled
        asked = {"feature": "z", "where": [split["sides"][1]["condition"]], "min_samples_leaf": 1}
        assert server.ask("POST", f"{path}/curve", asked)["threshold"][0] == 20.5


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/tables", CSV, 422, "which column to predict"),
        ("/tables?target=prize", CSV, 422, "Did you mean 'price'"),
        ("/tables?target=town", CSV, 422, "'town'"),
        ("/tables?target=y", b"", 422, "empty"),
        ("/tables?target=y", b"PAR1 and no more", 422, "Parquet"),
        ("/tables?target=y", b"ARROW1\0\0 and no more", 422, "Arrow"),
        ("/tables?target=y", b"\x1f\x8b and no more", 422, "gzip"),
        ("/tables?target=y", b"PK\x03\x04", 415, "Arrow, Parquet or CSV"),
        ("/tables?target=price", gzip.compress(gzip.compress(CSV)), 415, "at most once"),
        ("/tables?target=price&path=data.csv", b"", 422, "query.path"),
        ("/tables?target=price&name=../up", CSV, 422, "query.name"),
        ("/tables/other/best", {}, 404, "no table 'other'"),
        ("/tables/t/best", b"{", 400, "not JSON"),
        ("/tables/t/best", {"row": [1]}, 422, "body.row"),
        ("/tables/t/best", {"rows": [10**30]}, 422, "whole row numbers"),
        ("/tables/t/targets?target=y", b"y\n1\n", 422, "y has 1 rows, but X has 400"),
        ("/tables/t/fit", {"estimator": "load"}, 422, "but not 'load'"),
        ("/tables/t/fit", {"parameters": {"n_jobs": 99}}, 422, "but not 'n_jobs'"),
        ("/tables/t/fit", {"parameters": {"cp": -1}}, 422, "cp must be"),
        ("/tables/t/fit", {"parameters": {"cp": 10**400}}, 422, "too large"),
        ("/tables/t/fit", {"groups": [1]}, 422, "cross-validation"),
        ("/health", {}, 405, "POST /health"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_its_cause(server, path, body, status, cause):
    server.ask("POST", UPLOAD, CSV)
    found, problem = server.send("POST", path, body)
    assert found == status
    assert cause in problem["message"]


def test_a_packet_is_checked_before_compiled_code_reads_it(server):
    feature = {"name": "c", "kind": "category", "levels": ["a", "b"], "dtype": "float64"}
    features = [feature | {"unit": None, "time_zone": None}]
    schema = {"features": features, "named": True, "targets": ["y"], "flat_target": True}
    codes = np.array([[0.0], [1.0]])

    def packet(**changes):
        table = {"schema": schema, "blocks": [codes], "y": codes, "weights": None}
        return b"".join(Packet(table | {"names": ["y"], "flat": True} | changes))

    def send(body):
        return server.send("POST", "/tables", body, {"Content-Type": MEDIA_TYPE})

    assert send(packet())[0] == 201
    for body, cause in (
        *((packet(blocks=[codes + step]), "do not suit") for step in (1, -1, 0.5)),
        (packet(blocks=[codes, codes]), "do not form a table"),
        (packet(y=codes[:1]), "y has 1 rows"),
        (packet(weights=-codes), "not negative"),
        (packet()[:-1], "shorter than it says"),
        (packet().replace(b"<f8", b"|O8"), "not a type of number"),
    ):
        status, problem = send(body)
        assert status == 422
        assert cause in problem["message"]


def test_generated_requests_meet_no_server_error(server):
    schema = schemathesis.openapi.from_dict(server.ask("GET", "/openapi.json"))
    server.ask("POST", UPLOAD, CSV)
    job = server.ask("POST", "/tables/t/fit")["id"]
    server.ask("GET", f"/jobs/{job}?wait=60")
    statuses = set()

    def check(case):
        if case.method != "DELETE":  # aim at things that exist, or nearly all would be 404
            case.path_parameters = {k: {"table": "t", "job": job}[k] for k in case.path_parameters}
        response = case.call(base_url=server.url, timeout=60)
        assert response.status_code < 500, case.as_curl_command()
        statuses.add(response.status_code)

    brief = settings(
        max_examples=12,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    for result in schema.get_all_operations():
        for mode in schemathesis.GenerationMode:
            operation = result.ok()
            if mode is schemathesis.GenerationMode.POSITIVE or operation.body:
                seed(0)(brief(given(operation.as_strategy(generation_mode=mode))(check)))()
    assert {200, 202, 404, 422} <= statuses
