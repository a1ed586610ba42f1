// The parts of the page that are text: metrics, the inspected node, importances and rules.

const MAX_IMPORTANCES = 20;
const MAX_CLAUSES = 30;

const facts = (pairs) =>
  pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));

// `rows` hold a name, a value and the value's text.
function bars(rows, largest) {
  const cells = rows.flatMap(([name, value, text]) => [
    html("span", { title: name }, name),
    html("div", {
      class: value < 0 ? "bar negative" : "bar",
      style: `width:${(100 * Math.abs(value)) / (largest || 1)}%`,
    }),
    html("span", { class: "number" }, text),
  ]);
  return html("div", { class: "bars" }, cells);
}

// `columns` hold a heading, whether the column is of numbers, and a function from item to content.
function tableParts(columns, items, attributesOf = () => ({})) {
  const cell = (tag, isNumber, content) => html(tag, isNumber ? { class: "number" } : {}, content);
  const row = (item) =>
    html("tr", attributesOf(item), columns.map(([, kind, of]) => cell("td", kind, of(item))));
  return [
    html("thead", {}, html("tr", {}, columns.map(([name, kind]) => cell("th", kind, name)))),
    html("tbody", {}, items.map(row)),
  ];
}

function showMetrics(tree) {
  const { pruning, rootMse, test, metrics = [] } = tree.data;
  const pairs = [
    ["Leaves", count(tree.leaves.length)],
    ["Depth", count(tree.depth[tree.kept.at(-1)])],
  ];
  const addFit = (name, mse, share) =>
    pairs.push([`${name} RMSE`, number(Math.sqrt(mse))], [`${name} R²`, number(1 - share, 3)]);
  if (pruning) {
    pairs.push(["cp", pruning.cp[tree.row]]);
    for (const [name, errors] of [["Training", pruning.error], ["Cross-validated", pruning.cvError]]) {
      if (errors) addFit(name, errors[tree.row] * rootMse, errors[tree.row]);
    }
  }
  pairs.push(...metrics);
  if (test) {
    const sse = tree.leaves.reduce((sum, leaf) => sum + test.sse[leaf], 0);
    addFit("Test", sse / test.cells, sse / test.total);
    pairs.push(["Test rows", count(test.rows)]);
  }
  refill(byId("metrics"), facts(pairs));
}

function showNode(tree, node) {
  const { data } = tree;
  const [n, means] = [tree.n[node], tree.meansOf(node)];
  const sd = Math.sqrt(tree.sse[node] / tree.weight[node]);
  const pairs = [
    ["Rows", `${count(n)} (${number((100 * n) / tree.n[0], 3)}%)`],
    data.weighted && ["Weight", number(tree.weight[node])],
    means.length === 1 && ["Mean", tree.meanText(node)],
    ["SD", number(sd)],
    n > 1 && ["Standard error", number(sd / Math.sqrt(n - 1))],
    ["SSE", number(tree.sse[node])],
  ];
  const parts = [
    html("h2", {}, `${tree.isSplit(node) ? "Node" : "Leaf"} ${tree.number[node]}`),
    html("dl", {}, facts(pairs.filter(Boolean))),
  ];
  const add = (heading, content) => parts.push(html("h3", {}, heading), content);
  if (node) add("Conditions", html("ul", {}, tree.conditions(node).map((c) => html("li", {}, c))));
  if (data.formulas?.[node]) add("Formula", html("p", {}, data.formulas[node]));
  if (tree.isSplit(node)) add("Splits", splitTable(data.splits, node));
  if (means.length > 1) {
    const rows = means.map((mean, k) => [data.targets[k], mean, number(mean, data.digits)]);
    add("Means", bars(rows, Math.max(...means.map(Math.abs))));
  }
  refill(byId("inspector"), parts);
}

function splitTable(splits, node) {
  const length = splits.first[node + 1] - splits.first[node];
  const own = Array.from({ length }, (_, i) => splits.first[node] + i);
  const described = (split) => [
    html("span", { class: "and" }, splits.role[split] === "primary" ? "" : `${splits.role[split]} `),
    splits.condition[split],
  ];
  const numbers = ["improve", "agree", "adj", "count"]
    .filter((name) => own.some((split) => splits[name][split] !== null))
    .map((name) => [name, true, (split) => number(splits[name][split], 3)]);
  return html("table", {}, tableParts([["To the first child", false, described], ...numbers], own));
}

function showImportances(tree) {
  const sums = tree.importances();
  const total = sums.reduce((a, b) => a + b);
  const order = [...sums.keys()].filter((k) => sums[k] > 0).sort((a, b) => sums[b] - sums[a]);
  const rows = order
    .slice(0, MAX_IMPORTANCES)
    .map((k) => [tree.data.features[k], sums[k], `${((100 * sums[k]) / total).toFixed(1)}%`]);
  refill(byId("importance"), [rows.length ? bars(rows, rows[0][1]) : "No feature is used."]);
}

function showRules(tree, order, limit) {
  const mean = (leaf) => tree.meansOf(leaf)[0];
  const key = { tree: () => 0, rows: (leaf) => -tree.n[leaf], high: (leaf) => -mean(leaf), low: mean };
  const keyed = tree.leaves.map((leaf) => [key[order](leaf), leaf]).sort((a, b) => a[0] - b[0]);
  const shown = keyed.slice(0, limit).map(([, leaf]) => leaf);
  const clause = (text, position) => [
    html("span", { class: "and" }, position ? " and " : ""),
    html("span", { class: "clause" }, text),
  ];
  const conditions = (leaf) => {
    const all = tree.conditions(leaf);
    const rest = all.length - MAX_CLAUSES;
    const ending = rest > 0 ? ` and ${count(rest)} more: click to see them` : "";
    return leaf ? [...all.slice(0, MAX_CLAUSES).flatMap(clause), ending] : "all rows";
  };
  const { targets, formulas } = tree.data;
  const columns = [
    ["Leaf", true, (leaf) => String(tree.number[leaf])],
    ["Rows", true, (leaf) => count(tree.n[leaf])],
    [targets.length > 1 ? "Means" : "Mean", targets.length === 1, (leaf) => tree.meanText(leaf, 4)],
    ["Conditions", false, conditions],
  ];
  if (formulas) columns.push(["Formula", false, (leaf) => formulas[leaf]]);
  refill(byId("rules"), tableParts(columns, shown, (leaf) => ({ "data-node": leaf })));
  const total = counted(tree.leaves.length, "rule");
  byId("more-rules").hidden = shown.length === tree.leaves.length;
  byId("rule-count").textContent = byId("more-rules").hidden ? total : `${count(shown.length)} of ${total}`;
}
