import os
import shutil

import numpy as np
import pytest
import sklearn

from gputree import RegressionTree, RegressionTreeCV, evaluate
from gputree.report import data as report_data
from gputree.report import report_html, write_report
from tests.browser import Browser
from tests.export_cases import with_formulas
from tests.mixed_table import HOSTILE, chain_model, hostile_table, mixed_table


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program or os.name != "posix":
        pytest.skip("chromium is not on PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a model's report. Afterwards, the page must have raised and fetched nothing."""
    path = tmp_path / "report.html"

    def show(model, *data):
        write_report(getattr(model, "model_", model), path, *data)
        browser.open(path)
        return browser

    yield show
    assert browser.announced("Runtime.exceptionThrown") == []
    assert browser.announced("Log.entryAdded") == []
    fetched = [event["request"]["url"] for event in browser.announced("Network.requestWillBeSent")]
    assert fetched == [path.as_uri()]


@pytest.fixture(scope="module")
def fitted():
    options = {"missing": "surrogate", "n_competitors": 1, "backend": "reference"}
    return RegressionTreeCV(cv=3, max_depth=4, **options).fit(*mixed_table(0))


def metrics(page):
    return dict(zip(page.texts("#metrics dt"), page.texts("#metrics dd"), strict=True))


def slide(page, row):
    page.run(f"slider.value = {row}; slider.dispatchEvent(new Event('input'))")


def test_slider_gives_the_pruned_models(show, fitted):
    X, y = mixed_table(1)
    page = show(fitted, X, y)
    assert metrics(page)["Leaves"] == str(fitted.get_n_leaves())
    for row, n_leaves in enumerate(fitted.cp_table_["n_leaves"]):
        slide(page, row)
        pruned, shown = fitted.prune(n_leaves=n_leaves), metrics(page)
        assert len(page.texts(".node.leaf")) == int(shown["Leaves"]) == n_leaves
        assert int(shown["Depth"]) == pruned.get_depth()
        assert fitted.prune(cp=float(shown["cp"])).get_n_leaves() == n_leaves
        assert float(shown["Test RMSE"]) == pytest.approx(evaluate(pruned, X, y)["rmse"], 1e-3)
        rules = pruned.rules()
        assert page.texts("#rules td:first-child") == [str(rule.node) for rule in rules]
        assert page.texts("#rules .clause") == [str(c) for rule in rules for c in rule.conditions]
        shares = [float(text[:-1]) / 100 for text in page.texts("#importance .number")]
        expected = np.sort(pruned.feature_importances_)[::-1]
        np.testing.assert_allclose(shares, expected[expected > 0], atol=6e-4)
    page.click("#marks button:last-child")
    assert metrics(page)["Leaves"] == str(fitted.get_n_leaves())


def test_fold_inspect_zoom_and_drag(show, fitted):
    model = fitted.prune(n_leaves=8)
    page, root, child = show(model), '.node[data-node="0"]', '.node[data-node="2"]'
    page.click(child)
    assert page.texts("#inspector h2") == ["Node 2"]
    assert page.texts("#inspector dd")[0].startswith(f"{model.tree_.n_rows[2]} (")
    assert len(page.texts("#inspector tbody tr")) == model.splits(2).n_rows

    page.click(f"{root} .toggle")
    assert len(page.texts(".node")) == 1
    assert page.texts(".toggle text") == [f"+{model.get_n_leaves()}"]
    page.click("#unfold")
    assert len(page.texts(".node")) == model.tree_.n_nodes

    before = page.box(child)
    page.click("#zoom-out")
    zoomed = page.box(child)
    assert zoomed["width"] == pytest.approx(before["width"] / 1.5, rel=0.02)
    page.click(root, drag=50)
    assert page.box(child)["y"] == pytest.approx(zoomed["y"] + 50, abs=1)
    assert page.texts("#inspector h2") == ["Node 2"]

    page.click("#rules tbody tr")
    assert page.texts("#inspector h2") == [f"Leaf {model.rules()[0].node}"]


def test_a_drag_that_starts_right_after_a_click_moves_the_tree(show, fitted):
    page, root = show(fitted), '.node[data-node="0"]'

    def fire(*kinds, y):
        page.run(
            f"for (const kind of {list(kinds)}) byId('tree').dispatchEvent("
            f"new PointerEvent(kind, {{bubbles: true, buttons: 1, clientY: {y}}}))"
        )

    before = page.box(root)["y"]
    fire("pointerdown", "pointerup", "pointerdown", y=0)
    page.send("Runtime.evaluate", expression="new Promise(r => setTimeout(r))", awaitPromise=True)
    fire("pointermove", y=50)
    assert page.box(root)["y"] == pytest.approx(before + 50, abs=1)


@pytest.mark.parametrize("n_targets", [1, 2])
def test_markup_in_names_stays_text(show, n_targets):
    page = show(RegressionTree(backend="reference").fit(*hostile_table(n_targets)))
    assert page.run("document.querySelectorAll('img, script').length") == 2
    assert HOSTILE[1] + "</title>" in page.run("document.title")
    assert all(text in " ".join(page.texts("#rules")) for text in HOSTILE)


def test_model_tree_has_formulas_and_no_slider(show, fitted):
    X, y = mixed_table(1)
    model, _ = with_formulas(fitted.prune(n_leaves=4).model_, X, n_members=2)
    page = show(model, X, y)
    assert page.box("#slider")["width"] == 0
    assert float(metrics(page)["Test MAE"]) == pytest.approx(evaluate(model, X, y)["mae"], 1e-3)
    formulas = page.texts("#rules td:last-child")
    leaves = [int(text) for text in page.texts("#rules td:first-child")]
    n_terms = np.count_nonzero(model.committee.members[0].coefficients[leaves], axis=1)
    assert [formula.count(" * ") for formula in formulas] == n_terms.tolist()
    page.click("#rules tbody td")
    assert page.texts("#inspector p") == formulas[:1]


def test_root_alone(show):
    page = show(RegressionTree(backend="reference").fit(np.ones((5, 1)), np.ones(5)))
    assert page.texts("#rules td") == ["0", "5", "1", "all rows"]


def test_very_deep_tree(show):
    page = show(chain_model(1499))
    page.click("#rules tbody td")
    assert len(page.texts("#inspector li")) == 1499


def test_ten_thousand_leaves_draw_only_what_is_in_view(show):
    X = np.random.default_rng(0).random((10_000, 3))
    page = show(RegressionTree(cp=0, min_samples_split=2, min_samples_leaf=1).fit(X, X @ [1, 2, 3]))
    assert metrics(page)["Leaves"] == "10,000"
    for button in ("#fold", "#unfold", "#fit"):
        page.click(button)
        assert page.run("document.querySelectorAll('*').length") < 10_000
    assert page.box("#tree g")["height"] <= page.box("#tree")["height"]


def test_oversized_tree_is_pruned_and_says_so(fitted, monkeypatch):
    monkeypatch.setattr(report_data, "MAX_LEAVES", 2)
    assert f"This page holds 2 of {fitted.model_.grown.n_leaves} leaves" in report_html(
        fitted.model_
    )


def test_report_needs_x_and_y_together(fitted, tmp_path):
    with pytest.raises(ValueError, match="both X and y"):
        fitted.report(tmp_path / "report.html", mixed_table(0)[0])
    assert list(tmp_path.iterdir()) == []


def test_notebook_display():
    model = RegressionTree(backend="reference")
    assert "RegressionTree" in model._repr_mimebundle_()["text/html"]
    html = model.fit(*hostile_table())._repr_mimebundle_()["text/html"]
    assert html.count("<img") == 1
    assert "script>" not in html
    assert "&lt;/script&gt;" in html
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}
