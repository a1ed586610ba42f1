"""python -m bench [SUITE ...]: measure, print, and write bench/results/."""

import argparse
import importlib
import json
import os
import platform
from datetime import date
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from bench.timing import gpu_name
from gputree.tables.results import Table

RESULTS = Path(__file__).parent / "results"
CPU_SUITES = (
    *("trees", "shapes", "pruning", "multivariate", "model_trees", "predicting", "startup"),
    *("files", "service", "interfaces", "large", "threads", "sizes"),
)
GPU_SUITES = ("cuda_tests", "cuda_trees", "cuda_features", "cuda_stages", "cuda_crossover")
PACKAGES = ("gputree", "numba", "numpy", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        metavar="SUITE",
        help=f"trees (the default), cpu, cuda, or any of: {', '.join(CPU_SUITES + GPU_SUITES)}",
    )
    parser.add_argument("--out", type=Path, default=RESULTS, help="the folder for results")
    arguments = parser.parse_args()
    groups = {"cpu": CPU_SUITES, "cuda": GPU_SUITES}
    suites = [s for name in arguments.suites or ["trees"] for s in groups.get(name, (name,))]
    if unknown := set(suites) - {*CPU_SUITES, *GPU_SUITES}:
        parser.error(f"there is no suite {unknown.pop()!r}")
    if set(suites) & set(GPU_SUITES) and not gpu_name():
        parser.error("the cuda suites need a GPU, and the extra cuda12 or cuda13")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for suite in suites:
        rows = []
        for row in importlib.import_module(f"bench.{suite}").run():
            rows.append({name: _rounded(value) for name, value in row.items()})
            result = {"suite": suite, "machine": _machine(), "rows": rows}
            (arguments.out / f"{suite}.json").write_text(json.dumps(result, indent=1) + "\n")
        names = dict.fromkeys(name for row in rows for name in row)
        table = Table({name: [row.get(name) for row in rows] for name in names})
        print(suite, table.to_text(), "", sep="\n", flush=True)


def _rounded(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return float(f"{value:.4g}") if isinstance(value, float) else value


def _machine() -> dict[str, Any]:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    models = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return {
        "date": date.today().isoformat(),
        "cpu": next(models, platform.processor()),
        "cores": os.cpu_count(),
        "gpu": gpu_name(),
        "python": platform.python_version(),
        "packages": {name: found for name in PACKAGES if (found := _version(name))},
    }


def _version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


if __name__ == "__main__":
    main()
