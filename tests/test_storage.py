import json
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import gputree
from gputree import RegressionTree, RegressionTreeCV
from gputree.atomic import atomic_path, write_atomically
from gputree.core.splits import LEVELS, SPLIT
from gputree.models.container import ModelFileError, seal, unseal
from gputree.models.storage import load_model, model_from_bytes, model_to_bytes
from gputree.models.stored_parts import SPLIT_ARRAYS
from tests.mixed_table import chain_model, mixed_table

FIXTURES = Path(__file__).parent / "saved_models"


@pytest.fixture(scope="module")
def fitted():
    options = {"missing": "surrogate", "n_competitors": 2, "max_depth": 3, "backend": "reference"}
    return RegressionTreeCV(cv=2, **options).fit(*mixed_table(0, 150))


@pytest.fixture(scope="module")
def data(fitted):
    return model_to_bytes(fitted.model_)


def test_round_trip_is_exact(fitted, data, tmp_path):
    fitted.save(tmp_path / "model.gputree")
    loaded = gputree.load(tmp_path / "model.gputree")
    assert type(loaded) is RegressionTreeCV
    assert loaded.get_params() == fitted.get_params()
    assert loaded.model_.schema == fitted.model_.schema
    assert loaded.cp_ == fitted.cp_
    np.testing.assert_equal(dict(loaded.cp_table_), dict(fitted.cp_table_))
    new, old = loaded.model_.grown, fitted.model_.grown
    for field in fields(old):
        if field.name != "splits":
            np.testing.assert_array_equal(getattr(new, field.name), getattr(old, field.name))
    for name in SPLIT.names:
        np.testing.assert_array_equal(new.splits.table[name], old.splits.table[name])
    X, _ = mixed_table(1)
    np.testing.assert_array_equal(loaded.predict(X), fitted.predict(X))
    assert model_to_bytes(loaded.model_) == data


def test_every_field_of_a_split_is_stored():
    assert set(SPLIT_ARRAYS) == set(SPLIT.names)


@pytest.mark.parametrize(
    "labels", [[False, True], ["1", "inf", "é\udc80"], [-np.inf, 1, 2.5, np.inf], [2**63 - 1, -5]]
)
def test_labels_keep_their_types(labels):
    X = np.array(labels * 20, object)[:, None]
    y = np.arange(len(X)) % len(labels)
    model = RegressionTree(categorical_features=[0], backend="reference").fit(X, y).model_
    loaded = model_from_bytes(model_to_bytes(model))
    assert repr(loaded.schema) == repr(model.schema)
    np.testing.assert_array_equal(loaded.predict(X), y)


def test_root_alone_many_targets_and_infinite_thresholds():
    X = np.repeat([-np.inf, 0, np.inf], 20)[:, None]
    Y = np.asfortranarray(np.column_stack([np.arange(60) // 20, np.ones(60)]))
    for depth in (0, 2):
        model = RegressionTree(max_depth=depth, backend="reference").fit(X, Y).model_
        loaded = model_from_bytes(model_to_bytes(model))
        np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_deep_tree():
    assert model_from_bytes(model_to_bytes(chain_model(1499))).tree.depth[-1] == 1499


def test_version_1_file_still_opens():
    """The fixture stands for files that users keep. Never write it again."""
    expected = json.loads((FIXTURES / "version1.json").read_text())
    X = pd.DataFrame(expected["rows"])
    X["day"] = pd.to_datetime(X["day"])
    X["wide"] = pd.array(expected["rows"]["wide"], "Int64")
    model = gputree.load(FIXTURES / "version1.safetensors")
    assert model.predict(X).tolist() == expected["predictions"]
    assert model.prune(n_leaves=2).get_n_leaves() == 2


def test_loading_imports_neither_scikit_learn_nor_cuda():
    code = (
        "import sys; from gputree.models.storage import load_model; load_model(sys.argv[1]);"
        "assert not {'sklearn', 'cupy', 'numba.cuda'} & set(sys.modules)"
    )
    path = FIXTURES / "version1.safetensors"
    subprocess.run([sys.executable, "-c", code, path], check=True, cwd=FIXTURES.parents[1])


def test_every_truncation_and_changed_byte_is_refused(data):
    rng = np.random.default_rng(0)
    for length in rng.integers(40, len(data), 100):
        with pytest.raises(ModelFileError, match="cut short"):
            model_from_bytes(data[:length])
    for position in rng.integers(0, len(data), 400):
        changed = bytearray(data)
        changed[position] ^= 1 << rng.integers(8)
        with pytest.raises(ModelFileError):
            model_from_bytes(bytes(changed))
    with pytest.raises(ModelFileError, match="checksum"):
        model_from_bytes(data[:-1] + bytes([data[-1] ^ 1]))


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b"\x80\x04K\x01.", safetensors.numpy.save({"w": np.ones(2)}), b""]
)
def test_foreign_file_is_named(content, tmp_path):
    path = tmp_path / "other.bin"
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"other\.bin is (not a gputree model|empty)"):
        load_model(path)


@pytest.mark.parametrize("change", [{"version": 2}, {"kind": "forest"}])
def test_newer_file_asks_for_an_upgrade(data, change):
    description, arrays = unseal(data, "")
    with pytest.raises(ModelFileError, match="Upgrade gputree"):
        model_from_bytes(seal(description | change, arrays))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_children", -2),
        ("n_children", 0),
        ("n_children", 2**31 - 1),
        ("complexity", 0),
        ("weight", 0),
        ("value", np.nan),
        ("levels", -1),
        ("levels", 10**6),
        ("splits.node", 10**6),
        ("splits.node", 1),
        ("splits.role", 1),
        ("splits.feature", -1),
        ("splits.feature", 10),
        ("splits.kind", 9),
        ("splits.n_branches", 3),
        ("splits.missing", 2),
        ("splits.default", -1),
        ("splits.level_start", 2**63 - 1),
        ("splits.level_start", -1),
        ("splits.level_count", 2**31 - 1),
        ("splits.level_count", -1),
    ],
)
def test_unsound_tree_with_a_good_checksum_is_refused(data, name, value):
    description, arrays = unseal(data, "")
    assert (arrays["tree.splits.kind"] == LEVELS).any()
    arrays[f"tree.{name}"][0] = value
    with pytest.raises(ModelFileError, match="is damaged"):
        model_from_bytes(seal(description, arrays))


@pytest.mark.parametrize("notation", [{"na": [1], "decimal": None}, {"na": [], "decimal": ";"}, []])
def test_unsound_notation_is_refused(data, notation):
    description, arrays = unseal(data, "")
    with pytest.raises(ModelFileError, match=r"is damaged: its '?notation"):
        model_from_bytes(seal(description | {"notation": notation}, arrays))


def test_absent_or_misshapen_parts_are_refused(data):
    description, arrays = unseal(data, "")
    for name, array in arrays.items():
        for wrong in (array[:-1], array.astype("f4"), array[None]):
            with pytest.raises(ModelFileError, match="is damaged"):
                model_from_bytes(seal(description, arrays | {name: wrong}))
    for name in set(description) - {"version"}:
        with pytest.raises(ModelFileError, match=name):
            model_from_bytes(seal(description | {name: None}, arrays))


def test_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_writing_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "file", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_unwritable_path_is_named(fitted, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.gputree: its folder does not exist"):
        fitted.save(tmp_path / "absent" / "model.gputree")
    with pytest.raises(IsADirectoryError, match="it is a folder"):
        fitted.save(tmp_path)
