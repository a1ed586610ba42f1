// The tree as cards from left to right. Only what is in view is drawn, so size costs little.

const CARD = { width: 176, height: 52, column: 212, row: 58 };
const UNFOLDED_LEAVES = 16;
const MAX_CARDS = 1500;
const LEGIBLE_ZOOM = 0.6;

class TreeView {
  constructor(element, tree, onSelect) {
    Object.assign(this, { element, tree, onSelect, selected: 0, zoom: 1, x: 0, y: 0 });
    this.choices = new Map(); // the nodes that the reader folded (false) or unfolded (true)
    this.unfoldAll = false;
    this.ruler = document.createElement("canvas").getContext("2d");
    this.listen();
  }

  isOpen(node) {
    const byDefault = this.unfoldAll || this.tree.depth[node] < this.openDepth;
    return this.tree.isSplit(node) && (this.choices.get(node) ?? byDefault);
  }

  // Call after the tree is pruned.
  reset() {
    const { tree } = this;
    const added = [];
    for (const node of tree.kept) {
      const extra = tree.isSplit(node) ? tree.children[node] - 1 : 0;
      added[tree.depth[node]] = (added[tree.depth[node]] ?? 0) + extra;
    }
    let ends = 1;
    const tooDeep = added.findIndex((extra) => (ends += extra) > UNFOLDED_LEAVES);
    this.openDepth = tooDeep < 0 ? Infinity : Math.max(tooDeep, 1);
    this.arrange();
    this.fit(LEGIBLE_ZOOM);
  }

  setAll(unfolded) {
    this.choices.clear();
    this.unfoldAll = unfolded;
    this.reset();
  }

  arrange() {
    const { tree } = this;
    this.shown = tree.depthFirst((node) => this.isOpen(node));
    this.top = new Float64Array(tree.size);
    this.width = this.height = 0;
    [this.low, this.high] = [Infinity, -Infinity];
    for (const node of this.shown) {
      this.width = Math.max(this.width, this.left(node) + CARD.width + 60);
      this.low = Math.min(this.low, tree.meansOf(node)[0]);
      this.high = Math.max(this.high, tree.meansOf(node)[0]);
      if (this.isOpen(node)) continue;
      this.top[node] = this.height;
      this.height += CARD.row;
    }
    for (const node of this.shown.filter((node) => this.isOpen(node)).reverse()) {
      const first = tree.firstChild[node];
      this.top[node] = (this.top[first] + this.top[first + tree.children[node] - 1]) / 2;
    }
  }

  left(node) {
    return this.tree.depth[node] * CARD.column;
  }

  // A tree that does not fit at `least` zoom is shown from its root.
  fit(least = 0) {
    const { width, height } = this.element.getBoundingClientRect();
    const whole = Math.min((width - 12) / this.width, (height - 12) / this.height, 1.15);
    this.zoom = Math.max(whole, least, 1e-4);
    this.x = Math.max((width - this.width * this.zoom) / 2, 6);
    const fits = this.height * this.zoom <= height;
    this.y = height / 2 - this.zoom * (fits ? this.height / 2 : this.top[0] + CARD.height / 2);
    this.draw();
  }

  zoomBy(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const change = Math.min(Math.max(this.zoom * factor, 1e-4), 4) / this.zoom;
    this.x = x - (x - this.x) * change;
    this.y = y - (y - this.y) * change;
    this.zoom *= change;
    this.draw();
  }

  // The node stays where it is on the screen.
  toggle(node) {
    const before = this.top[node];
    this.choices.set(node, !this.isOpen(node));
    this.arrange();
    this.y += (before - this.top[node]) * this.zoom;
    this.draw();
  }

  // Unfold the way to a node, and bring it into view.
  reveal(node) {
    for (const above of this.tree.path(node).slice(0, -1)) this.choices.set(above, true);
    this.arrange();
    const [left, right, top, bottom] = this.view();
    const [x, y] = [this.left(node), this.top[node]];
    const inView = x > left && x + CARD.width < right && y > top && y + CARD.height < bottom;
    if (!inView || this.zoom < LEGIBLE_ZOOM) {
      this.zoom = Math.max(this.zoom, LEGIBLE_ZOOM);
      this.x = this.element.clientWidth / 2 - (x + CARD.width / 2) * this.zoom;
      this.y = this.element.clientHeight / 2 - (y + CARD.height / 2) * this.zoom;
    }
    this.select(node);
  }

  select(node) {
    this.selected = node;
    this.draw();
    this.onSelect(node);
  }

  view() {
    const { clientWidth, clientHeight } = this.element;
    const edges = [-this.x, clientWidth - this.x, -this.y, clientHeight - this.y];
    return edges.map((edge) => edge / this.zoom);
  }

  draw() {
    const { tree } = this;
    const [left, right, top, bottom] = this.view();
    const crosses = (node, from, to) =>
      this.left(node) + CARD.column > left &&
      this.left(node) - CARD.column < right &&
      Math.max(from, to) + CARD.height > top &&
      Math.min(from, to) < bottom;
    const cards = this.shown.filter((node) => crosses(node, this.top[node], this.top[node]));
    const edges = this.shown.filter(
      (node) => node && crosses(node, this.top[node], this.top[tree.parent[node]]),
    );
    const onPath = new Set(tree.path(this.selected));
    const parts = [];
    if (edges.length > MAX_CARDS) {
      const d = edges.map((node) => this.edgeShape(node) + `h${CARD.width}`).join("");
      parts.push(svg("path", { class: "edge", d, "vector-effect": "non-scaling-stroke" }));
    } else {
      const marked = edges.filter((node) => onPath.has(node));
      for (const node of [...edges.filter((node) => !onPath.has(node)), ...marked]) {
        const width = Math.max(1.2 + (7 * tree.n[node]) / tree.n[0], 0.6 / this.zoom);
        const kind = onPath.has(node) ? "edge on-path" : "edge";
        parts.push(svg("path", { class: kind, d: this.edgeShape(node), "stroke-width": width }));
      }
    }
    if (cards.length <= MAX_CARDS) for (const node of cards) parts.push(this.card(node));
    const transform = `translate(${this.x} ${this.y}) scale(${this.zoom})`;
    this.element.replaceChildren(svg("g", { transform }, parts));
  }

