"""A regression tree, to and from what a file holds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gputree.models.model import Model
from gputree.models.stored_parts import (
    origin_description,
    read_origin,
    read_tree,
    stored_array,
    stored_value,
    tree_arrays,
)
from gputree.models.validation import require
from gputree.tables.results import Table

_CP_COLUMNS = {"cp": "float64", "n_splits": "int64", "n_leaves": "int64", "rel_error": "float64"}
_CV_COLUMNS = {"cv_error": "float64", "cv_se": "float64", "times_best": "int64"}


def pack(model: Model) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = tree_arrays(model.grown)
    for name, values in model.cp_table.items():
        arrays[f"cp_table.{name}"] = values.astype((_CP_COLUMNS | _CV_COLUMNS)[name])
    return origin_description(model) | {"cp": float(model.cp)}, arrays


def unpack(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Model:
    origin = read_origin(description)
    columns = _CP_COLUMNS | (_CV_COLUMNS if "cp_table.cv_error" in arrays else {})
    n_rows = len(stored_array(arrays, "cp_table.cp", "float64", None))
    table = Table(
        (name, stored_array(arrays, f"cp_table.{name}", dtype, n_rows))
        for name, dtype in columns.items()
    )
    cp = stored_value(description, "cp", float)
    require(
        n_rows and table["n_leaves"][0] == 1 and 0 <= table["cp"][-1] <= cp,
        "its cp table does not describe its tree",
    )
    return Model(grown=read_tree(arrays, origin["schema"]), cp=cp, cp_table=table, **origin)
