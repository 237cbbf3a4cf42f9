"""Undoes what terminals, launchers and chat windows do to a line."""

import html
from collections.abc import Iterator

from kb.printable import printable
from kb.report.limits import MAX_LINE
from kb.report.prefixes import from_json, without_prefix
from kb.report.wrapping import Numbered, parted, unwrapped
from kb.screened import Screened

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u200b\ufeff\u00ad", "")
    | dict.fromkeys("\u2010\u2011\u2013\u2212", "-")
    | dict.fromkeys("\u00a0\u202f\u3000", " ")
    | {"\uff1a": ":", "\u2026": "...", "\u2014": "--"}
)
_ENTITY = Screened(r"&(?:amp|lt|gt|quot|apos|nbsp|#\d{2,5}|#x[0-9a-fA-F]{2,4});")
_TAG = Screened(
    r"</?(?:p|pre|code|br|li|ul|ol|b|i|em|strong|blockquote|div|span|h\d|hr|a|img|details|summary)"
    r"(?: [a-z-]+=[^<>]{0,600})? ?/?>"
)
_MARKDOWN_ESCAPE = Screened(r"(?<=[A-Za-z])\\(?=_[A-Z])")  # CUDNN\_STATUS, but not torch\_dynamo
_LOST_ESCAPE = Screened(r"(?:\\x1b|\\033|\^\[|\ufffd)\[[\d;]{0,20}m")
_PROGRESS_BAR = Screened(r"^.{0,80}?\d%\|.{0,200}?\| ?\S{1,40} \[[^\]]{0,200}\]")


def clean_lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Each line's number, its text with white space folded, and whether it was indented."""
    for number, line in unwrapped(list(_bare_lines(text))):
        for part in parted(line):
            for start in range(0, len(part), MAX_LINE):
                piece = part[start : start + MAX_LINE]
                if folded := " ".join(
                    (_PROGRESS_BAR.sub("", piece) if "%|" in piece else piece).split()
                ):
                    yield number, folded, piece[0].isspace()


def _bare_lines(text: str) -> Iterator[Numbered]:
    for number, raw in enumerate(text.split("\n" if "\n" in text else "\r"), start=1):
        # A carriage return starts the line afresh; what it overwrote may be the error.
        for part in from_json(raw).replace("\n", "\r").split("\r") if raw else ():
            line = _LOST_ESCAPE.sub("", _TAG.sub("", printable(part)))
            line = _ENTITY.sub(lambda entity: printable(html.unescape(entity[0])), line)
            line = line if line.isascii() else line.translate(_TYPOGRAPHY)
            line = without_prefix(_MARKDOWN_ESCAPE.sub("", line))
            if line.strip():
                yield number, line
