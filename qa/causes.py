"""Words a ranked family as a cause: its evidence, and the fixes that suit this user."""

import re
from collections.abc import Iterator, Sequence

from kb.cases import SimilarCase
from kb.catalogue.fault import Fault, Fix
from kb.facts import Fact
from kb.families import LIBRARY_BUG, families
from kb.reading import Reading
from kb.screened import Screened
from qa.answer import Cause, Evidence, Remedy
from qa.context import Context
from qa.rank.ranking import Candidate
from qa.suspect import suspect
from qa.verify.repro import is_verifiable

_MAX_FIXES = 4
_NVIDIA_ONLY = Screened(r"nvidia|nvcc|cudnn|nccl|compute-sanitizer|cuda[ -]|/cu\d|and-cuda", re.I)


def fault_of(reading: Reading, candidate: Candidate) -> Fault | None:
    """The fault that was raised, or else the family's general entry."""
    hit = candidate.support.hit
    return hit.fault if hit else reading.catalogue.faults.get(candidate.label)


def cause_of(
    reading: Reading, candidate: Candidate, similar: Sequence[SimilarCase], context: Context
) -> Cause:
    family, fault = families()[candidate.label], fault_of(reading, candidate)
    alike = [found.case for found in similar[:12] if found.case.family == family.name]
    evidence = [*_evidence(reading, candidate)]
    evidence += [Evidence(None, why) for why in context.evidence.get(family.name, ())]
    if family.name == LIBRARY_BUG and (blamed := suspect(reading, fault)):
        evidence.insert(
            bool(candidate.support.line), Evidence(None, f"suspect {blamed.name}: {blamed.why}")
        )
    if not candidate.support.hit:
        basis = "past cases with like words" if alike else "the report's wording"
        evidence.append(Evidence(None, f"no known signature; a guess from {basis}"))
    fill = reading.situation.fill_loosely
    return Cause(
        family=family.name,
        fault=fault.id if fault and candidate.support.hit else None,
        confidence=min(0.99, candidate.probability),
        summary=(reading.situation.fill(fault.summary) if fault else None) or family.cause,
        explanation=fill(fault.explanation) if fault else "",
        evidence=tuple(dict.fromkeys(evidence)),
        fixes=tuple(_remedies(reading, candidate, context)),
        proofs=context.proofs.get(family.name, ()),
        sources=fault.sources
        if fault and candidate.support.hit
        else tuple(case.url for case in alike if case.resolution)[:3],
    )


def suits_vendor(reading: Reading, *texts: str | None) -> bool:
    return "vendor" not in reading.facts or not any(_NVIDIA_ONLY.search(t or "") for t in texts)


def suitable_fixes(reading: Reading, fault: Fault) -> list[Fix]:
    """Those that no fact rules out, best first."""
    tested = [(fix, [reading.situation.test(when) for when in fix.when]) for fix in fault.fixes]
    possible = [(fix, results) for fix, results in tested if False not in results]

    def doubtful(pair: tuple[Fix, list[bool | None]]) -> bool:
        # "os != windows" marks the usual case, which suits a report that names no OS.
        outcomes = zip(pair[0].when, pair[1], strict=True)
        return any(result is None and "!=" not in when for when, result in outcomes)

    return [fix for fix, _ in sorted(possible, key=doubtful)]


def _evidence(reading: Reading, candidate: Candidate) -> Iterator[Evidence]:
    support, situation = candidate.support, reading.situation
    if support.line:
        yield Evidence(support.line.number, support.line.text)
    for hit in filter(None, (support.hit, *support.probed)):
        grounds = situation.grounds(hit.signature.when)
        yield from (_quoted(fact) for fact in grounds if not hit.lines or _is_sentence(fact))
    for weighed in (*support.own_clues, *support.family_clues):
        if weighed.clue.odds > 1:
            stated = [fact for fact in situation.grounds(weighed.clue.when) if _is_sentence(fact)]
            if stated:
                yield from map(_quoted, stated)
            elif why := situation.fill(weighed.clue.why):
                yield Evidence(weighed.line.number if weighed.line else None, why)


def _is_sentence(fact: Fact) -> bool:
    return fact.name.startswith(("conflict.", "suspect.", "machine.")) and fact.value.count(" ") > 2


def _quoted(fact: Fact) -> Evidence:
    text = fact.value if _is_sentence(fact) else f"{fact.name} is {fact.value}"
    if fact.name.startswith("suspect."):
        text = f"possibly: {text}"
    return Evidence(fact.line, f"this machine: {text}" if fact.origin == "probe" else text)


def _remedies(reading: Reading, candidate: Candidate, context: Context) -> list[Remedy]:
    fault = fault_of(reading, candidate)
    found = [hit.fault for hit in candidate.support.probed]  # they know this machine's own paths
    remedies = [r for each in (*found, fault) if each for r in _filled(reading, each, context)]
    if not remedies and (general := reading.catalogue.faults.get(candidate.label)):
        remedies = list(_filled(reading, general, context))
    fallback = families()[candidate.label].remedy
    if not remedies and not context.tried_fixes and suits_vendor(reading, fallback):
        remedies = [Remedy(fallback)]
    distinct: dict[str, Remedy] = {}
    for remedy in remedies:
        distinct.setdefault(remedy.summary, remedy)
    return list(distinct.values())[:_MAX_FIXES]


def _filled(reading: Reading, fault: Fault, context: Context) -> Iterator[Remedy]:
    for fix in suitable_fixes(reading, fault):
        summary = reading.situation.fill(fix.summary)
        command = reading.situation.fill(fix.command) if fix.command else None
        if summary is None or (fix.command and command is None):
            continue
        if suits_vendor(reading, summary, command) and not {summary, command} & context.tried_fixes:
            frameworks = [fact.value for fact in reading.facts.all("framework")]
            verifiable = "vendor" not in reading.facts and is_verifiable(
                fault.family, frameworks, f"{summary} {command or ''}"
            )
            yield Remedy(summary, command and command.strip("\n"), fix.needs_root, verifiable)
