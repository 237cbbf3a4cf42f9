"""Timing a whole process, on Linux, with the children that outlive it."""

import compileall
import ctypes
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True, slots=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: int  # the peaks of the process and of those children, added up
    printed: bytes


def prepare() -> None:
    """Compiles our bytecode, as pip has the baselines', and adopts orphans so that they count."""
    for package in ("gpuqa", "ingest", "kb", "qa"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def timed(command: Sequence[str], env: Mapping[str, str] | None = None, text: str = "") -> Run:
    """The output goes to a pipe, because grep stops early for /dev/null."""
    with TemporaryFile() as given:
        given.write(text.encode())
        given.seek(0)
        start = time.perf_counter()
        with subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
        ) as process:
            printed = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    usages = [usage]
    with suppress(ChildProcessError):
        while True:
            usages.append(os.wait4(-1, 0)[2])
    cpu_seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Run(seconds, cpu_seconds, sum(usage.ru_maxrss for usage in usages) // 1024, printed)
