"""Every kernel runs in Numba's simulator, and compiles for real GPUs.

The simulator's trees are compared with the CPU's. This file's name puts it after the tests that
compile for the CPU, so that two workers do not both spend minutes on that.
"""

import importlib
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from gputree.core.compiling import Stage

ROOT = Path(__file__).parent.parent
pytest.importorskip("numba_cuda")

# Pruning and small regressions run on the host, and only files need their bins gathered.
HOST_ONLY = {"find_complexities", "solve_ridges", "copy_bins"}
# These only bound gains, or multiply by a power of two, so fusing cannot change a tree.
MAY_FUSE = {
    "search_sheets",
    "mark_branches",
    "find_leaves",
    "tally_rows",
    "pack_rows",
    "describe_bins",
}


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    listing = tmp_path_factory.mktemp("kernels") / "launched"
    simulator = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "GPUTREE_KERNEL_LIST": str(listing)}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/test_cuda.py"]
    done = subprocess.run(command, cwd=ROOT, env=simulator, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    kernels = sorted(pickle.loads(listing.read_bytes()), key=lambda kernel: kernel[:3])
    return [
        (getattr(importlib.import_module(module), name), *rest) for module, name, *rest in kernels
    ]


def test_every_stage_runs_in_the_simulator(launched):
    defined = set()
    for package in ("core.stages", "linear.stages", "kernels"):
        for file in Path(importlib.import_module(f"gputree.{package}").__path__[0]).glob("*.py"):
            if "@stage" in file.read_text():
                module = importlib.import_module(f"gputree.{package}.{file.stem}")
                defined |= {v.name for v in vars(module).values() if isinstance(v, Stage)}
    assert defined - {stage.name for stage, *_ in launched} == HOST_ONLY


@pytest.mark.parametrize("capability", [(7, 5), (9, 0)])
def test_every_kernel_compiles_with_no_fused_arithmetic(launched, capability, monkeypatch):
    from gputree.kernels.compiler import compile_kernel
    from gputree.kernels.runtime import Kernel

    gpu = SimpleNamespace(compute_capability=capability)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: gpu)
    for stage, mode, signature in launched:
        # The oldest architecture takes every variant, and a current one the default's.
        if mode and capability != (7, 5):
            continue
        ptx, cubin = compile_kernel(Kernel(stage, mode, signature, stage.lanes or 128), capability)
        assert cubin.startswith(b"\x7fELF")
        # Model trees need not agree to the bit between backends.
        if stage.name not in MAY_FUSE and ".linear." not in stage.function.__module__:
            assert not fusable(ptx), stage.name


def test_the_compiler_loads_under_a_numpy_without_row_stack():
    program = (
        "import numpy; vars(numpy).pop('row_stack', None); import numba; "
        "import gputree.kernels.compiler, numba.cuda.cudaimpl; "
        "assert not hasattr(numpy, 'row_stack')"
    )
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def fusable(ptx):
    """Multiply-adds, and products without a rounding mode that the assembler may fuse later."""
    products = set(re.findall(r"mul\.f64\s+(%\w+)", ptx))
    added = re.findall(r"(?:add|sub)\.f64\s+%\w+, (\S+), (\S+);", ptx)
    return re.findall(r"fma\.\w+\.f64", ptx) + [pair for pair in added if products & set(pair)]