  edgeShape(node) {
    const parent = this.tree.parent[node];
    const [from, to] = [this.left(parent) + CARD.width, this.left(node)];
    const [start, end] = [parent, node].map((each) => this.top[each] + CARD.height / 2);
    return `M${from} ${start}H${to - 14}V${end}H${to}`;
  }

  card(node) {
    const { tree } = this;
    const kinds = ["node", tree.isSplit(node) ? "" : "leaf", node === this.selected ? "selected" : ""];
    const card = svg(
      "g",
      {
        class: kinds.filter(Boolean).join(" "),
        "data-node": node,
        transform: `translate(${this.left(node)} ${this.top[node]})`,
      },
      svg("rect", { width: CARD.width, height: CARD.height, rx: 6, fill: this.color(node) }),
    );
    if (this.zoom < 0.25) return card;
    const name = node ? tree.data.features[tree.feature[tree.parent[node]]] : "all rows";
    const test = node ? `${name}${/^[<≥]/.test(tree.label[node]) ? "" : ":"} ${tree.label[node]}` : name;
    const detail = `${tree.meanText(node, 1)} · n = ${count(tree.n[node])}`;
    // A test that is too long for one line takes two.
    const lines = this.fitted(test, 600) === test ? [test] : [name, tree.label[node]];
    const first = 22 - 7 * (lines.length - 1);
    card.append(
      svg("title", {}, `${test}\n${detail}`),
      ...lines.map((line, i) =>
        svg("text", { class: "condition", x: 8, y: first + 14 * i }, this.fitted(line, 600)),
      ),
      svg("text", { x: 8, y: first + 14 * lines.length + 2 }, this.fitted(detail, 400)),
    );
    if (tree.isSplit(node)) card.append(this.toggleButton(node));
    return card;
  }

  toggleButton(node) {
    const text = this.isOpen(node) ? "−" : `+${count(this.tree.under[node])}`;
    const width = 9 + 7 * text.length;
    return svg(
      "g",
      { class: "toggle", transform: `translate(${CARD.width - 6} ${CARD.height / 2 - 8})` },
      svg("title", {}, this.isOpen(node) ? "Fold" : `Unfold ${count(this.tree.under[node])} leaves`),
      svg("rect", { width, height: 16, rx: 8 }),
      svg("text", { x: width / 2, y: 12 }, text),
    );
  }

  fitted(text, weight) {
    this.ruler.font = `${weight} 12px system-ui, sans-serif`;
    const letters = [...text].slice(0, 60);
    let shown = text;
    while (this.ruler.measureText(shown).width > CARD.width - 18) {
      letters.pop();
      shown = letters.join("") + "…";
    }
    return shown;
  }

  color(node) {
    const means = this.tree.meansOf(node);
    if (means.length > 1) return "#f3f6f9";
    const share = (means[0] - this.low) / (this.high - this.low) || 0;
    return `hsl(206 66% ${98 - 30 * share}%)`;
  }

  listen() {
    const { element, tree } = this;
    let drag = null;
    let dragged = false; // the click that ends a drag selects nothing
    element.addEventListener("pointerdown", (event) => {
      drag = { x: event.clientX - this.x, y: event.clientY - this.y, moved: false };
    });
    window.addEventListener("pointermove", (event) => {
      if (!drag || !event.buttons) return;
      const [x, y] = [event.clientX - drag.x, event.clientY - drag.y];
      drag.moved ||= Math.hypot(x - this.x, y - this.y) > 4;
      if (!drag.moved) return;
      Object.assign(this, { x, y });
      this.draw();
    });
    for (const type of ["pointerup", "pointercancel"]) {
      window.addEventListener(type, () => ([dragged, drag] = [drag?.moved, null]));
    }
    element.addEventListener("click", (event) => {
      const card = event.target.closest(".node");
      if (!card || dragged) return;
      const node = Number(card.dataset.node);
      if (event.target.closest(".toggle")) this.toggle(node);
      else this.select(node);
    });
    element.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = element.getBoundingClientRect();
      const step = Math.max(Math.min(event.deltaY, 30), -30);
      this.zoomBy(Math.exp(-step / 120), event.clientX - left, event.clientY - top);
    });
    element.addEventListener("keydown", (event) => {
      const node = this.selected;
      const sibling = (step) => (tree.parent[node + step] === tree.parent[node] ? node + step : node);
      const next = {
        ArrowLeft: Math.max(tree.parent[node], 0),
        ArrowRight: tree.childrenOf(node)[0] ?? node,
        ArrowUp: sibling(-1),
        ArrowDown: sibling(1),
      }[event.key];
      if (event.key === "Enter") this.toggle(node);
      else if (next === undefined) return;
      else this.reveal(next);
      event.preventDefault();
    });
    window.addEventListener("resize", () => this.draw());
  }
}
