"""The form in which the default model is given text. docs/ranking.md has the measurements.

It spends a token on each punctuation mark, and learns less from a log with them than without.
Of a question it is given only the start, as its time grows with every word.
"""

import string

FORM = "bare words"  # names the form in which the shipped vectors were made
_QUESTION_WORDS = 48
_WITHOUT_MARKS = str.maketrans(dict.fromkeys(string.punctuation, " "))


def bare_passage(text: str) -> str:
    return " ".join(text.translate(_WITHOUT_MARKS).split())


def bare_question(text: str) -> str:
    return " ".join(bare_passage(text).split(" ")[:_QUESTION_WORDS])
