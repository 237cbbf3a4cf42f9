"""Whole processes beside their baselines: `ask`, `--help`, and `ask` on a 100 MB log.

python -m benchmarks.processes [--denpex PROGRAM]
"""

import argparse
import json
import os
import random
import shutil
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.running import prepare, timed

_ROUNDS = 11
_EXAMPLE = Path(__file__).parents[1] / "examples" / "cudnn-handle.txt"
_BASELINE = (
    "from sentence_transformers import SentenceTransformer as S;"
    "S('sentence-transformers/all-MiniLM-L6-v2', local_files_only=True).encode('CUDA error')"
)
_CAUSE = "NVRM: Xid (PCI:0000:3b:00): 79, pid=4242, GPU has fallen off the bus."
_LOG_BYTES = 100_000_000


def run(denpex: str | None = None) -> dict[str, Any]:
    prepare()
    gpuqa = shutil.which("gpuqa", path=Path(sys.executable).parent) or "gpuqa"
    with TemporaryDirectory() as folder:
        log, environment = Path(folder, "train.log"), os.environ | {"GPUQA_HOME": folder}
        line = _write_log(log)
        commands = {
            "ask": [gpuqa, "ask", "-f", str(_EXAMPLE)],
            "sentence-transformers": [sys.executable, "-c", _BASELINE],
            "help": [gpuqa, "--help"],
            "typer and rich": [sys.executable, "-c", "import typer, rich.console"],
            "ask on the log": [gpuqa, "ask", "--json", "-f", str(log)],
            "grep": ["grep", "-ci", "-e", "error", "-e", "fail", "-e", "warn", str(log)],
        } | ({"denpex": [denpex, "diagnose-local", str(_EXAMPLE)]} if denpex else {})
        first = {name: timed(command, environment) for name, command in commands.items()}
        rounds = [
            {name: timed(command, environment).seconds for name, command in commands.items()}
            for _ in range(_ROUNDS)
        ]
        on_the_log = timed([*commands["ask on the log"], "--no-probe"], environment)
    answer = json.loads(on_the_log.printed)

    def ratio(top: str, bottom: str, less: str | None = None) -> float:
        ratios = ((r[top] - (r[less] if less else 0)) / r[bottom] for r in rounds)
        return round(statistics.median(ratios), 2)

    return {
        "seconds": {n: round(statistics.median(r[n] for r in rounds), 3) for n in commands},
        "first ask in a new home, seconds": round(first["ask"].seconds, 1),
        "sentence-transformers over ask": ratio("sentence-transformers", "ask"),
        "help over typer and rich": ratio("help", "typer and rich"),
        "the log's extra time over grep": ratio("ask on the log", "grep", less="ask"),
        "peak MB on the log": on_the_log.megabytes,
        "right on the log": (answer["error"]["line"], answer["causes"][0]["family"])
        == (line, "hardware-fault"),
    }


def _write_log(path: Path) -> int:
    """Steps, uniquely named checkpoints and routine warnings. Returns the causal line's number."""
    chance, size, number, causal = random.Random(0), 0, 0, 0
    with path.open("w") as file:
        while size < _LOG_BYTES:
            number += 1
            stamp = f"2026-03-01 {number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}"
            if not causal and size >= _LOG_BYTES // 2:
                causal, text = number, _CAUSE
            elif number % 50 == 0:
                text = f"INFO saved shard /data/run/{chance.getrandbits(96):024x}.pt"
            elif number % 333 == 0:
                text = f"WARNING slow batch: {chance.random():.2f} s"
            else:
                text = f"INFO step {number} error_rate {chance.random():.6f} lr 0.0003"
            size += file.write(f"{stamp} [rank {number % 8}] {text}\n")
    return causal


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--denpex", help="the denpex program, in an environment of its own")
    print(json.dumps(run(parser.parse_args().denpex), indent=2))
