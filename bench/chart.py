"""python -m bench.chart: draw docs/performance.png from the saved results."""

import json
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent
OURS, THEIRS = "#2b7bba", "#b4bcc4"


def main() -> None:
    rows = json.loads((HERE / "results" / "trees.json").read_text())["rows"]
    names = list(dict.fromkeys(row["table"] for row in rows))
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    for ax, name in zip(figure.subplots(2, 2).flat, names, strict=True):
        best: dict[str, float] = {}
        for row in rows:
            if row["table"] == name:
                library = row["library"].split(" by ")[0]
                best[library] = min(row["seconds"], best.get(library, float("inf")))
        bars = ax.barh(list(best), list(best.values()), color=[OURS] + [THEIRS] * (len(best) - 1))
        ax.bar_label(bars, [f"{seconds:.3g} s" for seconds in best.values()], padding=3)
        ax.set_title(name, loc="left", fontsize=11)
        ax.set(xticks=[], xlim=(0, 1.2 * max(best.values())))
        ax.invert_yaxis()
        ax.tick_params(left=False)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(HERE.parent / "docs" / "performance.png", dpi=90)


if __name__ == "__main__":
    main()
