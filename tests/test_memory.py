"""Any memory limit gives the same tree, or is refused before the work starts."""

import gc
import os
import sys
import tempfile
import tracemalloc

import numpy as np
import pytest

from gputree import RegressionTree, RegressionTreeCV, SplitSearch
from gputree.cpu_fallback import device, memory
from gputree.engine import locality
from tests.random_tables import assert_identical_trees, random_options, random_table

rng = np.random.default_rng(0)
X = rng.random((60_000, 50), np.float32)
Y = np.sin(6 * X[:, 0]) + X[:, 1] + rng.normal(size=len(X))


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("limit", [1_000_000, 1_500_000, 2_500_000, 4_000_000, 8_000_000])
def test_a_limit_is_kept_and_changes_nothing(limit):
    expected = RegressionTree(max_depth=6).fit(X, Y).tree_
    limited = RegressionTree(max_depth=6, memory_limit=limit)
    limited.fit(X, Y)  # compiling takes memory of its own
    model, peak = peak_bytes(lambda: limited.fit(X, Y))
    assert_identical_trees(model.tree_, expected)
    assert peak <= limit


@pytest.mark.parametrize("seed", range(8))
def test_spilling_everything_changes_nothing(seed, monkeypatch):
    copies, numbered = [], locality.numbered
    monkeypatch.setattr(locality, "numbered", lambda *given: copies.append(1) or numbered(*given))
    table, options = random_table(seed, 20_000, 4), random_options(seed, 1) | {"exact": seed != 0}
    expected = RegressionTreeCV(cv=2, **options).fit(*table)
    model = RegressionTreeCV(cv=2, memory_limit=100_000, **options).fit(*table)
    assert_identical_trees(model.model_.grown, expected.model_.grown)
    np.testing.assert_allclose(model.cp_table_["cv_error"], expected.cp_table_["cv_error"])
    assert copies


def test_a_new_target_keeps_a_spilled_table():
    search = SplitSearch(X, Y, memory_limit=2_000_000).with_target(-Y)
    assert search.best() == SplitSearch(X, -Y).best()


def test_a_mapped_file_larger_than_memory(tmp_path, monkeypatch):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert memory.fit_for_searching(mapped) is mapped
    expected = RegressionTree(max_depth=4).fit(X, Y)
    monkeypatch.setattr(memory, "free_memory", lambda: 3_000_000)
    assert memory.fit_for_searching(mapped).flags.f_contiguous
    model = RegressionTree(max_depth=4).fit(mapped, Y)
    assert_identical_trees(model.tree_, expected.tree_)
    np.testing.assert_array_equal(model.predict(mapped), expected.predict(X))


def test_scratch_files_never_show(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def interrupt(share):
        assert os.name == "nt" or not os.listdir(tmp_path)
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        RegressionTree(max_depth=4, memory_limit=2_000_000).fit(X, Y, progress=interrupt)


def test_too_little_scratch_space_is_refused(monkeypatch):
    monkeypatch.setattr(device, "scratch_space", lambda: 1_000_000)
    message = r"needs 4.9 MB of CPU memory and has 2.0 MB.* temporary folder, but 1.0 MB is free"
    with pytest.raises(MemoryError, match=message):
        RegressionTree(memory_limit=2_000_000).fit(X, Y)


def test_fits_leak_no_memory():
    def fit(times):
        for _ in range(times):
            RegressionTree(max_depth=3).fit(X[:500, :5], Y[:500]).predict(X[:5, :5])
        sys._clear_internal_caches()  # it holds a few thousand attribute names
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    (early, late), _ = peak_bytes(lambda: (fit(20), fit(1000)))
    assert late - early < 20_000
