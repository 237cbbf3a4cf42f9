"""Each folder here was written by that release, and is never made again."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from kb.knowledge import KnowledgeBase
from qa.conversation.talk import Conversations
from qa.verify.history import stored_results
from tests.released import surface

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
CORRECTED = "RuntimeError: CUDA error: unspecified launch failure in the nightly trainer"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, monkeypatch):
    monkeypatch.setenv("GPUQA_STARTERS", "false")
    return request.param


@pytest.fixture
def stored(release, home):
    path = shutil.copy(release / "knowledge.sqlite", home)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE records SET written = ?", [time.time()])  # some expire
    with KnowledgeBase.open() as knowledge:
        yield knowledge


def printed(*arguments):
    command = [sys.executable, "-m", "gpuqa", *map(str, arguments), "--json"]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def test_every_command_flag_route_and_field_is_still_there(release):
    released = set((release / "surface.txt").read_text().splitlines())

    assert {"gpuqa ask --no-probe", "http POST /v1/ask", "python gpuqa.ask 1 probe"} <= released
    assert released - set(surface.names()) == set()


def test_a_conversation_goes_on(stored):
    talk = Conversations(stored)
    assert len(talk.history("kept")) == 3

    turn = talk.reply("kept", "actually it's cuDNN 8.9")

    assert turn.number == 4
    facts = {fact.name: fact.value for fact in turn.answer.facts if fact.origin == "reply"}
    assert facts.items() >= {"cuda": "11.8", "cudnn": "8.9"}.items()
    fixes = [fix.summary for cause in turn.answer.causes for fix in cause.fixes]
    assert fixes and not any(fix.startswith("Halve the batch") for fix in fixes)


def test_feedback_still_weighs(stored):
    answer = json.loads(printed("ask", "--no-probe", CORRECTED))

    assert answer["causes"][0]["family"] == "memory-leak"
    assert answer["cases"][0]["resolution"] == "Detach the loss before logging it"


def test_feedback_is_embedded_again_and_otherwise_unchanged(stored):
    before = list(stored.entries())

    stored.prepare()

    [after] = stored.store.load(stored.store.versions())
    assert [after.entry] == before
    assert stored.default_vector(CORRECTED) @ after.vectors[0] > 0.999


def test_a_queue_is_compared_with_its_last_run(stored, release):
    lines = printed("triage", release / "queue.csv").splitlines()

    assert [json.loads(line)["change"] for line in lines] == ["unchanged", "unchanged"]


def test_a_verification_is_remembered(stored, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "node-1")

    [result] = stored_results(stored.records)

    assert (result.outcome, result.repro) == ("confirmed", "torch-batch-too-large")


def test_a_snapshot_is_judged(release):
    findings = json.loads(printed("probe", "--env", release / "snapshot.json"))["findings"]

    assert findings[0]["family"] == "device-hidden"


def test_an_export_is_ingested(release):
    assert json.loads(printed("ingest", release / "export.jsonl"))["added"] == 1

    case = json.loads(printed("kb", "show", "gpuqa:feedback/78b82502f58b8f77"))
    assert case["family"] == "memory-leak"
