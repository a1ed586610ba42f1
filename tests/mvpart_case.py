"""One recorded mvpart fit, and a check for each of its fields."""

import json
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from gputree import RegressionTree, RegressionTreeCV
from gputree.ecology import discriminant_species, hellinger, indicator_species
from tests import parity
from tests.parity import close_to


class MvpartCase:
    def __init__(self, path, data_folder, backend):
        self.record = record = json.loads(path.read_text())
        self.X = parity.read_csv(data_folder / record["predictor_file"])[record["predictors"]]
        for name, factor in record["factors"].items():
            self.X[name] = pd.Categorical(self.X[name], factor["levels"], factor["ordered"])
        for name, rows in record["set_missing"].items():
            self.X.loc[rows, name] = np.nan
        self.Y = parity.read_csv(data_folder / record["response_file"]).drop(columns="site")
        if record["transform"] == "hellinger":
            self.Y = hellinger(self.Y)

        self.options = parity.options_of(record["controls"]) | {"backend": backend}
        self.estimator = RegressionTree(**self.options).fit(self.X, self.Y)
        self.model = self.estimator.model_
        self.nodes = {node["id"]: node for node in record["nodes"]}
        self.splits = {
            number: [_sided(split) for split in node.get("splits_stable_ties", node["splits"])]
            for number, node in self.nodes.items()
            if "splits" in node
        }
        primaries = {number: splits[0] for number, splits in self.splits.items()}
        self.pairing = parity.Pairing(self.model, self.nodes, primaries)
        self.node_of = self.pairing.node_of

    def cross_validated(self, run):
        """The estimator fitted on the folds of one of the record's `cv` entries."""
        pairs = [
            (np.flatnonzero(labels != fold), np.flatnonzero(labels == fold))
            for labels in np.array(run["folds"])
            for fold in np.unique(labels)
        ]
        return RegressionTreeCV(cv=pairs, **self.options).fit(self.X, self.Y)

    def check_groups(self):
        assert self.node_of.keys() == self.nodes.keys()
        assert list(self.model.apply(self.X)) == [self.node_of[i] for i in self.record["leaf"]]

    def check_nodes(self):
        tree = self.model.tree
        for number, node in self.node_of.items():
            recorded = self.nodes[number]
            assert tree.n_rows[node] == recorded["n"]
            assert tree.sse[node] == close_to(recorded["ss"])
            assert list(tree.value[node]) == close_to(recorded["means"], rel=1e-8)

    def check_splits(self):
        tree = self.model.tree
        assert not self.pairing.parted
        for number in self.pairing.left:
            node, (winner, *competitors) = self.node_of[number], self.splits[number]
            split = tree.splits_of(node)[0]
            assert split["gain"] / tree.sse[node] == close_to(winner["improve"])
            assert split["count"] == winner["n"]
            parity.assert_same_competitors(self.model, node, competitors, "n")

    def check_cp_table(self):
        table, recorded = self.model.cp_table, self.record["cptable"]
        assert list(table["n_splits"]) == recorded["nsplit"]
        assert list(table["cp"]) == close_to(recorded["cp"])
        assert list(table["rel_error"]) == close_to(recorded["rel_error"])

    def check_true_path(self):
        """The cp table is the textbook pruning of mvpart's tree, even where mvpart's is not."""
        path = parity.weakest_link_path({i: node["ss"] for i, node in self.nodes.items()})
        path[-1, 0] = self.options["cp"]
        table = self.model.cp_table
        assert list(table["n_splits"]) == list(path[:, 1])
        assert np.column_stack([table["cp"], table["rel_error"]]) == close_to(path[:, ::2], 1e-8)

    def check_pruned(self):
        for recorded in self.record["pruned"]:
            pruned = self.estimator.prune(n_leaves=recorded["size"])
            tree = pruned.tree_
            assert tree.n_leaves == recorded["n_leaves"]
            assert tree.sse[tree.is_leaf].sum() / tree.sse[0] == close_to(recorded["rel_error"])
            pairs = set(zip(pruned.apply(self.X), recorded["leaf"], strict=True))
            assert len(pairs) == tree.n_leaves

    def check_discriminant_species(self):
        table = discriminant_species(self.estimator)
        for number in self.splits:
            if expected := self.nodes[number].get("species_pct"):
                shares = table["share"][table["node"] == self.node_of[number]]
                assert_allclose(100 * shares, expected, atol=1e-6)

    def check_indicator_species(self):
        for recorded in self.record["pruned"]:
            if expected := recorded.get("indval"):
                leaves = self.estimator.prune(n_leaves=recorded["size"]).apply(self.X)
                table = indicator_species(self.Y, leaves, n_permutations=4999)
                number_of = dict(zip(leaves, recorded["leaf"], strict=True))
                # Two groups can be equally good, so ours is looked up in the recorded values.
                groups = [expected["groups"].index(number_of[leaf]) for leaf in table["group"]]
                values = np.multiply(expected["relabu"], expected["relfrq"])
                assert_allclose(values[range(len(groups)), groups], expected["indcls"], atol=1e-8)
                assert_allclose(table["indval"], expected["indcls"], atol=1e-8)
                # Four standard deviations of the difference between two such estimates.
                assert_allclose(table["p_value"], expected["pval"], atol=0.035)

    def check_cv(self):
        for run, fitted in self.single_runs:
            assert_same_errors(fitted, run, slice(None))

    def check_minimum(self):
        for run, fitted in self.single_runs:
            assert_same_minimum(fitted, run)

    def check_cv_head(self):
        for run, fitted in self.single_runs:
            assert_same_errors(fitted, run, slice(parity.HEAD))

    def check_one_se(self):
        for run, fitted in self.single_runs:
            assert fitted.get_n_leaves() == run.get("stable_ties", run)["size_1se"]

    @cached_property
    def single_runs(self):
        runs = [run for run in self.record["cv"] if len(run["folds"]) == 1]
        return [(run, self.cross_validated(run)) for run in runs]


def assert_same_errors(fitted, run, rows):
    table, recorded = fitted.cp_table_, run.get("stable_ties", run)
    assert list(table["cv_error"][rows]) == close_to(recorded["xerror"][rows])
    assert list(table["cv_se"][rows]) == close_to(recorded["xstd"][rows])


def assert_same_minimum(fitted, run):
    table, recorded = fitted.cp_table_, run.get("stable_ties", run)
    tally = zip(table["n_leaves"], table["times_best"], strict=True)
    assert {str(size): times for size, times in tally if times} == recorded["min_size_tally"]
    assert table["n_leaves"][table["cv_error"].argmin()] == recorded["size_min"]


def _sided(split):
    sides = dict.fromkeys(split.get("left_levels", ()), "L")
    return split | {"sides": sides | dict.fromkeys(split.get("right_levels", ()), "R")}


FIELDS = [name.removeprefix("check_") for name in vars(MvpartCase) if name.startswith("check_")]
