"""The commands, run in this process on small generated files."""

import csv
import io
import json
import sqlite3
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gputree
from gputree.cli import main
from gputree.ecology import hellinger, indicator_species
from tests.service_fixtures import usual_server as usual_server
from tests.workbooks import write_workbook

CHECKOUT = Path(__file__).parent.parent


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.BytesIO(self.out.encode()), engine="pyarrow")

    def line(self, start):
        """The words after `start` on the one line that begins with it."""
        (line,) = (line for line in self.out.splitlines() if line.startswith(start))
        return line.removeprefix(start).split()


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(words, *more, status=0):
        result = Result(main([*words.split(), *map(str, more)]), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def sales(run):
    """The frame that is in sales.csv."""
    random = np.random.default_rng(0)
    n = 200
    frame = pd.DataFrame(
        {
            "area": random.integers(30, 200, n),
            "zone": random.choice(["north", "south", "=west"], n),
            "age": np.where(random.random(n) < 0.1, np.nan, random.random(n).round(3)),
            "sold": pd.Series(np.datetime64("2024-01-01") + random.integers(0, 300, n)).dt.date,
        }
    )
    price = frame.area + 80 * (frame.zone == "north") + random.normal(0, 5, n)
    frame["price"] = price.round(2)
    frame.to_csv("sales.csv", index=False)
    return frame


@pytest.fixture
def saved(run, sales):
    run("fit sales.csv --target price --out model.gputree")
    return gputree.load("model.gputree")


@pytest.mark.parametrize(
    ("options", "estimator", "parameters"),
    [
        ("", "RegressionTree", {}),
        (
            "--max-depth 3 --min-samples-leaf 2 --missing surrogate --n-competitors 2 --no-exact",
            "RegressionTree",
            {"max_depth": 3, "min_samples_leaf": 2, "missing": "surrogate"}
            | {"n_competitors": 2, "exact": False},
        ),
        ("--criterion sdr --multiway", "RegressionTree", {"criterion": "sdr", "multiway": True}),
        ("--categorical area", "RegressionTree", {"categorical_features": ["area"]}),
        (
            "--cv 4 --n-repeats 2 --selection min --seed 3",
            "RegressionTreeCV",
            {"cv": 4, "n_repeats": 2, "selection": "min", "random_state": 3},
        ),
        ("--cv loo --max-depth 1", "RegressionTreeCV", {"cv": 200, "max_depth": 1}),
    ],
)
def test_fit_prints_and_saves_what_python_fits(run, sales, options, estimator, parameters):
    X, y = sales.drop(columns="price"), sales.price
    expected = getattr(gputree, estimator)(**parameters).fit(X, y)
    result = run(f"fit sales.csv -t price -o model.gputree {options}")
    assert (result.out, result.err) == (f"{expected.summary()}\n", "")
    assert_array_equal(gputree.load("model.gputree").predict(X), expected.predict(X), strict=True)


def test_columns_take_their_jobs(run, sales):
    weights, folds = np.arange(200) % 3, np.arange(200) % 4
    sales.assign(w=weights, fold=[f"f{k}" for k in folds]).to_csv("jobs.csv", index=False)
    result = run(
        "fit jobs.csv -t PRICE --weights w --folds fold --drop age,sold --ordered",
        "zone=south,=west,north",
    )
    X = sales[["area"]].assign(zone=pd.Categorical(sales.zone, ["south", "=west", "north"], True))
    expected = gputree.RegressionTreeCV(cv=folds).fit(X, sales.price, weights)
    assert result.out == f"{expected.summary()}\n"


def test_groups_stay_together(run, sales):
    result = run("fit sales.csv -t price --features area --groups zone --cv 3")
    expected = gputree.RegressionTreeCV(cv=3).fit(sales[["area"]], sales.price, groups=sales.zone)
    assert result.out == f"{expected.summary()}\n"
    held = run("fit sales.csv -t price --groups zone --holdout 0.3").line("Test on")[0]
    assert int(held) in sales.zone.value_counts().tolist()


def test_every_kind_of_file_gives_the_same_tree(run, sales, monkeypatch):
    expected = run("fit sales.csv -t price").out
    sales.to_csv(
        "excel.csv.gz", index=False, sep=";", decimal=",", na_rep="NA", encoding="utf-8-sig"
    )
    sales.to_parquet("sales.parquet")
    rows = sales.astype(object).where(sales.notna(), None).to_numpy().tolist()
    write_workbook("sales.xlsx", Sales=[["Sales"], [], list(sales), *rows])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("sales.csv").read_bytes())))
    for name in ("excel.csv.gz", "sales.parquet", "sales.xlsx", "-"):
        assert run(f"fit {name} -t price").out == expected


