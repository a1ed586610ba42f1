"""The CUDA tests on this machine's GPU, and again under compute-sanitizer if that is installed."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

PYTEST = [sys.executable, "-m", "pytest", "-q", "--tb=short", "tests/test_cuda.py"]
# The sanitizer slows kernels a hundredfold.
SANITIZED = ["-k", "zoomed or random_tables and 10 or every_criterion or shared_memory and 64"]


def run() -> Iterator[dict]:
    commands = {"tests": [*PYTEST, "-n", "auto"]}
    if sanitizer := shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "synccheck", "racecheck"):
            options = "--tool", tool, "--error-exitcode", "1"
            commands[tool] = [sanitizer, *options, *PYTEST, *SANITIZED]
    with ThreadPoolExecutor(len(commands)) as threads:
        yield from threads.map(_check, commands, commands.values())


def _check(name: str, command: list[str]) -> dict:
    # Without CuPy's pool, the sanitizer sees where each array ends.
    environment = os.environ | ({} if name == "tests" else {"GPUTREE_TEST_WITHOUT_POOL": "1"})
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
    )
    if done.returncode:
        print(done.stdout[-6000:], flush=True)
    return {"check": name, "passed": not done.returncode, "last": done.stdout.splitlines()[-1]}
