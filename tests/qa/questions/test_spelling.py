"""Slips are put right; real words, names and paths are left alone."""

import pytest

from qa.questions.mentions import mentions
from qa.questions.spelling import respelled


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("didnt wrok", "didnt work"),
        ("yesss, sovled", "yes, solved"),
        ("verfy plz!", "verify please!"),
        ("tensorflw2.9 requirment", "tensorflow2.9 requirement"),
        ("compute capability", "compute capability"),
        ("arcitecture", "architecture"),
    ],
)
def test_a_slip_is_put_right(typed, meant):
    assert respelled(typed) == meant


@pytest.mark.parametrize(
    "text",
    [
        "I am tired of filing tickets on both drives",
        "the workers and the installer",
        "r535 on the RTX 3090",
        "python -u /data/wrok/err.log MY_VER=1",
        "it didn't",
    ],
)
def test_what_is_no_slip_is_left(text):
    assert respelled(text) == text


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("im on 11.8 cuda", {"cuda": "11.8"}),
        ("torch 2.1 cuda version", {"pytorch": "2.1"}),
        ("cuda 11,3", {"cuda": "11.3"}),
        ("driver ver 535.104", {"driver": "535.104"}),
    ],
)
def test_a_loosely_written_version_is_read(text, values):
    assert mentions(text).values == values
