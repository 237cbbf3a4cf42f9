"""Puts right the shorthand and the slips in the words that a message is read by."""

import re
from functools import lru_cache

_SHORTHAND = {
    short: group.split()[0]
    for group in (
        "you u",
        "your ur",
        "are r",
        "please pls plz",
        "thanks thx thnx tnx ty tysm",
        "what wat wut wht",
        "which wich",
        "the teh",
        "didnt didn dint",
        "doesnt doesn dosent doesent dosnt",
        "meant ment",
        "version ver",
        "error err",
    )
    for short in group.split()[1:]
}
_KEY_WORDS = frozenset(
    """work works worked working help helped fixed solved resolved still same error errors crash
    crashes crashed crashing fails failed failing again problem issue nothing changed difference
    already tried thanks didnt doesnt sure know nope yeah yes no why what which verify reproduce
    explain evidence reason show case undo second third actually sorry version versions cuda cudnn
    nvidia driver drivers pytorch torch tensorflow python windows linux ubuntu docker container
    memory compute capability compatible compatibility support supports require requires
    requirement requirements install installed uninstall minimum maximum check process
    available architecture""".split()
)
# Each is a slip away from a key word, and a word in its own right.
_REAL_WORDS = frozenset(
    """cash clashing clashes crushing diver divers drier drives filed filing falling noting revolved
    tanks tied tired widows cunn""".split()
)
_LOSES_A_LETTER, _TAKES_ANY_LETTER = 5, 8  # a shorter word would too often become another
_WORD = re.compile(r"(?<![\w/\\.'\u2019-])[a-z]{1,20}(?![a-z_/\\'\u2019-]|\.[a-z])", re.IGNORECASE)
_RUN = re.compile(r"(.)\1+")


def respelled(text: str) -> str:
    """Paths, flags and the names of variables are left as they are."""

    def mended(found: re.Match[str]) -> str:
        word = found[0].lower()
        is_glued = text[found.end() : found.end() + 1].isdigit()  # "r535" is a driver
        meant = word if is_glued and len(word) < 3 else _meant(word)
        return found[0] if meant == word else meant

    return _WORD.sub(mended, text)


def is_slip(typed: str, word: str) -> bool:
    """Letters swapped, doubled or undoubled; in a longer word, one lost, added or mistaken."""
    if typed[0] != word[0] or typed == word:
        return False
    if _RUN.sub(r"\1", typed) == _RUN.sub(r"\1", word):
        return True
    pairs = enumerate(zip(typed, word, strict=False))
    at = next((index for index, (a, b) in pairs if a != b), min(len(typed), len(word)))
    got, wanted = typed[at:], word[at:]
    if len(word) > 3 and got == wanted[1::-1] + wanted[2:]:
        return True
    if not got or not wanted:  # another ending is grammar
        return False
    if len(word) >= _LOSES_A_LETTER and got == wanted[1:]:
        return True
    return len(word) >= _TAKES_ANY_LETTER and len(wanted) > 1 and got[1:] in (wanted, wanted[1:])


@lru_cache(maxsize=5000)
def _meant(typed: str) -> str:
    if typed in _SHORTHAND:
        return _SHORTHAND[typed]
    if typed in _KEY_WORDS or typed in _REAL_WORDS:
        return typed
    near = [word for word in _KEY_WORDS if is_slip(typed, word)]
    return min(near, key=lambda word: (abs(len(word) - len(typed)), word), default=typed)
