"""Diagnoses a ticket. Where a draft was sent, the requester's reply to it counts."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kb.cases import PUBLIC, TEAM
from kb.catalogue.load import catalogue
from kb.errors import GpuqaError, InputError
from kb.knowledge import KnowledgeBase
from kb.reading import read
from qa.answer import Answer, NextCheck
from qa.conversation import checks, wording
from qa.conversation.state import SoFar, Weight
from qa.conversation.weighing import weigh
from qa.diagnose import Diagnosis
from qa.probe.snapshot import split_snapshot
from qa.triage.reply import fixes_in, is_draft
from qa.triage.topic import is_unrelated
from qa.triage.transcript import Part, observed, place_of, report_of
from qa.verify.history import result_of
from qa.verify.portable.customer import REPORT_KEY
from qa.verify.reported import split_report
from qa.verify.subject import quoted

NO_TEXT = Answer("uncertain")

_YES, _NO, _FIX_FAILED = 12.0, 0.08, 0.2  # the odds that a conversation gives these replies
_MOST_FAILED_FIXES = 5  # each costs a diagnosis
_LONGEST_REPLY = 20_000
_FACT = re.compile(r"\{\{[^{}]*\}\}")


@dataclass(frozen=True, slots=True)
class Finding:
    answer: Answer
    error_place: str = ""
    quotable: bool = False  # the requester is known to have seen the error line
    problems: tuple[str, ...] = ()
    unrelated: bool = False


def finding_of(parts: Sequence[Part], knowledge: KnowledgeBase) -> Finding:
    try:
        return _diagnosed(parts, knowledge)
    except InputError as error:
        return Finding(NO_TEXT, problems=(str(error),))
    except GpuqaError:
        raise
    except Exception as error:  # one odd ticket must not cost the others their answers
        return Finding(NO_TEXT, problems=(f"It could not be diagnosed ({error!r}).",))


def _diagnosed(parts: Sequence[Part], knowledge: KnowledgeBase) -> Finding:
    so_far, kept, problems = SoFar(), list[Part](), []
    sent, awaited = "", False
    for part in parts:
        text = part.text
        if part.comment and not part.comment.by_requester and not sent and is_draft(text):
            sent, awaited = text, True
            continue
        if part.comment and sent:
            # A reply by mail quotes the draft, whose words would only confirm themselves.
            drafted = {line.strip() for line in sent.split("\n")} - {"", "```"}
            text = "\n".join(_unless_in(line, drafted) for line in text.split("\n"))
            if not part.comment.by_requester and is_draft(text.replace("\n>", "\n")):
                sent, awaited = part.text, True
                continue
            is_reply = part.comment.by_requester is not False
            if awaited and is_reply and part.visibility != "internal":
                so_far = replace(so_far, report=report_of(kept))
                so_far, awaited = _with_reply(so_far, sent, text.strip(), knowledge), False
        try:
            so_far, text = _with_pasted(so_far, text, kept)
        except InputError as error:
            problems.append(f"In {part.name}: {error}")
        if part.comment:
            text = observed(replace(part.comment, text=text))
        kept.append(replace(part, text=text))
    so_far = replace(so_far, report=report_of(kept))
    diagnosis = _diagnosis(so_far, knowledge)
    answer = diagnosis.answer if diagnosis else NO_TEXT
    followed_up = so_far.weights or so_far.results or so_far.snapshot
    if diagnosis and not followed_up and is_unrelated(diagnosis, so_far.report):
        return Finding(answer, problems=tuple(problems), unrelated=True)
    if not (answer.error and answer.error.line):
        return Finding(answer, problems=tuple(problems))
    part, line = place_of(answer.error.line, kept)
    return Finding(answer, f"{part.name}, line {line}", part.visibility == "public", (*problems,))


def _with_pasted(so_far: SoFar, text: str, earlier: Sequence[Part]) -> tuple[SoFar, str]:
    """Takes out what `probe --script` and `verify --script` print, which is no log."""
    if REPORT_KEY in text:
        text, verification = split_report(text)
        error = read(f"{report_of(earlier)}\n\n{text}").error
        result = verification and result_of(verification, quoted(error.text) if error else "")
        so_far = replace(so_far, results=(result, *so_far.results)) if result else so_far
    text, snapshot = split_snapshot(text)
    return (replace(so_far, snapshot=json.dumps(snapshot.data)) if snapshot else so_far), text


def _unless_in(line: str, lines: set[str]) -> str:
    return "" if line.lstrip("> ").strip() in lines else line


def _diagnosis(so_far: SoFar, knowledge: KnowledgeBase) -> Diagnosis | None:
    try:
        return weigh(so_far, knowledge, (PUBLIC, TEAM), machine=None)
    except InputError:
        if read(so_far.report).report.lines:
            raise
        return None


def _with_reply(so_far: SoFar, sent: str, reply: str, knowledge: KnowledgeBase) -> SoFar:
    reply = reply[:_LONGEST_REPLY]
    if check := _check_in(sent):
        so_far = replace(so_far, asked=(*so_far.asked, check.question))
        if (said := checks.read_words(check, reply)) is None:
            return so_far
        why = f"the requester answered {'yes' if said else 'no'} to: {check.question}"
        family = catalogue().faults[check.fault].family
        weight = Weight(family, _YES if said else _NO, why, check.question)
        return replace(so_far, weights=(*so_far.weights, weight))
    fixes = fixes_in(sent)
    if fixes and len(so_far.weights) < _MOST_FAILED_FIXES and wording.says_not_fixed(reply[:500]):
        diagnosis = _diagnosis(so_far, knowledge)
        causes = diagnosis.answer.causes[:1] if diagnosis else ()
        weights = (Weight(cause.family, _FIX_FAILED, "its fix did not help") for cause in causes)
        return replace(so_far, tried=(*so_far.tried, *fixes), weights=(*so_far.weights, *weights))
    return so_far


def _check_in(sent: str) -> NextCheck | None:
    """The catalogue's question that the draft asks, with its facts as they were filled in."""
    folded, found = " ".join(sent.split()), []
    for fault in catalogue().faults.values():
        if check := fault.check:
            pieces = _FACT.split(check.question)
            if all(piece in folded for piece in pieces):
                start = folded.index(pieces[0])
                end = folded.find(pieces[-1], start) + len(pieces[-1])
                question = folded[start:end] if pieces[0] and pieces[-1] else check.question
                found.append(NextCheck(question, check.command, fault.id))
    return max(found, key=lambda check: len(check.question), default=None)
