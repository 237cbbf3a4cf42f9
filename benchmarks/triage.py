"""Triage beside one `ask` process a ticket: `python -m benchmarks.triage THREADS.jsonl[.gz]`.

The queue is a seeded draw of threads, each one's title and first post, saved as a Jira CSV in a
temporary folder. `--sample` of the tickets are also asked one process each, half before the triage
and half after it, and that time is scaled to the queue. The causes are compared with theirs, and
for the first `--calls` tickets with those of `gpuqa.ask` in this process.
"""

import argparse
import csv
import gzip
import json
import os
import random
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.running import prepare, timed

GPUQA = [sys.executable, "-m", "gpuqa"]


@dataclass
class Cost:
    wall: float = 0.0
    cpu: float = 0.0

    def run(self, *arguments: str, text: str = "") -> str:
        done = timed([*GPUQA, *arguments], text=text)
        self.wall += done.seconds
        self.cpu += done.cpu_seconds
        return done.printed.decode()


def drawn(path: Path, count: int, seed: int) -> list[tuple[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        threads = [json.loads(line) for line in lines]
    chosen = random.Random(seed).sample(threads, count)
    return [(thread.get("title") or "", thread["posts"][0]["body"]) for thread in chosen]


def write_queue(path: Path, tickets: list[tuple[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Issue key", "Summary", "Description"])
        writer.writerows((f"GPU-{number}", *ticket) for number, ticket in enumerate(tickets))


def causes(answer: dict[str, Any]) -> tuple[str, list[tuple[str, str | None]]]:
    return answer["verdict"], [(cause["family"], cause["fault"]) for cause in answer["causes"]]


def compare(
    tickets: list[tuple[str, str]], sample: list[int], calls: int, folder: Path
) -> dict[str, Any]:
    import gpuqa

    prepare()
    texts = [f"{title}\n\n{body}" for title, body in tickets]
    write_queue(folder / "queue.csv", tickets)
    Cost().run("ask", "--no-probe", "CUDA out of memory")  # indexes the starter cases
    separate, together = Cost(), Cost()

    def ask(numbers: list[int]) -> dict[int, Any]:
        call = ("ask", "--no-probe", "--json")
        return {at: causes(json.loads(separate.run(*call, text=texts[at]))) for at in numbers}

    asked = ask(sample[::2])
    lines = together.run("triage", str(folder / "queue.csv"), "--json").splitlines()
    asked |= ask(sample[1::2])
    triaged = [causes(json.loads(line)["answer"]) for line in lines]
    called = [causes(gpuqa.ask(text, probe=False).to_dict()) for text in texts[:calls]]
    pairs = list(zip(triaged[:calls], called, strict=True))
    scale = len(tickets) / len(sample)
    return {
        "tickets": len(triaged),
        "triage_seconds": {"wall": round(together.wall, 1), "cpu": round(together.cpu, 1)},
        "separate_seconds_scaled": {
            "wall": round(separate.wall * scale),
            "cpu": round(separate.cpu * scale),
        },
        "times_faster": {
            "wall": round(separate.wall * scale / together.wall, 1),
            "cpu": round(separate.cpu * scale / together.cpu, 1),
        },
        "processes": len(sample),
        "same_causes_as_processes": sum(triaged[at] == found for at, found in asked.items()),
        "calls": len(called),
        "same_causes_as_calls": sum(ours == theirs for ours, theirs in pairs),
        "differing": sorted(
            {at for at, found in (*asked.items(), *enumerate(called)) if triaged[at] != found}
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("threads", type=Path)
    parser.add_argument("--tickets", type=int, default=1000)
    parser.add_argument("--sample", type=int, default=40, help="separate processes to time")
    parser.add_argument("--calls", type=int, default=1000, help="answers to compare in process")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    tickets = drawn(given.threads, given.tickets, given.seed)
    sample = random.Random(given.seed).sample(range(given.tickets), given.sample)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GPUQA_HOME"] = str(Path(folder, "home"))
        print(json.dumps(compare(tickets, sample, given.calls, Path(folder)), indent=2))


if __name__ == "__main__":
    main()
