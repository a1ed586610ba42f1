"""One recorded rpart fit, and a check for each of its fields."""

import json
import math

import numpy as np
import pandas as pd

from gputree import RegressionTree, RegressionTreeCV
from gputree.core.splits import SURROGATE
from tests import parity
from tests.parity import close_to


class RpartCase:
    def __init__(self, path, data_folder, backend):
        self.record = record = json.loads(path.read_text())
        self.levels = {f["name"]: f["levels"] for f in record["features"] if "levels" in f}
        table = parity.read_csv(data_folder / record["data"], self.levels)
        self.X, self.y = self.typed(table), table[record["target"]].to_numpy(float)
        self.nodes = {node["id"]: node for node in record["nodes"]}

        # rpart drops the rows that lack every feature. Here they are dropped by hand.
        dropped = [row for row, node in record["fit_differs"] if node == 0]
        train = np.setdiff1d(np.arange(record["n_train"]), dropped)
        weights = table[record["weights"]].to_numpy()[train] if record["weights"] else None
        options = parity.options_of(record["control"]) | {"backend": backend}
        estimator = RegressionTree(**options)
        if record["folds"]:
            estimator = RegressionTreeCV(cv=np.array(record["folds"])[train], **options)
        self.chosen = estimator.fit(self.X.iloc[train], self.y[train], weights)
        self.model = self.chosen.prune(cp=options["cp"]).model_
        primaries = {
            i: self.sided(node["split"]) for i, node in self.nodes.items() if "split" in node
        }
        self.pairing = parity.Pairing(self.model, self.nodes, primaries)
        self.node_of, self.parted = self.pairing.node_of, self.pairing.parted

    def typed(self, table):
        return pd.DataFrame(
            {
                f["name"]: pd.Categorical(table[f["name"]], f["levels"], f["type"] == "ordered")
                if "levels" in f
                else table[f["name"]].astype(float)
                for f in self.record["features"]
            }
        )

    def sided(self, split):
        letters = zip(self.levels.get(split["var"], ()), split.get("levels", ()), strict=True)
        return split | {"sides": {label: side for label, side in letters if side != "-"}}

    def shared_splits(self):
        """Our node and the recorded one, wherever both trees make the same split."""
        return [(self.node_of[number], self.nodes[number]) for number in self.pairing.left]

    def check_shape(self):
        """The trees part only where rpart marks a tie."""
        tree = self.model.tree
        assert not self.pairing.stranding
        ties = {tie["node"]: tie["candidates"] for tie in self.record["ties"]}
        for number in self.parted:
            node = self.node_of[number]
            assert number in ties
            if not tree.is_leaf[node]:
                split = tree.splits_of(node)[0]
                lefts = [parity.left_branch(self.model, split, self.sided(s)) for s in ties[number]]
                assert set(lefts) != {None}

    def check_nodes(self):
        tree = self.model.tree
        for number, node in self.node_of.items():
            ours = [tree.weight[node], tree.sse[node], tree.value[node, 0]]
            assert ours == close_to([self.nodes[number][key] for key in ("wt", "dev", "yval")])
        for node, recorded in self.shared_splits():
            split = tree.splits_of(node)[0]
            assert split["gain"] / tree.sse[node] == close_to(recorded["split"]["improve"])
            assert split["count"] == recorded["split"]["count"]

    def check_sizes(self):
        sizes = self.model.tree.n_rows[list(self.node_of.values())]
        assert list(sizes) == [self.nodes[number]["n"] for number in self.node_of]

    def check_competitors(self):
        for node, recorded in self.shared_splits():
            expected = list(map(self.sided, recorded["competitors"]))
            parity.assert_same_competitors(self.model, node, expected, "count")

    def check_surrogates(self):
        for node, recorded in self.shared_splits():
            ours = parity.splits_in_role(self.model, node, SURROGATE)
            expected = recorded["surrogates"]
            assert list(ours["agreement"]) == close_to([s["agree"] for s in expected])
            assert list(ours["adjusted"]) == close_to([s["adj"] for s in expected])
            assert list(ours["count"]) == [s["count"] for s in expected]
            left = self.pairing.left[recorded["id"]]
            for split, surrogate in zip(ours, expected, strict=True):
                assert parity.left_branch(self.model, split, self.sided(surrogate)) == left, (
                    surrogate
                )

    def check_predictions(self):
        reached = self.record["pred_node"]
        parity.assert_same_destinations(self.model, self.X, reached, self.node_of)
        at_leaf = np.array([i in self.node_of and i not in self.parted for i in reached])
        at_leaf &= ["split" not in self.nodes[i] for i in reached]
        expected = np.array([self.nodes[i]["yval"] for i in reached])
        assert self.model.predict(self.X)[at_leaf] == close_to(expected[at_leaf])

    def check_probes(self):
        probes = self.record["probes"]
        X = self.typed(pd.DataFrame([p["x"] for p in probes], columns=self.X.columns))
        parity.assert_same_destinations(self.model, X, [p["node"] for p in probes], self.node_of)

    def check_importance(self):
        self.assert_importance(self.model, self.record["importance"])

    def check_pruned(self):
        for recorded in self.record["pruned"]:
            pruned = self.model.prune(cp=recorded["cp"])
            leaves = np.sort([self.nodes[number]["dev"] for number in recorded["leaves"]])
            assert np.sort(pruned.tree.sse[pruned.tree.is_leaf]) == close_to(leaves)
            self.assert_importance(pruned, recorded["importance"] or {})

    def check_cp_table(self):
        cp, n_splits, rel_error = self.recorded_table("CP", "nsplit", "rel_error")
        self.assert_cp_table(cp, n_splits, rel_error)

    def check_true_path(self):
        """The cp table is the textbook pruning of rpart's tree, even where rpart's is not."""
        path = parity.weakest_link_path({i: node["dev"] for i, node in self.nodes.items()})
        path[-1, 0] = self.record["control"]["cp"]
        self.assert_cp_table(*path.T, rel=1e-7)

    def check_cv(self):
        self.assert_cv(math.inf)

    def check_cv_head(self):
        self.assert_cv(parity.HEAD)

    def assert_cv(self, n_rows):
        if not self.record["folds"]:
            return
        cp, error, spread, row = self.recorded_table("CP", "xerror", "xstd", "row")
        safe = (row < min(self.record["cv_safe_rows"], n_rows)).sum()
        table = self.model.cp_table
        # A row is scored between its cp and the one before, so both must be rpart's.
        same = np.isclose(table["cp"][:, None], cp[:safe], rtol=1e-9, atol=0)
        same[1:, 1:] &= same[:-1, :-1].copy()
        ours, theirs = np.nonzero(same)
        assert len(ours) > safe / 2
        assert table["cv_error"][ours] == close_to(error[theirs])
        # rpart's standard error shrinks as the weights grow. Ours takes their mean as 1.
        mean_weight = self.model.tree.weight[0] / self.model.tree.n_rows[0]
        assert table["cv_se"][ours] == close_to(spread[theirs] * np.sqrt(mean_weight))

    def recorded_table(self, *names):
        """Columns of rpart's table, without the rows that only rounding set apart."""
        table = self.record["cptable"]
        cp = np.array(table["CP"])
        distinct = np.append(True, cp[1:] < cp[:-1] * (1 - 1e-9))
        return [np.array((table | {"row": range(len(cp))})[name])[distinct] for name in names]

    def assert_cp_table(self, cp, n_splits, rel_error, rel=1e-9):
        """Equal down to the first tie at which the trees part."""
        table, tree = self.model.cp_table, self.model.tree
        parted = [tree.complexity[self.node_of[i]] for i in self.parted]
        parted += [self.nodes[i]["complexity"] for i in self.parted]
        floor = max(parted, default=-1) * (1 + 1e-9)
        ours, theirs = table["cp"] > floor, cp > floor
        assert list(table["n_splits"][ours]) == list(n_splits[theirs])
        assert table["cp"][ours] == close_to(cp[theirs], rel)
        assert table["rel_error"][ours] == close_to(rel_error[theirs])

    def assert_importance(self, model, recorded):
        expected = [recorded.get(name, 0) for name in model.schema.names]
        assert list(model.importances()) == close_to(expected)


FIELDS = [name.removeprefix("check_") for name in vars(RpartCase) if name.startswith("check_")]
