"""Model trees on CUDA: on a GPU, or else on a tiny table in the simulator."""

import importlib
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from gputree import ModelTree
from gputree.backends import cuda_problem
from gputree.core.compiling import Stage
from gputree.kernels.availability import simulated
from tests.model_tree_cases import coarse_table
from tests.test_cuda import note_kernels  # noqa: F401

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.xdist_group("cuda")


@pytest.mark.skipif(bool(cuda_problem()), reason=f"no GPU: {cuda_problem()}")
def test_cuda_agrees_with_the_cpu():
    X, y, w = coarse_table(120 if simulated() else 50_000)
    options = {"n_committees": 2, "n_neighbors": 3, "categorical_features": [3]}
    options["max_depth"] = 2 if simulated() else None
    cuda, cpu = (ModelTree(backend=name, **options).fit(X, y, w) for name in ("cuda", "cpu"))
    assert cuda.backend_ == "cuda"
    assert cuda.get_n_leaves() > 1
    assert np.array_equal(cuda.apply(X), cpu.apply(X))
    assert cuda.predict(X[:50]) == pytest.approx(cpu.predict(X[:50]), abs=0.01)
    if not simulated():
        again = ModelTree(backend="cuda", **options).fit(X, y, w)
        assert np.array_equal(again.predict(X[:500]), cuda.predict(X[:500]))


def test_every_stage_runs_in_the_simulator_and_compiles(tmp_path, monkeypatch):
    pytest.importorskip("numba_cuda")
    from gputree.kernels.compiler import compile_kernel
    from gputree.kernels.runtime import Kernel

    listing = tmp_path / "launched"
    simulator = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "GPUTREE_KERNEL_LIST": str(listing)}
    test = f"{__file__}::test_cuda_agrees_with_the_cpu"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    done = subprocess.run(command, cwd=ROOT, env=simulator, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    stages = {}
    for file in (ROOT / "gputree/linear/stages").glob("[a-z]*.py"):
        module = importlib.import_module(f"gputree.linear.stages.{file.stem}")
        stages |= {v.name: v for v in vars(module).values() if isinstance(v, Stage)}
    launched = {name: rest for _, name, *rest in pickle.loads(listing.read_bytes())}
    assert stages.keys() - launched.keys() == {"solve_ridges"}
    gpu = SimpleNamespace(compute_capability=(7, 5))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: gpu)
    for name in stages.keys() & launched.keys():
        kernel = Kernel(stages[name], *launched[name], stages[name].lanes or 128)
        assert compile_kernel(kernel, (7, 5)).cubin.startswith(b"\x7fELF")
