"""Compiling a stage to machine code for one kind of GPU. This needs no driver."""

import re
from functools import cache
from typing import Any, NamedTuple

from gputree.core.compiling import names_for, rebound
from gputree.core.teams import TILE_LANES
from gputree.kernels import drivers, primitives
from gputree.kernels.runtime import ENTRY, Kernel
from gputree.kernels.toolkit import cuda, from_dtype, types


class Compiled(NamedTuple):
    ptx: str
    cubin: bytes


def bound_driver(kernel: Kernel, jit: Any, done: dict[Any, Any], **more_names: Any) -> Any:
    driver = drivers.run_in_teams if kernel.stage.lanes else drivers.run_alone
    names = names_for(primitives, kernel.mode) | more_names
    names |= {"STAGE": kernel.stage.function, "LANES": kernel.threads}
    return rebound(driver, jit, names, done, f"mode{kernel.mode}")


def compile_kernel(kernel: Kernel, capability: tuple[int, int]) -> Compiled:
    from cuda.core import Program, ProgramOptions

    driver = bound_driver(kernel, cuda.jit(device=True, forceinline=True), _copies(kernel.mode))
    signature = types.void(*map(_numba_type, kernel.signature))
    # Passes over rows wait for memory, so they give up registers for more threads at once.
    bounds = kernel.threads, 1024 // kernel.threads if kernel.threads >= TILE_LANES else 1
    ptx, _ = cuda.compile_ptx(driver, signature, cc=capability, launch_bounds=bounds)
    found = re.search(r"\.entry (\w+)\(([^)]*)\)", ptx)
    # Numba does not promise to keep its calling convention, and a wrong launch would not fail.
    parameters = re.findall(r"\.param \.\w(\d+)", found[2]) if found else []
    if not found or parameters != ["64"] * sum(map(_n_words, kernel.signature)):
        raise RuntimeError("This version of numba-cuda passes arguments in an unknown way.")
    ptx = ptx.replace(found[1], ENTRY)
    options = ProgramOptions(arch="sm_{}{}".format(*capability))
    return Compiled(ptx, bytes(Program(ptx, "ptx", options).compile("cubin").code))


@cache
def _copies(mode: int) -> dict[Any, Any]:
    return {}


def _numba_type(signature: Any) -> Any:
    if isinstance(signature, str):
        return types.int64 if signature == "int" else types.float64
    kind, inner = signature
    if isinstance(inner, int):
        return types.Array(from_dtype(kind), inner, "C")
    return types.BaseTuple.from_types([_numba_type(part) for part in inner], kind)


def _n_words(signature: Any) -> int:
    if isinstance(signature, str):
        return 1
    inner = signature[1]
    return 5 + 2 * inner if isinstance(inner, int) else sum(map(_n_words, inner))
