"""A remote SplitSearch is a local one, bit for bit."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, ShuffleSplit, StratifiedKFold

import gputree
from gputree import RegressionTree, RegressionTreeCV, SplitSearch
from gputree.cli import main
from gputree.models.storage import model_to_bytes
from gputree.service.errors import GoneError, ServerError
from gputree.service.estimators import ESTIMATORS
from tests.service_cases import N_ROWS, awkward_table, bits, outcome, plain_table
from tests.service_fixtures import usual_server as usual_server
from tests.service_process import ROOT, serving, wait_until

X, Y, WEIGHTS = awkward_table()
LABELS = np.array(list("abcde"))[np.arange(N_ROWS) % 5]


def both(server, *given, **options):
    return SplitSearch(*given, **options), SplitSearch(*given, server=server.url, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "surrogate", "min_samples_leaf": 1},
        {"multiway": True, "criterion": "sdr"},
        {"exact": False, "categorical_features": ["code"]},
    ],
    ids=str,
)
def test_searches_equal_local_ones(server, options):
    local, remote = both(server, X, Y, WEIGHTS, **options)
    assert bits(remote.schema.features) == bits(local.schema.features)
    for rows in (None, X["flag"], range(50, 300), [3] * 30):
        assert bits(remote.best(rows)) == bits(local.best(rows))
        assert bits(remote.by_feature(rows)) == bits(local.by_feature(rows))
    for name in X:
        assert outcome(lambda n=name: remote.curve(n)) == outcome(lambda n=name: local.curve(n))


@pytest.mark.parametrize("name", [name for name in X if name != "constant"])
def test_each_kind_of_split_and_its_conditions_travel(server, name):
    local, remote = both(server, X[[name]], Y)
    split = remote.best()
    assert bits(split) == bits(local.best())
    for side in split.sides:
        where = [side.condition]
        assert bits(remote.by_feature(where=where)) == bits(local.by_feature(where=where))


def test_arrays_of_any_layout_and_size_travel(server):
    A, y = plain_table(40_000, 8)
    for array in (A, np.asfortranarray(A, "f4"), A[::-1, ::2], (A * 9).astype(">i2")):
        local, remote = both(server, array, y)
        assert bits(remote.by_feature(y > 0)) == bits(local.by_feature(y > 0))


def test_a_new_target_shares_the_table_and_outlives_it(server):
    local, remote = both(server, X, Y)
    alone = server.health()["resident_bytes"]
    targets = X[["plain", "code"]]
    other = remote.with_target(targets, WEIGHTS)
    assert server.health()["resident_bytes"] - alone <= N_ROWS * (16 + 8 + 4)
    remote.close()
    expected = local.with_target(targets, WEIGHTS)
    assert bits(other.best()) == bits(expected.best())
    assert bits(other.by_feature()) == bits(expected.by_feature())


@pytest.mark.parametrize(
    "mistake",
    [
        lambda search: search.best([N_ROWS]),
        lambda search: search.best([0.5]),
        lambda search: search.best([]),
        lambda search: search.best([0]),
        lambda search: search.best([True, False]),
        lambda search: search.best(where=[("text", "in", ["z"])]),
        lambda search: search.best(where=[(1.5, "<", 1)]),
        lambda search: search.best(where=[(True, "<", np.nan)]),
        lambda search: search.curve("plian"),
        lambda search: search.curve("text"),
        lambda search: search.with_target(Y[:5]),
        lambda search: search.with_target(X["text"]),
        lambda search: search.with_target(Y * 1e200).best(),
        lambda search: RegressionTree().fit(search.with_target(Y * 1e200)),
        lambda search: RegressionTree(max_depth=-1).fit(search),
        lambda search: RegressionTreeCV(cv=1).fit(search),
        lambda search: RegressionTreeCV(cv="ten").fit(search),
        lambda search: RegressionTreeCV(cv=LABELS[:9]).fit(search),
        lambda search: RegressionTreeCV(cv=LABELS, n_repeats=2).fit(search),
        lambda search: RegressionTreeCV().fit(search, groups=X["single"]),
    ],
)
def test_mistakes_raise_what_they_would_locally(server, mistake):
    local, remote = both(server, X, Y)
    expected = outcome(lambda: mistake(local))
    assert expected[0] is ValueError
    assert outcome(lambda: mistake(remote)) == expected


@pytest.mark.parametrize(
    ("estimator", "extra"),
    [
        (RegressionTree(cp=0, missing="surrogate", n_competitors=2, n_jobs=1), {}),
        (RegressionTree(max_leaf_nodes=np.int64(9), multiway=True), {}),
        (RegressionTreeCV(cv=3, n_repeats=2), {}),
        (RegressionTreeCV(cv=3), {"groups": LABELS}),
        (RegressionTreeCV(cv=list(LABELS)), {}),
        (RegressionTreeCV(cv=GroupKFold(3)), {"groups": LABELS}),
        (RegressionTreeCV(cv=ShuffleSplit(3, random_state=0)), {}),
        (RegressionTreeCV(cv=3, n_repeats=2, random_state=np.random.RandomState(1)), {}),
    ],
)
def test_fits_equal_local_ones(server, estimator, extra):
    local, remote = (clone(estimator).fit(s, **extra) for s in both(server, X, Y, WEIGHTS))
    assert model_to_bytes(remote.model_) == model_to_bytes(local.model_)
    assert bits(remote.predict(X)) == bits(local.predict(X))
    assert server.ask("GET", "/jobs") == []


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_fits_on_a_server(server, name):
    local, remote = (getattr(gputree, name)().fit(s) for s in both(server, *plain_table()))
    assert model_to_bytes(remote.model_) == model_to_bytes(local.model_)


def test_a_splitter_sees_the_targets_of_an_attached_table(server):
    estimator = RegressionTreeCV(cv=StratifiedKFold(3))
    SplitSearch(X, X["code"] // 2, server=server.url, name="strata").close()
    remote = clone(estimator).fit(SplitSearch.attach("strata", server=server.url))
    assert bits(remote.cp_table_) == bits(estimator.fit(X, X["code"] // 2).cp_table_)


def test_only_known_estimators_are_fitted(server):
    class Custom(RegressionTree):
        pass

    with pytest.raises(ValueError, match="but not 'Custom'"):
        Custom().fit(SplitSearch(X, Y, server=server.url))


def test_a_named_table_stays_until_it_is_deleted(server):
    SplitSearch(X, Y, server=server.url, name="sales").close()
    with pytest.raises(ServerError, match="named 'sales' already"):
        SplitSearch(*plain_table(100_000), server=server.url, name="sales")
    with SplitSearch.attach("sales", server=server.url, min_samples_leaf=150) as search:
        assert bits(search.by_feature()) == bits(
            SplitSearch(X, Y, min_samples_leaf=150).by_feature()
        )
    SplitSearch.attach("sales", server=server.url).close(delete=True)
    with pytest.raises(GoneError, match="no table 'sales'"):
        SplitSearch.attach("sales", server=server.url)


def test_an_unnamed_table_goes_with_its_search(server):
    with SplitSearch(X, Y, server=server.url):
        forgotten = SplitSearch(X, Y, server=server.url)
        assert server.health()["tables"] == 2
    del forgotten
    gc.collect()
    assert server.health()["tables"] == 0


def test_sixteen_clients_get_their_own_answers(server):
    shared = SplitSearch(X, Y, server=server.url)
    expected = SplitSearch(X, Y)

    def client(seed):
        local, remote = both(server, *plain_table(seed=seed))
        for step in range(8):
            rows = range(seed + step, 300)
            assert bits(remote.best(rows)) == bits(local.best(rows))
            assert bits(shared.best(rows)) == bits(expected.best(rows))
        fits = (RegressionTree().fit(search).model_ for search in (local, remote))
        return len(set(map(model_to_bytes, fits)))

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(client, range(16))) == [1] * 16


def test_after_a_restart_the_table_is_plainly_gone():
    with serving() as first:
        search = SplitSearch(X, Y, server=first.url, name="sales")
        assert search.best()
        first.process.terminate()
        first.process.wait(30)
    with pytest.raises(ConnectionError, match="'gputree serve' is running"):
        SplitSearch.attach("sales", server=first.url)
    with serving("--idle-seconds", 1, port=first.port) as second:
        SplitSearch(X, Y, server=second.url, name="sales")
        with pytest.raises(GoneError, match="is gone: the server has restarted"):
            search.best()
        idle = SplitSearch(X, Y, server=second.url)
        wait_until(lambda: second.health()["tables"] == 1, 10)
        with pytest.raises(GoneError, match="left unused"):
            idle.best()


def test_the_client_needs_no_extra(server):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(sys.argv[2:]))\n"
        "from gputree import SplitSearch\n"
        "rows = range(20)\n"
        "search = SplitSearch([[i] for i in rows], [i // 10 for i in rows], server=sys.argv[1])\n"
        "print(search.best().threshold)"
    )
    absent = ("fastapi", "starlette", "pydantic", "uvicorn", "anyio", "httpx")
    command = [sys.executable, "-c", script, server.url, *absent]
    assert subprocess.check_output(command, cwd=ROOT, text=True, timeout=60) == "9.5\n"
    assert server.health()["tables"] == 0


def test_the_command_line_fits_on_a_server(server, tmp_path, capsys):
    X[["plain", "text", "code"]].assign(y=Y).to_csv(tmp_path / "data.csv", index=False)
    command = ["fit", str(tmp_path / "data.csv"), "-t", "y", "--cv", "3", "--categorical", "code"]
    assert main([*command, "--out", str(tmp_path / "local")]) == 0
    printed = capsys.readouterr().out
    assert main([*command, "--out", str(tmp_path / "remote"), "--server", server.url]) == 0
    assert capsys.readouterr().out == printed
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()
    assert gputree.load(tmp_path / "remote").get_n_leaves() > 1


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://"])
def test_a_server_is_an_http_url(url):
    with pytest.raises(ValueError, match="server must be a URL"):
        SplitSearch(X, Y, server=url)