def test_a_test_file_is_scored_beside_least_squares(run, sales):
    sales = sales.drop(columns=["age", "sold"])
    train, test = sales[:150], sales[150:]
    train.to_csv("train.csv", index=False)
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    result = run("fit train.csv -t price --test test.csv -o model.gputree")
    scores = gputree.evaluate(gputree.load("model.gputree"), test, test.price)
    expected = [scores[name] for name in ("rmse", "mae", "r2", "correlation")]
    assert_allclose(np.array(result.line("tree"), float), expected, rtol=1e-6)
    design = pd.get_dummies(sales.drop(columns="price")).to_numpy(float)
    errors = design[150:] @ np.linalg.lstsq(design[:150], train.price)[0] - test.price
    assert float(result.line("linear model")[0]) == pytest.approx(np.sqrt((errors**2).mean()))


def test_a_holdout_stays_out_of_the_fit_and_the_report_is_written(run, sales):
    result = run("fit sales.csv -t price --holdout 0.25 --n-leaves 3 --report page.html")
    assert (result.line("Fitted on")[0], result.line("Test on")[0]) == ("150", "50")
    assert "3 leaves" in result.out
    assert "RegressionTree for price" in Path("page.html").read_text("utf-8")


def test_responses_are_matched_by_key(run):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"alt": random.permutation(30) * 7.5})
    Y = pd.DataFrame(random.poisson(np.where(X > 100, [6, 1, 2], [1, 6, 2])), columns=list("abc"))
    X.assign(site=range(30)).to_csv("env.csv", index=False)
    Y.assign(site=range(30)).sample(frac=1, random_state=0).to_csv("species.csv", index=False)
    result = run(
        "fit env.csv --responses species.csv --key site --hellinger --n-leaves 2 --indicators -o m"
    )
    tree = gputree.RegressionTree().fit(X, hellinger(Y)).prune(n_leaves=2)
    assert result.out.startswith(str(tree.summary()))
    indval = indicator_species(hellinger(Y), tree.apply(X))["indval"]
    assert float(result.line("b ")[1]) == pytest.approx(indval[1])
    assert list(run("predict m env.csv").table) == ["predicted_a", "predicted_b", "predicted_c"]
    assert run("show m --discriminants").line("node")[:2] == ["feature", "species"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("a c", "'site' of env.csv is 'b' in row 3, but species.csv has no row with that key"),
        ("a b a", "'site' of species.csv is 'a' in row 4, but row 2 already has that key"),
    ],
)
def test_keys_must_match_once(run, keys, message):
    Path("env.csv").write_text("site,x\na,1\nb,2\n")
    Path("species.csv").write_text("site,n\n" + "".join(f"{key},1\n" for key in keys.split()))
    assert message in run("fit env.csv --responses species.csv --key site", status=1).err


def test_suspect_columns_are_pointed_out(run, sales):
    sales.assign(
        code=[f"h{k}" for k in range(200)],
        row=range(1, 201),
        mass=[f"{k % 7} kg" for k in range(200)],
        zone=sales.zone.mask(sales.index == 5, "North"),
    ).to_csv("odd.csv", index=False)
    notes = run("fit odd.csv -t price").err.splitlines()
    expected = ["'North'", "--drop code", "--drop row", "numbers with a unit"]
    assert [part in note for part, note in zip(expected, notes, strict=True)] == [True] * 4


