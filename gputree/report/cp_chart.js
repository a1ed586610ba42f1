// Error against size. Clicking picks the nearest size.

const CHART = { left: 40, right: 378, top: 26, bottom: 212 };

class CpChart {
  constructor(element, pruning, onPick) {
    const { leaves, error, cvError, cvSe, marks } = pruning;
    const most = leaves.at(-1);
    const scale = most > 25 ? Math.log : (size) => size - 1;
    const x = (size) => CHART.left + ((CHART.right - CHART.left) * scale(size)) / (scale(most) || 1);
    const edge = (sign) => cvError.map((value, row) => value + sign * cvSe[row]);
    const all = cvError ? [...error, ...edge(-1), ...edge(1)] : error;
    const high = all.reduce((a, b) => Math.max(a, b));
    const low = Math.min(all.reduce((a, b) => Math.min(a, b)), high - 0.01);
    const y = (value) => CHART.bottom - ((CHART.bottom - CHART.top) * (value - low)) / (high - low);
    const points = (values) => values.map((value, row) => `${x(leaves[row])},${y(value)}`);
    const across = (kind, at) =>
      svg("line", { class: kind, x1: CHART.left, x2: CHART.right, y1: y(at), y2: y(at) });
    const text = (at, up, anchor, words) => svg("text", { x: at, y: up, "text-anchor": anchor }, words);

    for (const tick of roundTicks(low, high)) {
      element.append(across("grid", tick), text(CHART.left - 6, y(tick) + 4, "end", number(tick)));
    }
    const powers = [1, 10, 100, 1000, 10000].flatMap((size) => (most > 500 ? size : [size, 3 * size]));
    const sizes = most > 25 ? powers : roundTicks(0, most).filter(Number.isInteger);
    for (const size of sizes.filter((size) => size >= 1 && size <= most)) {
      element.append(text(x(size), CHART.bottom + 16, "middle", count(size)));
    }
    element.append(text((CHART.left + CHART.right) / 2, CHART.bottom + 34, "middle", "Leaves"));
    const lines = [["training", "Training", error, CHART.left]];
    if (cvError) {
      lines.push(["validated", "Cross-validated ± 1 SE", cvError, CHART.left + 90]);
      const band = [...points(edge(1)), ...points(edge(-1)).reverse()];
      element.append(svg("polygon", { class: "band", points: band.join(" ") }));
      if ("minimum" in marks) element.append(across("limit", edge(1)[marks.minimum]));
    }
    for (const [kind, name, values, at] of lines) {
      element.append(
        svg("polyline", { class: kind, points: points(values).join(" ") }),
        svg("path", { class: kind, d: `M${at} 8h16` }),
        text(at + 21, 12, "start", name),
      );
    }
    this.places = leaves.map(x);
    this.cursor = svg("line", { class: "cursor", y1: CHART.top, y2: CHART.bottom });
    element.append(this.cursor);
    element.addEventListener("click", (event) => {
      const { left, width } = element.getBoundingClientRect();
      const at = ((event.clientX - left) / width) * element.viewBox.baseVal.width;
      const distance = (row) => Math.abs(this.places[row] - at);
      onPick([...leaves.keys()].reduce((a, b) => (distance(b) < distance(a) ? b : a)));
    });
  }

  mark(row) {
    for (const end of ["x1", "x2"]) this.cursor.setAttribute(end, this.places[row]);
  }
}

function roundTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = [1, 2, 5, 10].map((m) => m * power).find((size) => (high - low) / size <= 7);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}
