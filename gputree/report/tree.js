// The whole tree, and the part of it that one row of the cp table keeps.

class Tree {
  constructor(data) {
    Object.assign(this, data.nodes);
    this.data = data;
    this.size = this.children.length;
    this.firstChild = new Int32Array(this.size);
    this.parent = new Int32Array(this.size).fill(-1);
    this.depth = new Int32Array(this.size);
    for (let node = 0, next = 1; node < this.size; node++) {
      this.firstChild[node] = next;
      for (const end = next + this.children[node]; next < end; next++) {
        this.parent[next] = node;
        this.depth[next] = this.depth[node] + 1;
      }
    }
  }

  // `kept` lists the nodes that remain. `number` is each one's number in the pruned model.
  prune(row) {
    this.row = row;
    this.kept = [0];
    this.number = new Int32Array(this.size).fill(-1);
    for (let at = 0; at < this.kept.length; at++) {
      this.number[this.kept[at]] = at;
      for (const child of this.childrenOf(this.kept[at])) this.kept.push(child);
    }
    this.leaves = this.depthFirst(() => true).filter((node) => !this.isSplit(node));
    this.under = new Int32Array(this.size);
    for (const leaf of this.leaves) this.under[leaf] = 1;
    for (let at = this.kept.length - 1; at > 0; at--) {
      this.under[this.parent[this.kept[at]]] += this.under[this.kept[at]];
    }
  }

  isSplit(node) {
    return this.children[node] > 0 && (this.data.pruning?.splitAt[node] ?? 0) <= this.row;
  }

  childrenOf(node) {
    const length = this.isSplit(node) ? this.children[node] : 0;
    return Array.from({ length }, (_, branch) => this.firstChild[node] + branch);
  }

  depthFirst(descends) {
    const order = [];
    for (const stack = [0]; stack.length; ) {
      const node = stack.pop();
      order.push(node);
      if (descends(node)) for (const child of this.childrenOf(node).reverse()) stack.push(child);
    }
    return order;
  }

  // From the root down to the node.
  path(node) {
    const nodes = [];
    for (; node >= 0; node = this.parent[node]) nodes.push(node);
    return nodes.reverse();
  }

  conditions(node) {
    const byFeature = new Map();
    for (const step of this.path(node).slice(1)) {
      byFeature.set(this.feature[this.parent[step]], this.merged[step]);
    }
    return [...byFeature.values()];
  }

  meansOf(node) {
    const width = this.data.targets.length;
    return this.means.slice(node * width, (node + 1) * width);
  }

  // The mean, or the names and means of the largest few of many.
  meanText(node, limit) {
    const means = this.meansOf(node);
    if (means.length === 1) return number(means[0], this.data.digits);
    const order = [...means.keys()];
    if (order.length > limit) order.sort((a, b) => Math.abs(means[b]) - Math.abs(means[a]));
    const named = order.slice(0, limit).map((k) => `${this.data.targets[k]} ${number(means[k], 3)}`);
    return named.join(", ") + (order.length > limit && limit > 1 ? ", …" : "");
  }

  importances() {
    if (this.data.importances) return this.data.importances;
    const { first } = this.data.splits;
    const { feature, earned } = this.data.credits;
    const sums = this.data.features.map(() => 0);
    for (const node of this.kept.filter((node) => this.isSplit(node))) {
      for (let split = first[node]; split < first[node + 1]; split++) {
        sums[feature[split]] += earned[split];
      }
    }
    return sums;
  }
}
