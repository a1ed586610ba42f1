"""Turning plain functions into device code.

A stage is a function `stage(item, worker, *arguments)` that a device calls once for each item,
in any order and in parallel. It allocates nothing and decides no policy. A *team* stage shares
each item among `worker.lanes` threads, which stride over the item's rows and combine their
results through the `team_` primitives. A CPU team is one thread, so there no two items may write
to the same place.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from gputree.core import primitives


@dataclass(frozen=True, eq=False)
class Stage:
    function: Any
    lanes: int  # the threads of a GPU's team; 0 if an item takes one thread
    writes: tuple[str, ...]  # the arguments written to; host arrays among them are copied back

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def is_written(self) -> tuple[bool, ...]:
        code = self.function.__code__
        return tuple(name in self.writes for name in code.co_varnames[2 : code.co_argcount])


def stage(*writes: str, team: bool = False, lanes: int = 128) -> Callable[[Callable], Stage]:
    return lambda function: Stage(function, lanes if team else 0, writes)


def names_for(device_primitives: ModuleType, mode: int) -> dict[str, Any]:
    """What to rebind so that plain functions run on a device, in one mode."""
    own = vars(device_primitives)
    names: dict[str, Any] = {"MODE": mode}
    for name, value in vars(primitives).items():
        if isinstance(value, FunctionType):
            names[name] = own.get(name, value)
            if mode != primitives.MANY_TARGETS:
                names[name] = own.get(f"{name}_of_one", names[name])
    return names


def specialise(
    function: Any, jit: Callable, names: Mapping[str, Any], done: dict[Any, Any], label: str
) -> Any:
    """`jit` applied to a copy of `function` and of all it calls, with `names` rebound.

    `done` remembers earlier copies for the same `names`. `label` keeps their symbols apart.
    """
    if function not in done:
        done[function] = jit(rebound(function, jit, names, done, label))
    return done[function]


def rebound(
    function: Any, jit: Callable, names: Mapping[str, Any], done: dict[Any, Any], label: str
) -> Any:
    """As `specialise`, but the outermost copy is left for the caller to compile."""
    namespace = dict(function.__globals__)
    for name, value in _globals_of(function, names):
        plain = isinstance(value, FunctionType) and (
            value in done or value.__module__.startswith("gputree.")
        )
        namespace[name] = specialise(value, jit, names, done, label) if plain else value
    copy = FunctionType(function.__code__, namespace, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{label}"
    return copy


def fingerprint(function: Any, names: Mapping[str, Any], salt: bytes) -> str:
    """A digest of everything that compiled code takes from `function` and its callees."""
    digest, seen, waiting = hashlib.sha256(salt), {function}, [function]
    while waiting:
        current = waiting.pop()
        code = current.__code__
        digest.update(code.co_code + repr((code.co_consts, code.co_names)).encode())
        for _, value in _globals_of(current, names):
            if isinstance(value, int | float | tuple):
                digest.update(repr(value).encode())
            elif isinstance(value, FunctionType) and value not in seen:
                seen.add(value)
                waiting.append(value)
    return digest.hexdigest()[:16]


def _globals_of(function: Any, names: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in function.__code__.co_names:
        if name in function.__globals__:
            yield name, names.get(name, function.__globals__[name])
