"""The short cuts of start-up give the same vectors, and fall back when they fail."""

import json
import subprocess
import sys

import numpy as np
import pytest

from kb.embed import model_files
from kb.embed.bare import bare_passage, bare_question
from kb.embed.model import Model
from kb.settings import Settings
from tests.kb.store.support import BUS, OOM

FORKED = """
import json, os, signal, sys, threading, time
from pathlib import Path
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from kb.embed.model import Model
from kb.settings import Settings
fork, children = os.fork, []
os.fork = lambda: children.append(fork()) or children[-1]
first, second = sys.argv[1:]
model = Model(Settings.load())
{before}
model.preload(may_fork=True)
{after}
vectors = model.embed([first])
print(json.dumps([None if vectors is None else vectors[0].tolist(), len(children), "onnxruntime" in sys.modules, model.problem]))
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def expected(home):
    return Model(Settings(home)).embed([OOM])[0]


def forked(before="", after=""):
    command = [sys.executable, "-c", FORKED.format(before=before, after=after), OOM, BUS]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stderr == ""
    return json.loads(done.stdout)


@on_linux
@pytest.mark.parametrize(
    "after",
    ["", "model.expect(first)", "model.expect(second)", "model.embed([second, first, second])"],
)
def test_the_child_embeds(expected, after):
    assert forked(after=after) == [expected.tolist(), 1, False, None]


@on_linux
@pytest.mark.parametrize(
    "after",
    [
        "os.kill(children[0], signal.SIGKILL)",
        "model.load(); os.kill(children[0], signal.SIGKILL); model.expect(second)",
        "model.close(); assert os.waitpid(children[0], 0)[1] == 0",
    ],
)
def test_without_its_child_the_parent_embeds(expected, after):
    assert forked(after=after) == [expected.tolist(), 1, True, None]


@on_linux
def test_a_process_with_threads_does_not_fork(expected):
    before = "threading.Thread(target=time.sleep, args=[99], daemon=True).start()"

    assert forked(before) == [expected.tolist(), 0, True, None]


@on_linux
def test_a_damaged_model_is_named_though_the_child_met_it(tmp_path, monkeypatch):
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("cut sh")
    monkeypatch.setenv("GPUQA_MODEL_FOLDER", str(tmp_path))

    assert forked() == [None, 1, True, f"its files in {tmp_path} are damaged"]


def test_the_optimised_model_is_kept_and_remade_when_damaged(expected, home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))

    def assert_same_vector():
        assert np.array_equal(Model(Settings(home)).embed([OOM])[0], expected)

    assert_same_vector()
    [weights] = model_files.assets_folder().glob("*/weights.bin")
    made = weights.stat()
    assert_same_vector()
    assert weights.stat().st_mtime_ns == made.st_mtime_ns

    weights.write_bytes(b"cut short")
    assert_same_vector()
    assert weights.stat().st_size == made.st_size


def test_a_cache_that_cannot_be_written_costs_only_time(expected, home, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "file"))

    assert np.array_equal(Model(Settings(home)).embed([OOM])[0], expected)


def test_marks_go_and_only_a_question_is_cut():
    text = "cuda_dnn.cc:334] 显存不足 (größe)\n" + "word, " * 60

    assert bare_passage(text) == "cuda dnn cc 334 显存不足 größe" + " word" * 60
    assert bare_question(text).split() == bare_passage(text).split()[:48]