def test_predict_matches_by_name_and_copies_text_safely(run, sales, saved):
    new = sales.iloc[:, ::-1].assign(id=[f"{k:04}" for k in range(200)])
    new.loc[0, "zone"] = "east"
    new.to_csv("new.csv", index=False)
    result = run("predict model.gputree new.csv --keep id,zone --leaf")
    header, *rows = csv.reader(io.StringIO(result.out))
    assert header == ["id", "zone", "leaf", "predicted_price"]
    assert rows[0][:2] == ["0000", "east"]
    assert {row[1] for row in rows} == {"north", "south", "east", "'=west"}
    assert_array_equal(result.table.leaf, saved.apply(new))
    assert_array_equal(result.table.predicted_price, saved.predict(new))
    assert "did not have at fit in 1 of 200 rows (first: 'east')" in result.err
    run("predict model.gputree new.csv --backend cpu -o out.parquet")
    assert_array_equal(pd.read_parquet("out.parquet").predicted_price, saved.predict(new))


def test_predict_reads_columns_as_they_were_at_fit(run):
    Path("train.csv").write_text("code,y\n" + "01,1\n1,2\nx,3\nz,3\nq,3\n" * 10)
    Path("new.csv").write_text("code\n1\n01\n")
    run("fit train.csv -t y -o m")
    assert run("predict m new.csv").table.predicted_y.tolist() == [2, 1]


@pytest.mark.parametrize("model", ["tree", "model-tree"])
def test_predict_keeps_the_missing_values_of_the_fit(run, model):
    rows = "1,a,10\n5,a,20\n-999,a,20\n5,b,20\n5,?,10\n1,b,10\n"
    Path("train.csv").write_text("x,c,y\n" + rows * 20)
    Path("new.csv").write_text("x,c\n-999,a\n-999.0,b\n5,?\n1,a\nlost,a\n")
    run(f"fit train.csv -t y --na=-999 --na ? --model {model} -o m")
    result = run("predict m new.csv --na lost")
    assert_allclose(result.table.predicted_y, [20, 20, 10, 10, 20], atol=0.1)
    assert result.err == ""


@pytest.mark.parametrize(("separator", "mark", "other"), [("\t", ",", "."), (";", ".", ",")])
def test_predict_never_takes_the_thousands_of_the_fit_for_decimals(run, separator, mark, other):
    def write(name, *rows):
        Path(name).write_text("".join(f"{x}{separator}{y}\n" for x, y in [("x", "y"), *rows]))

    write("train.csv", *[("900", 1), (f"1{other}200", 2)] * 10)
    run(f"fit train.csv -t y --decimal {mark} -o m")
    error = run("predict m train.csv", status=1).err
    assert f"'1{other}200' (row 3), which could be 1.2 or 1200" in error
    assert run(f"predict m train.csv --decimal {mark}").table.predicted_y.tolist() == [1, 2] * 10
    assert run(f"predict m train.csv --decimal {other}").table.predicted_y.tolist() == [1] * 20

    for shown, expected in ((mark, [1, 2]), (other, [1, 1])):
        write("clear.csv", (f"0{shown}5", 0), (f"1{other}200", 0))
        assert run("predict m clear.csv").table.predicted_y.tolist() == expected


def test_a_decimal_comma_that_was_found_at_fit_is_remembered(run):
    Path("train.tsv").write_text("x\ty\n" + "900,5\t1\n1.200\t2\n" * 10)
    Path("new.tsv").write_text("x\ty\n1.200\t2\n")
    run("fit train.tsv -t y -o m")
    assert run("predict m train.tsv").table.predicted_y.tolist() == [1, 2] * 10
    for command in ("predict m new.tsv", "fit train.tsv -t y --test new.tsv"):
        assert "could be 1.2 or 1200" in run(command, status=1).err
    assert run("predict m new.tsv --decimal ,").table.predicted_y.tolist() == [2]


def test_predict_matches_an_unnamed_model_by_position(run):
    X = np.arange(60.0).reshape(30, 2)
    model = gputree.RegressionTree().fit(X, X[:, 0])
    model.save("m")
    np.savetxt("X.csv", X, delimiter=",")
    assert_array_equal(run("predict m X.csv --header-row 0").table.predicted_y, model.predict(X))
    assert "--header-row 0" in run("predict m X.csv", status=1).err


