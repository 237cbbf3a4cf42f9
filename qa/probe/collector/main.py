"""Runs every step at once, each in a process of its own, and prints the snapshot."""

import json
import os
import signal
import sys
import threading
import time
from importlib import import_module
from typing import IO, Callable, Dict

from qa.probe.collector.common import Json, Values
from qa.probe.collector.deep import TRIALS, collect_trial
from qa.probe.collector.driver import collect_cuda, collect_nvidia_smi, collect_nvml
from qa.probe.collector.host import collect_kernel_log, collect_system
from qa.probe.collector.libraries import collect_libraries
from qa.probe.collector.packages import collect_python, package_folder
from qa.probe.collector.privacy import name_remover, without_names
from qa.probe.collector.toolchain import collect_compiler, collect_toolkit

SNAPSHOT_VERSION = 1
STEP_SECONDS = 5.5
NVML_HEAD_START_SECONDS = 1.0
TRIAL_SECONDS = 120.0
STEPS: Dict[str, Callable[[], Values]] = {
    "cuda": collect_cuda,
    "nvml": collect_nvml,
    "libraries": collect_libraries,
    "toolkit": collect_toolkit,
    "compiler": collect_compiler,
    "system": collect_system,
    "kernel_log": collect_kernel_log,
    "python": collect_python,
    "nvidia_smi": collect_nvidia_smi,
}


def perform(name: str, descriptor: int) -> None:
    """The child's side: one line of JSON a value. It never returns."""
    try:
        out = os.fdopen(os.dup(descriptor), "w", buffering=1)
        silence = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):  # libraries print, and a stuck child must hold no pipe open
            os.dup2(silence, standard)
        started = time.monotonic()
        try:
            for pair in STEPS[name]() if name in STEPS else collect_trial(name):
                out.write(json.dumps(pair) + "\n")
        except Exception as error:  # one step's surprise must not cost the others
            out.write(json.dumps(["problem", f"{type(error).__name__}: {error}"]) + "\n")
        out.write('["seconds", {:.3f}]\n'.format(time.monotonic() - started))
        out.write('["finished", true]\n')
    finally:
        os._exit(0)


class Step:
    """The parent's side. Forking spares an interpreter's start-up; Windows runs the file anew."""

    def __init__(self, name: str, deadline: float) -> None:
        self.values: Json = {}
        self.deadline = deadline
        reading, writing = os.pipe()
        if sys.platform == "win32":
            import subprocess

            command = [sys.executable, sys.argv[0], "--step", name]
            self.process = subprocess.Popen(command, stdout=writing)
        else:
            self.pid = os.fork()
            if self.pid == 0:
                os.setpgid(0, 0)
                signal.alarm(int(deadline - time.monotonic()) + 2)  # in case the parent is gone
                perform(name, writing)
        os.close(writing)
        self.reader = threading.Thread(target=self.read, args=[os.fdopen(reading)], daemon=True)

    def read(self, pipe: IO[str]) -> None:
        for line in pipe:
            if line.endswith("\n"):
                key, value = json.loads(line)
                self.values[key] = value
                if key == "finished":  # releasing the GPU can take longer than all the rest
                    return

    def wait(self, until: float) -> None:
        if self.reader.ident is None:  # started late, as forking beside threads is unsafe
            self.reader.start()
        self.reader.join(max(0.0, until - time.monotonic()))

    def result(self) -> Json:
        self.wait(self.deadline)
        hung = self.reader.is_alive()
        values = dict(self.values)
        if not values.pop("finished", False):
            values["problem"] = "timeout" if hung else "crash"
        if sys.platform == "win32":
            self.process.kill()
            return values
        if values.get("problem") == "crash":
            values["signal"] = os.WTERMSIG(os.waitpid(self.pid, 0)[1])
        try:
            os.killpg(self.pid, signal.SIGKILL)  # with any program that it left hanging
        except OSError:
            pass
        return values


def collect(deep: bool) -> Json:
    started = time.monotonic()
    deadline = started + STEP_SECONDS
    steps = {name: Step(name, deadline) for name in ("cuda", "nvml")}  # the slowest on a GPU
    import_module("subprocess")  # once, rather than in each step that runs a program
    steps.update((n, Step(n, deadline)) for n in STEPS if n not in ("cuda", "nvml", "nvidia_smi"))
    steps["nvml"].wait(started + NVML_HEAD_START_SECONDS)
    if "gpus" not in steps["nvml"].values:
        steps["nvidia_smi"] = Step("nvidia_smi", deadline)
    for step in steps.values():
        step.wait(started)
    snapshot: Json = {"gpuqa_snapshot": SNAPSHOT_VERSION}
    snapshot.update((name, step.result()) for name, step in steps.items())
    if deep:  # afterwards, or the trials would show as holders of GPU memory
        wanted = [name for name in TRIALS if package_folder(TRIALS[name][0])]
        trials = {name: Step(name, time.monotonic() + TRIAL_SECONDS) for name in wanted}
        for step in trials.values():
            step.wait(started)
        snapshot["deep"] = {name: step.result() for name, step in trials.items()}
    snapshot["seconds"] = round(time.monotonic() - started, 3)
    return dict(without_names(snapshot, name_remover()))


def main() -> None:
    if sys.argv[1:2] == ["--step"]:
        perform(sys.argv[2], 1)
    snapshot = collect(deep="--deep" in sys.argv)
    lines = (f'"{name}": {json.dumps(value)}' for name, value in snapshot.items())
    print("{" + ",\n".join(lines) + "}", flush=True)
    os._exit(0)  # without waiting for a step that is stuck in the driver
