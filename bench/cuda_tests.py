"""The CUDA tests on this machine's GPU, and again under compute-sanitizer if that is installed."""

import shutil
import subprocess
import sys
from collections.abc import Iterator

PYTEST = [sys.executable, "-m", "pytest", "-q", "--tb=short", "tests/test_cuda.py"]
# The sanitizer slows kernels a hundredfold.
SANITIZED = ["-k", "every_path or every_criterion or shared_memory or zoomed"]


def run() -> Iterator[dict]:
    commands = {"tests": PYTEST}
    if sanitizer := shutil.which("compute-sanitizer"):
        for tool in ("memcheck", "racecheck"):
            commands[tool] = [
                sanitizer,
                "--tool",
                tool,
                "--error-exitcode",
                "1",
                *PYTEST,
                *SANITIZED,
            ]
    for name, command in commands.items():
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            print(done.stdout[-6000:], flush=True)
        yield {"check": name, "passed": not done.returncode, "last": done.stdout.splitlines()[-1]}
