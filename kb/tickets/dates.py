"""A column of dates, whose form varies from site to site."""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from functools import cache

from dateutil import parser

from kb.tickets.words import listed, plain, vocabulary

_NUMERIC = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d\d){1,2}(?!\d)")
_YEAR_FIRST = re.compile(r"\d{4}")
_NUMBER = re.compile(r"\d{5,13}(?:[.,]\d+)?")
_WORD = re.compile(r"([^\W\d]{3,})\.?")
_EAST_ASIAN = str.maketrans({"年": "-", "月": "-", "日": " "})
_JIRA_MONTH = re.compile(r"(?<=\d/)(?:(\d\d?)[月월]|(\w{1,2}月))(?=/\d)")  # 30/4월/25, 30/四月/25
_KOREAN_DAY = re.compile(r"^(\d{4})[.년] (\d\d?)[.월] (\d\d?)[.일]?")
_HALF_DAY = re.compile(r"(午前|上午|오전|\ba\. ?m\b\.?)|午後|下午|오후|\bp\. ?m\b\.?")
_EXCEL_EPOCH, _UNIX_EPOCH = datetime(1899, 12, 30), datetime(1970, 1, 1)
_NO_DATE = datetime(1904, 1, 1)  # fills what a text leaves out, which gives that text away
_LONGEST = 60


def read_dates(values: Sequence[str], day_first: bool | None) -> tuple[list[datetime | None], str]:
    """The dates, and a notice if the order of day and month had to be guessed."""
    notice = ""
    if day_first is None:
        day_first, notice = _order(values)
    return [read_date(value, day_first) for value in values], notice


def read_date(value: str, day_first: bool = False) -> datetime | None:
    text = " ".join(value[: _LONGEST + 1].split())
    if not text or len(text) > _LONGEST:
        return None
    if half := _HALF_DAY.search(text):  # it may stand before the hour
        text = f"{text[: half.start()]} {text[half.end() :]} {'AM' if half[1] else 'PM'}"
    if not text.isascii() or ". " in text:
        text = _KOREAN_DAY.sub(r"\1-\2-\3", _JIRA_MONTH.sub(_numbered_month, text))
        text = " ".join(text.translate(_EAST_ASIAN).split())
    try:
        if _NUMBER.fullmatch(text) and len(text) != len("20250430"):
            return _from_number(float(text.replace(",", ".")))
        return _from_words(text, day_first)
    except (ValueError, ArithmeticError):
        return _from_number(float(text)) if re.fullmatch(r"\d{5}\.\d\d", text) else None


def _from_words(text: str, day_first: bool) -> datetime | None:
    # The parser would read 2025-04-03 as the 4th of March, if told that days come first.
    day_first = day_first if _NUMERIC.search(text) else True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about a zone's name, which is then left out
        found = parser.parse(
            _WORD.sub(_in_english, text),
            default=_NO_DATE,
            dayfirst=day_first and not _YEAR_FIRST.match(text),
        )
    if found.tzinfo:
        found = found.astimezone(timezone.utc).replace(tzinfo=None)
    return found if found.year >= _UNIX_EPOCH.year else None


def _from_number(number: float) -> datetime | None:
    if number < 100_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    seconds = number / 1000 if number > 1e11 else number
    return _UNIX_EPOCH + timedelta(seconds=int(seconds)) if seconds > 1e8 else None


def _in_english(word: re.Match[str]) -> str:
    return _month(word[1]) or word[0]


def _numbered_month(found: re.Match[str]) -> str:
    if found[1] and 0 < int(found[1]) <= len(_months()):
        return _months()[int(found[1]) - 1][0]
    return _month(found[0]) or "?"


def _month(word: str) -> str:
    name = plain(word)
    return next((month for month, starts in _months() if name.startswith(starts)), "")


@cache
def _months() -> list[tuple[str, tuple[str, ...]]]:
    return [(month, tuple(listed(starts))) for month, starts in vocabulary()["months"].items()]


def _order(values: Sequence[str]) -> tuple[bool, str]:
    forms = [found for value in values if (found := _NUMERIC.match(value.strip()))]
    days_first = any(int(form[1]) > 12 for form in forms)
    months_first = any(int(form[3]) > 12 for form in forms)
    doubtful = [form for form in forms if int(form[1]) != int(form[3])]
    if days_first != months_first or not doubtful:
        return days_first, ""
    if not months_first and all(form[2] == "." for form in forms):
        return True, ""
    # A queue's tickets lie close together, and the wrong order scatters them over the year.
    day_first = _span(doubtful, True) < _span(doubtful, False)
    order, other = ("day", "month") if day_first else ("month", "day")
    return day_first, (
        f"Dates such as {doubtful[0][0]} can be read both ways, and were read {order} first. "
        f"If that is wrong, give --{other}-first."
    )


def _span(forms: Sequence[re.Match[str]], day_first: bool) -> timedelta:
    dates = [date for text in {form[0] for form in forms} if (date := read_date(text, day_first))]
    return max(dates) - min(dates) if dates else timedelta.max