def test_show_prints_and_prunes(run, saved):
    small = saved.prune(n_leaves=3)
    assert run("show model.gputree").out == f"{saved.summary()}\n"
    assert run("show model.gputree --n-leaves 3 --rules -o small").out == f"{small.rules()}\n"
    assert run("show small --nodes").out == f"{small.nodes().to_text()}\n"
    assert run("show model.gputree --cp 0.9 --full").line("RegressionTree for price:")[0] == "1"
    assert run("show model.gputree --splits 1").out == f"{saved.splits(1).to_text()}\n"


def test_splits_ranks_the_features(run, sales):
    search = gputree.SplitSearch(sales.drop(columns="price"), sales.price, min_samples_leaf=30)
    ranked = search.by_feature()
    lines = run("splits sales.csv -t price --min-samples-leaf 30").out.splitlines()[1:]
    assert [line.split()[0] for line in lines] == list(ranked["feature"])
    assert_allclose([float(line.split()[1]) for line in lines], ranked["gain"], rtol=1e-6)
    assert all(f"  {line.split()[0]} " in line for line in lines)  # each is worded
    curve = run("splits sales.csv -t price --min-samples-leaf 30 --curve area").table
    assert_array_equal(curve.sse, search.curve("area")["sse"])


def test_export_writes_each_format(run, sales, saved):
    expression = run("export model.gputree --dialect sqlite").out
    with sqlite3.connect(":memory:") as database:
        sales.astype({"sold": str}).to_sql("sales", database)
        found = database.execute(f"SELECT {expression} FROM sales").fetchall()
    database.close()
    assert_allclose(np.ravel(found), saved.predict(sales), rtol=1e-14)
    assert len(json.loads(run("export model.gputree --format json --n-leaves 2").out)["nodes"]) == 3
    for ending, start in {"dot": b"digraph", "png": b"\x89PNG", "html": b"<!"}.items():
        run(f"export model.gputree -o tree.{ending}")
        assert Path(f"tree.{ending}").read_bytes().startswith(start)
    run("export model.gputree -o tree.onnx")
    assert Path("tree.onnx").read_bytes() == saved.to_onnx().SerializeToString()


