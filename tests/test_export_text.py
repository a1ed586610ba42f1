"""The JSON and DOT exports."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pytest

from gputree import RegressionTree
from gputree.export import to_dot, to_json, to_onnx, to_sql
from gputree.linear.parts import Neighbours
from tests.export_cases import CASES, case


def child_for(split, value):
    """Routing as docs/export.md describes it."""
    if value is None or value != value:
        return split["missing"]
    if "threshold" in split:
        threshold = split["threshold"]
        below = value < (float(threshold) if isinstance(threshold, str) else threshold)
        return split["below" if below else "otherwise"]
    found = (group["child"] for group in split.get("levels", ()) if value in group["labels"])
    return next(found, split.get("present"))


def leaf_for(nodes, row):
    node = nodes[0]
    while "children" in node:
        answers = (child_for(split, row[split["feature"]]) for split in node["splits"])
        node = nodes[next((child for child in answers if child is not None), node["default"])]
    return node


def predicted(document, row):
    if "nodes" in document:
        return leaf_for(document["nodes"], row)["value"]
    levels = {feature["name"]: feature.get("levels") for feature in document["features"]}

    def clipped(value, limits):
        return min(max(value, limits["low"]), limits["high"])

    def term(name):
        value, spec = row[name], document["terms"][name]
        if value is None or value != value:
            return spec["missing"]
        if "effects" in spec:
            return dict(zip(levels[name], spec["effects"], strict=True)).get(value, 0)
        return clipped(value, spec)

    total = 0
    for member in document["members"]:
        formula = leaf_for(member["nodes"], row)["formula"]
        value = formula["intercept"]
        for name, coefficient in formula["coefficients"].items():
            value += coefficient * term(name)
        total += clipped(value, formula)
    return [clipped(total / len(document["members"]), document)]


def plain_rows(table):
    def plain(column):
        if pa.types.is_date(column.type):
            column = column.cast(pa.timestamp("us"))
        return column.cast(pa.int64()) if pa.types.is_temporal(column.type) else column

    return pa.table(list(map(plain, table.columns)), table.column_names).to_pylist()


@pytest.mark.parametrize("name", CASES)
def test_json_is_strict_and_holds_all_it_takes_to_predict(name):
    model, rows, expected = case(name)
    document = json.loads(to_json(model), parse_constant=pytest.fail)
    assert [feature["name"] for feature in document["features"]] == rows.column_names
    assert [predicted(document, row) for row in plain_rows(rows[-400:])] == expected[-400:].tolist()


@pytest.mark.parametrize("name", ["multiway", "awkward_names", "root_only", "1499_deep"])
def test_dot_has_an_edge_into_every_node_and_closes_its_strings(name):
    model = case(name)[0]
    bare = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", to_dot(model))
    edges = {int(child): int(parent) for parent, child in re.findall(r"n(\d+) -> n(\d+)", bare)}
    assert edges == dict(list(enumerate(model.tree.parent))[1:])
    assert not set(bare) & set("\"'\\<&")


def test_dot_shows_each_members_formulas():
    model = case("committee")[0]
    members = model.committee.members
    frames = to_dot(model).split("subgraph")[1:]
    assert [frame.count(" * ") for frame in frames] == [
        (member.coefficients[member.tree.is_leaf] != 0).sum() for member in members
    ]
    assert "effect(text)" in frames[0]


@pytest.mark.parametrize("export", [to_json, to_onnx, lambda model: to_sql(model, "duckdb")])
def test_neighbours_are_refused_by_name(export):
    model = case("formulas")[0]
    near = Neighbours(5, 0.5, *[None] * 4)
    with pytest.raises(ValueError, match="cannot express n_neighbors=5"):
        export(replace(model, committee=replace(model.committee, neighbours=near)))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_shows_names_and_labels_as_text():
    name, label, target = '=<b>"x"\\', "\\N&lt;", "{a|b}\\l"
    X, y = pd.DataFrame({name: [label, "z"]}), pd.Series([0.0, 1.0], name=target)
    dot = RegressionTree(min_samples_split=2, min_samples_leaf=1).fit(X, y).to_dot()
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    shown = [text.text for text in ElementTree.fromstring(svg.stdout).findall(".//{*}text")]
    assert {f"{name} = {label!r}", f"{target} = 0.5"} <= set(shown)
