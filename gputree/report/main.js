// Joins the controls to the views.

const RULES_PER_PAGE = 100;

function start(data) {
  const tree = new Tree(data);
  const view = new TreeView(byId("tree"), tree, (node) => showNode(tree, node));
  const { pruning } = data;
  const canPrune = pruning?.leaves.length > 1;
  const chart = canPrune ? new CpChart(byId("cp-chart"), pruning, prune) : null;
  const marks = Object.entries(canPrune ? pruning.marks : {}).map(([name, row]) => {
    const text = `${name[0].toUpperCase()}${name.slice(1)}: ${counted(pruning.leaves[row], "leaf", "leaves")}`;
    return html("button", { "data-row": row }, text);
  });
  let ruleLimit = RULES_PER_PAGE;

  function listRules(limit) {
    ruleLimit = limit;
    showRules(tree, byId("rule-order").value, limit);
  }

  function prune(row) {
    tree.prune(row);
    byId("slider").value = row;
    byId("slider").setAttribute("aria-valuetext", counted(tree.leaves.length, "leaf", "leaves"));
    for (const mark of marks) mark.setAttribute("aria-pressed", Number(mark.dataset.row) === row);
    chart?.mark(row);
    showMetrics(tree);
    showImportances(tree);
    listRules(RULES_PER_PAGE);
    view.selected = tree.path(view.selected).findLast((node) => tree.number[node] >= 0);
    view.reset();
    showNode(tree, view.selected);
  }

  const on = (id, type, action) => byId(id).addEventListener(type, action);
  on("slider", "input", (event) => prune(Number(event.target.value)));
  on("unfold", "click", () => view.setAll(true));
  on("fold", "click", () => view.setAll(false));
  on("zoom-in", "click", () => view.zoomBy(1.5));
  on("zoom-out", "click", () => view.zoomBy(1 / 1.5));
  on("fit", "click", () => view.fit());
  on("rule-order", "change", () => listRules(RULES_PER_PAGE));
  on("more-rules", "click", () => listRules(ruleLimit * 2));
  on("rules", "click", (event) => {
    const row = event.target.closest("tbody tr");
    if (!row || !getSelection().isCollapsed) return;
    view.reveal(Number(row.dataset.node));
    byId("explorer").scrollIntoView({ block: "nearest" });
  });
  for (const mark of marks) mark.addEventListener("click", () => prune(Number(mark.dataset.row)));

  byId("notes").textContent = data.notes.join(". ") + ".";
  refill(byId("marks"), marks);
  byId("pruning").hidden = byId("cp-panel").hidden = !canPrune;
  byId("slider").max = canPrune ? pruning.leaves.length - 1 : 0;
  if (data.targets.length > 1) byId("rule-order").length = 2; // many means have no one order
  prune(pruning?.start ?? 0);
}

start(JSON.parse(byId("data").textContent));
