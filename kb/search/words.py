"""Words and BM25, the same for every store."""

import math
import re
from collections.abc import Iterable, Sequence

from kb.store.protocol import TermCounts

SATURATION = 1.2  # BM25's k1
LENGTH_EFFECT = 0.75  # BM25's b

_CJK = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each character is a term
_WORD = rf"[{_CJK}]|[^\W{_CJK}]+"
_LONGEST_WORD = 64


def terms_of(text: str) -> list[str]:
    """CUDA_ERROR_UNKNOWN counts whole, and as its three parts."""
    terms = []
    for word in _words(text):
        parts = [part[:_LONGEST_WORD] for part in word.split("_") if part]
        if len(parts) > 1:
            terms.append("_".join(parts)[:_LONGEST_WORD])
        terms += parts
    return terms


def code_terms(codes: Iterable[str]) -> list[str]:
    """An exact error code is indexed as a term that no word can equal."""
    return ["code:" + "_".join(_words(code))[:_LONGEST_WORD] for code in codes]


def _words(text: str) -> list[str]:
    # Those ranges take 5 ms to compile, and most text has no need of them.
    return re.findall(r"\w+" if text.isascii() else _WORD, text.lower())


class Bm25:
    def __init__(self, terms: Sequence[str], counts: TermCounts) -> None:
        self._mean_length = counts.mean_length
        self.holding = {term: counts.holding[term] for term in terms if term in counts.holding}
        self.weights = {
            term: math.log(1 + (counts.chunks - held + 0.5) / (held + 0.5))
            for term, held in self.holding.items()
        }
        # A word that no case has counts as a rare one, or one shared word would be a full match.
        unknown = len(set(terms)) - len(self.weights)
        self._full_match = sum(self.weights.values()) + unknown * math.log(1 + counts.chunks) / 2

    def score(self, terms: Sequence[str]) -> float:
        """From 0 to 1; about a half for a chunk of usual length with each of the query's words."""
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * len(terms) / self._mean_length)
        found: dict[str, int] = {}  # a Counter takes longer to make than to fill
        for term in filter(self.weights.__contains__, terms):
            found[term] = found.get(term, 0) + 1
        total = sum(self.weights[term] * times / (times + damping) for term, times in found.items())
        return total / self._full_match if total else 0.0