def test_the_demo_finds_its_tree(run):
    result = run("demo --folder kept")
    assert "8 leaves" in result.out
    assert float(result.line("tree")[0]) < float(result.line("linear model")[0]) / 2
    assert (result.err, gputree.load("kept/houses.gputree").get_n_leaves()) == ("", 8)
    assert "exists already" in run("demo --folder kept", status=1).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -t y", "Cannot open absent.csv: No such file"),
        ("fit sales.csv", "--target. The columns are 'area'"),
        ("fit sales.csv -t prise", "no column 'prise' (given as --target). Did you mean 'price'?"),
        ("fit sales.csv -t zone", "'zone' of sales.csv has something other than numbers"),
        ("fit sales.csv -t price --features price", "both a target and one of --features"),
        ("fit sales.csv -t price --drop area,zone,age,sold", "no column left"),
        ("fit sales.csv -t price --weights age", "'age' of sales.csv is empty in row"),
        ("fit sales.csv -t price --ordered zone=north,south", "is '=west' in row"),
        ("fit sales.csv -t price --min-samples-leaf 0", "--min-samples-leaf must be a whole"),
        ("fit sales.csv -t price --cv 1", "--cv must be at least 2"),
        ("fit sales.csv -t price --n-repeats 2", "--n-repeats needs --cv"),
        ("fit sales.csv -t price --max-rules 2", "--max-rules needs --model model-tree"),
        ("fit sales.csv -t price --holdout 20", "between 0 and 1"),
        ("fit sales.csv -t price --encoding nonsense", "not a known text encoding"),
        ("fit sales.csv -t price --responses sales.csv", "--responses needs --key"),
        ("fit - -t price --test -", "Only one file can come from standard input"),
        ("fit sales.csv -t price -o ./sales.csv", "would change the input"),
        ("fit sales.csv -t price -o a --report a", "both name a"),
        ("fit sales.csv -t price -o absent/m", "its folder does not exist"),
        ("fit infinite.csv -t y", "'y' of infinite.csv is infinite in row 4"),
        ("predict model.gputree infinite.csv", "no column 'area' (the model was fitted on it)"),
        ("predict model.gputree sales.csv -o model.gputree", "would change the input"),
        ("predict sales.csv sales.csv", "not a gputree model"),
        ("show model.gputree --cp 0.1 --n-leaves 2", "not both"),
        ("export model.gputree", "--format"),
        ("export model.gputree -o tree.sql", "needs --dialect"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(run, saved, command, message):
    Path("infinite.csv").write_text("x,y\n1,1\n\n2,inf\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(command, status=1)
    assert (result.out, result.err.count("Error: ")) == ("", 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_unknown_option_has_its_own_status(run):
    assert "Did you mean --target?" in run("fit data.csv --taget y", status=2).err


def test_a_terminal_gets_a_progress_bar(run, sales, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    result = run("fit sales.csv -t price")
    assert "Fitting" in result.err
    assert "Fitting" not in result.out


def imported_by(*commands):
    script = f"""
import sys
from gputree.cli import main
assert not any(main(command.split()) for command in {commands!r})
print(*{{name.partition(".")[0] for name in sys.modules}}, file=sys.stderr)
"""
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=CHECKOUT
    )
    assert run.returncode == 0, run.stderr
    return set(run.stderr.split())


def test_help_imports_nothing_heavy():
    assert not imported_by("--help", "fit --help") & {"numpy", "pyarrow", "duckdb"}


def test_using_a_model_imports_neither_scikit_learn_nor_numba(saved, tmp_path):
    model, data = tmp_path / "model.gputree", tmp_path / "sales.csv"
    commands = (f"predict {model} {data}", f"show {model}", f"export {model} --format json")
    assert not imported_by(*commands) & {"sklearn", "numba"}


def test_a_closed_pipe_is_not_an_error_message(saved, tmp_path):
    command = [sys.executable, "-m", "gputree", "show", str(tmp_path / "model.gputree")]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=CHECKOUT
    ) as job:
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 141)


def test_doubs_from_its_two_files(run, reference):
    data = reference / "data"
    options = "--key site --drop das --hellinger --min-samples-leaf 2 --n-leaves 2 --indicators"
    result = run(f"fit {options}", data / "doubs_env.csv", "--responses", data / "doubs_spe.csv")
    assert result.line("TRU")[1] == "0.8674301"


@pytest.mark.parametrize(
    "command", ["fit --cv 3 --groups zone --categorical area", "splits --min-samples-leaf 30"]
)
def test_a_server_gives_the_same_output(run, sales, server, command):
    words = f"{command} sales.csv -t price"
    assert run(words, "--server", server.url) == run(words)


def test_a_model_tree_goes_through_every_command(run, sales):
    X = sales.drop(columns="price")
    expected = gputree.ModelTree(n_committees=2, max_rules=4, random_state=3).fit(X, sales.price)
    fit = "fit sales.csv -t price --model model-tree --n-committees 2 --max-rules 4 --seed 3"
    result = run(f"{fit} -o m --test sales.csv --report page.html")
    assert result.out.startswith(f"{expected.summary()}\n")
    assert float(result.line("tree ")[0]) < 6  # the noise has a deviation of 5
    assert_allclose(run("predict m sales.csv").table.predicted_price, expected.predict(X), 1e-12)
    assert run("show m").out == f"{expected.summary()}\n"
    assert run("show m --rules").out == f"{expected.rules()}\n"
    assert run("show m --full").out.startswith("ModelTree")
    assert run("export m --dialect duckdb").out == f"{expected.to_sql('duckdb')}\n"
    assert "cannot be pruned" in run("show m --n-leaves 2", status=1).err
    assert "--cp does not go with" in run(f"{fit} --cp 0.1", status=1).err
