"""HTML: the tables of Jira's "Excel" and HTML exports, and the text of a rendered field."""

import html
import re
from collections.abc import Iterator

from kb.errors import InputError
from kb.tickets.limits import MOST_TAGS, SPLIT_IT

_TABLE_TAG = re.compile(r"<(/?)(table|tr|td|th)(?:\s[^<>]*)?>", re.IGNORECASE)
_BLOCKS = "br|p|div|li|ul|ol|h[1-6]|table|tr|blockquote|hr"
_INLINE = "a|b|i|u|s|em|strong|span|font|tt|code|img|sub|sup|ins|del|cite|time|tbody|thead"
# Only HTML's own tags, since a traceback has "in <module>".
_TAG = re.compile(rf"<(/?)(?:({_BLOCKS})|(pre)|(td|th)|{_INLINE})(?:\s[^<>]*|/)?>", re.IGNORECASE)


def html_text(markup: str, *, keep_breaks: bool = False) -> str:
    """With Jira's {noformat} around preformatted text. `keep_breaks`: the source's breaks count."""
    pieces: list[str] = []
    start, in_code = 0, False
    for tag in (*_TAG.finditer(markup), None):
        text = markup[start : tag.start() if tag else None]
        if not (in_code or keep_breaks):
            text = re.sub(r"[ \t\r\n]+", " ", text)
            text = text.lstrip(" ") if pieces and pieces[-1] == "\n" else text
        pieces += [html.unescape(text)] if text else []
        if tag is None:
            break
        start = tag.end()
        if tag[3] and in_code == bool(tag[1]):
            in_code = not in_code
            pieces.append("{noformat}")
        elif tag[2] and (tag[2].lower() == "br" or pieces[-1:] != ["\n"]):
            pieces.append("\n")
        elif tag[4] and tag[1]:
            pieces.append(" ")
    return "".join(pieces).strip()


def html_tables(page: str) -> Iterator[list[list[str]]]:
    """The rows of each table that begins with a header. A table within a cell is its text."""
    if page.count("<") > MOST_TAGS:
        raise InputError(f"It has over {MOST_TAGS:,} tags. {SPLIT_IT}")
    rows: list[list[str]] = []
    depth, headed, start = 0, False, None
    for tag in _TABLE_TAG.finditer(page):
        closing, name = bool(tag[1]), tag[2].lower()
        if name == "table" and not closing:
            depth += 1
        elif depth == 1:
            if start is not None:
                rows[-1].append(html_text(page[start : tag.start()]))
            start = None
            if not closing and (name == "tr" or not rows):
                rows.append([])
            if not closing and name != "tr":
                start, headed = tag.end(), headed or (name == "th" and len(rows) == 1)
        if name == "table" and closing and depth:
            depth -= 1
            if not depth:
                yield from [rows] if headed else []
                rows, headed = [], False
    if headed:
        raise InputError("Its table is cut short. Export it again.")
